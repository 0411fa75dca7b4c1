"""Small changes to a kernel's instruction words."""

import random
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from msgspec.structs import replace

from verifier.base.program import Program, Stream, Word
from verifier.chip.description import Chip


class Mutant(NamedTuple):
    change: str
    word: Word
    program: Program


class _Edit(NamedTuple):
    change: str
    position: int
    removed: int
    inserted: Stream


def mutants(program: Program, chip: Chip, count: int, seed: int) -> list[Mutant]:
    """Up to `count` distinct mutants: a quarter drop a word, a quarter reorder two, the rest change an operand."""
    streams = [program.init, *program.calls]
    kinds = [
        [(number, edit) for number, stream in enumerate(streams) for edit in edits(stream, chip)] for edits in _KINDS
    ]
    draw = random.Random(seed)
    chosen = [edit for kind in kinds[:-1] for edit in draw.sample(kind, min(len(kind), count // 4))]
    chosen += draw.sample(kinds[-1], min(len(kinds[-1]), count - len(chosen)))
    found = []
    for number, edit in sorted(chosen, key=lambda pair: (pair[0], pair[1].position)):
        stream, changed = streams[number], list(streams)
        changed[number] = (*stream[: edit.position], *edit.inserted, *stream[edit.position + edit.removed :])
        found.append(
            Mutant(edit.change, stream[edit.position], replace(program, init=changed[0], calls=tuple(changed[1:])))
        )
    return found


def _name(word: Word, chip: Chip) -> str:
    return next((name for name, encoding in chip.instructions.items() if encoding.opcode == word.bits >> 24), "word")


def _dropped(stream: Stream, chip: Chip) -> Iterator[_Edit]:
    for position, word in enumerate(stream):
        if len(stream) > 1 and (position == 0 or stream[position - 1].bits != word.bits):
            yield _Edit(f"{_name(word, chip)} dropped", position, 1, ())


def _reordered(stream: Stream, chip: Chip) -> Iterator[_Edit]:
    for position, (word, following) in enumerate(pairwise(stream)):
        if word.bits != following.bits:
            yield _Edit(f"{_name(word, chip)} moved after {_name(following, chip)}", position, 2, (following, word))


def _other_operands(stream: Stream, chip: Chip) -> Iterator[_Edit]:
    """One bit of one operand flipped (another register, mode, row or tile), or two registers exchanged."""
    for position, word in enumerate(stream):
        name = _name(word, chip)
        if encoding := chip.instructions.get(name):
            operands, variants = encoding.decode(word.bits), {}
            for field, (high, low) in encoding.fields.items():
                for bit in range(min(high - low + 1, 8)):
                    value = operands[field] ^ 1 << bit
                    variants[f"{field} {operands[field]} -> {value}"] = operands | {field: value}
            if operands.get("vc", 0) != operands.get("vd", 0) and {"vc", "vd"} <= operands.keys():
                variants["vc and vd exchanged"] = operands | {"vc": operands["vd"], "vd": operands["vc"]}
            for change, variant in variants.items():
                bits = word.bits ^ encoding.encode(*operands.values()) ^ encoding.encode(*variant.values())
                yield _Edit(f"{name}: {change}", position, 1, (replace(word, bits=bits),))


_KINDS = (_dropped, _reordered, _other_operands)
