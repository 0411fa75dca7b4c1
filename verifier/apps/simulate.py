"""Runs recorded cases on the chip models. With every input a constant, the terms fold to plain values."""

import gzip
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from verifier.apps.core_cases import CoreCase, final_l1, run_case
from verifier.base.errors import InputError, UnsupportedError, require_known
from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.chip.loading import chip_names, load_chip
from verifier.machine import addressing
from verifier.machine.core.vector import reset
from verifier.machine.dst import Dst
from verifier.machine.machine import Machine
from verifier.machine.records import Hazard
from verifier.machine.state import FLAGS, PREDICATION, register
from verifier.terms import Term, const, forget

MAX_LINE = 16_000_000  # Characters in one case.
Hex = Annotated[str, Meta(pattern="^[0-9a-fA-F]{1,8}$")]
# A case that breaks one of these rules has no defined result.
_FATAL_RULES = ("undefined-mode", "stack-overflow", "stack-underflow", "unrecorded-replay", "unit-conflict", "l1-range")


class _Named(Struct):
    id: Any = None
    threads: msgspec.Raw = msgspec.Raw()  # Only a case of a whole core has these.


class Case(Struct):
    chip: str
    dst_bits: Literal[16, 32]
    words: list[Hex]
    lreg: dict[int, list[Hex]] = {}
    dst: dict[int, list[Hex]] = {}


def simulate_file(path: Path) -> Iterator[dict[str, Any]]:
    """For each case of a .jsonl or .jsonl.gz file, its `id` and either `expect` or `error`."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            for number, line in enumerate(iter(lambda: file.readline(MAX_LINE), ""), 1):
                if len(line) == MAX_LINE:
                    raise InputError(f"{path}:{number}: the line is longer than {MAX_LINE:,} characters")
                if line.strip():
                    yield _answer(line, f"{path}:{number}")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path}: cannot read the cases: {error}") from None


def _answer(line: str, place: str) -> dict[str, Any]:
    name = None
    try:
        named = msgspec.json.decode(line, type=_Named)
        name = named.id
        if named.threads:
            return {"id": name, "expect": simulate_core(msgspec.json.decode(line, type=CoreCase))}
        return {"id": name, "expect": simulate(msgspec.json.decode(line, type=Case))}
    except (msgspec.DecodeError, InputError, UnsupportedError) as error:
        if not line.endswith("\n") and not isinstance(error, msgspec.ValidationError | InputError | UnsupportedError):
            raise InputError(f"{place}: the file ends in the middle of a case: {error}") from None
        return {"id": name, "error": f"{place}: {error}"}
    finally:
        forget()


def simulate(case: Case) -> dict[str, Any]:
    """The registers and Dst rows that the case changes, and the lanes that it leaves enabled."""
    machine = _start(case)
    before = machine.fork()
    machine.run([Word(int(word, 16)) for word in case.words])
    _refuse_undefined(machine.hazards)
    old, new = before.data(), machine.data()
    registers = {number: new[register(number)] for number in range(machine.chip.registers)}
    rows = {row: _row(machine.dst, row) for row in sorted({row for row, _ in machine.dst.cells()})}
    enabled = _values([on.implies(flag) for on, flag in zip(new[PREDICATION], new[FLAGS], strict=True)])
    return {
        "lreg": {str(number): _hex(lanes) for number, lanes in registers.items() if lanes != old[register(number)]},
        "dst": {str(row): _hex(cells) for row, cells in rows.items() if cells != _row(before.dst, row)},
        "lanes_enabled": f"{sum(on << lane for lane, on in enumerate(enabled)):0{machine.chip.lanes // 4}x}",
    }


def simulate_core(case: CoreCase) -> dict[str, Any]:
    core, outcome = run_case(case, _chip(case.chip))
    _refuse_undefined(hazard for _, hazard in outcome.hazards)
    if outcome.deadlocked:
        raise InputError("; ".join(stuck.message for stuck in outcome.unfinished))
    return final_l1(case, core)


def _refuse_undefined(hazards: Iterable[Hazard]) -> None:
    for hazard in hazards:
        if hazard.rule in _FATAL_RULES:
            raise InputError(f"{hazard.word.where}: {hazard.message}")


@cache
def _chip(name: str) -> Chip:
    require_known("chip", [name], chip_names())
    return load_chip(name)


def _start(case: Case) -> Machine:
    """Cases start from reset, not from the launch code's state."""
    chip = _chip(case.chip)
    machine = Machine(chip, case.dst_bits)
    machine.dst = Dst(chip, case.dst_bits, zeroed=True)
    machine.state.settings |= dict.fromkeys([addressing.BANK, *map(addressing.modifier, range(chip.modifiers))], 0)
    reset(machine)
    for number, lanes in case.lreg.items():
        terms = _terms(lanes, "register", number, chip.registers, chip.lanes, chip.register_bits)
        machine.set_data(register(number), terms)
    for row, cells in case.dst.items():
        for column, cell in enumerate(_terms(cells, "row", row, machine.dst.rows, chip.dst_columns, case.dst_bits)):
            machine.dst.write(row, column, cell)
    return machine


def _terms(texts: list[str], kind: str, number: int, limit: int, count: int, width: int) -> tuple[Term, ...]:
    values = [int(text, 16) for text in texts]
    if not 0 <= number < limit:
        raise InputError(f"there is no {kind} {number}: they run from 0 to {limit - 1}")
    if len(values) != count or max(values) >> width:
        raise InputError(f"{kind} {number} needs {count} values of {width} bits")
    return tuple([const(value, width) for value in values])


def _row(dst: Dst, row: int) -> list[Term]:
    return [dst.read(row, column) for column in range(dst.columns)]


def _values(terms: Sequence[Term]) -> list[int]:
    values = [term.value for term in terms if term.value is not None]
    if len(values) < len(terms):
        raise UnsupportedError("the result depends on arbitrary values, such as the random generator's")
    return values


def _hex(terms: Sequence[Term]) -> list[str]:
    return [f"{value:0{4 if terms[0].width == 16 else 8}x}" for value in _values(terms)]
