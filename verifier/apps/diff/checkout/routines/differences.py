"""What two runs of a scenario leave different, of all that later code can see."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product, zip_longest
from typing import NamedTuple

from verifier.apps.diff.checkout.routines.fields import Fields
from verifier.apps.diff.checkout.routines.playing import Play
from verifier.apps.diff.checkout.routines.scenarios import MATH
from verifier.base.program import Location
from verifier.machine.core.solo import Setting
from verifier.machine.replay import Expanded
from verifier.machine.units.shapes import COLUMNS, LINE, NAMES, ROWS
from verifier.terms import Origin, Term, evaluate, variables, walk

_FACE_ROWS = 16
_EXPONENTS = range(124, 131)


class Difference(NamedTuple):
    what: str
    old: str
    new: str
    stack: tuple[Location, ...] = ()


class Context(NamedTuple):
    """A routine that runs later, and that has changed too, may make up for a difference."""

    thread: int
    fields: Fields
    bank_registers: int
    is_alone_in_header: bool  # Then what it leaves in its thread's own state meets code that has not changed.
    is_alone_in_thread: bool
    is_only_thread: bool  # Then so does the data that it hands on.


def differences(old: Play, new: Play, context: Context, setting_up: int) -> Iterator[Difference]:
    """`setting_up` is the number of calls before the routine that moves the data."""
    if old.results != new.results:
        yield Difference("the result", " ".join(map(hex, old.results)), " ".join(map(hex, new.results)))
    has_worked = old.works_from(setting_up) or new.works_from(setting_up)
    is_blind = old.core.is_blind or new.core.is_blind
    has_skipped = is_blind and bool(old.core.worked or new.core.worked)
    # Where the routine has run on the model, its data shows whether the thread's own state matters.
    is_followed = not is_blind and (old.shows_data or new.shows_data)
    judges_thread = context.is_alone_in_header and not (is_followed and has_worked)
    yield from _in_configuration(old, new, context, setting_up if has_worked else None, with_thread=judges_thread)
    if (before := old.core.debug_features) != (after := new.core.debug_features):
        yield Difference("the register of debug features", hex(before), hex(after), _parting(old, new))
    if judges_thread:
        yield from _in_macro_op(old, new, context.thread)
    if judges_thread and not (has_worked or has_skipped):
        counters = [play.core.counters(context.thread) for play in (old, new)]
        for name in (name for name in counters[0] if counters[0][name] != counters[1][name]):
            yield Difference(f"the counter {name}", str(counters[0][name]), str(counters[1][name]), _parting(old, new))
    if context.is_only_thread and not has_skipped:
        signals = old.core.signals, new.core.signals
        for name in sorted(signals[0].keys() | signals[1].keys()) if context.is_alone_in_thread else ():
            if signals[0][name] != signals[1][name]:
                yield Difference(name, f"{signals[0][name]:+}", f"{signals[1][name]:+}", _parting(old, new))
        yield from _in_data(old, new, context.thread)
    # A path that shows no data on the model is not vouched for by another path that does.
    if not is_followed and (context.is_alone_in_header or (context.is_alone_in_thread and not is_blind)):
        yield from _in_operands(old, new)
    # Other routines count on finding an address modifier as they left it, or as this one sets it.
    lone = _in_configuration(old, new, context, None, with_thread=True, only_lone=True)
    yield from (found for found in lone if found.what.startswith("ADDR_MOD"))


def _in_configuration(
    old: Play, new: Play, context: Context, setting_up: int | None, *, with_thread: bool, only_lone: bool = False
) -> Iterator[Difference]:
    """A field that both versions of a routine set for themselves, such as an address, is no one else's to read."""
    values = old.core.values, new.core.values
    own = [[] if setting_up is None else play.settings_from(setting_up) for play in (old, new)]
    for thread, register in dict.fromkeys([*values[0], *values[1]]):
        before, after = (each.get((thread, register), 0) for each in values)
        if before == after or (thread is not None and not with_thread):
            continue
        if only_lone and all((thread, register) in each for each in values):
            continue
        for name, mask in context.fields.within(register % context.bank_registers, of_thread=thread is not None):
            if (before ^ after) & mask and not all(_writers(each, thread, register, mask) for each in own):
                lowest = mask & -mask
                stacks = [s.stack for play in (old, new) for s in _writers(play.core.settings, thread, register, mask)]
                stack = next(filter(_parted(old, new).__contains__, reversed(stacks)), stacks[-1])
                yield Difference(name, f"{(before & mask) // lowest:#x}", f"{(after & mask) // lowest:#x}", stack)


def _writers(settings: Sequence[Setting], thread: int | None, register: int, mask: int) -> list[Setting]:
    return [each for each in settings if (each.thread, each.register) == (thread, register) and each.mask & mask]


def _in_macro_op(old: Play, new: Play, thread: int) -> Iterator[Difference]:
    """Another order of the same instructions may well do the same."""
    counts = [Counter(each.instruction.text for each in play.core.macro_op(thread)) for play in (old, new)]
    for text in dict.fromkeys([*counts[1], *counts[0]]):
        if counts[0][text] != counts[1][text]:
            what = f"the number of times that the macro-op issues `{text}`"
            yield Difference(what, str(counts[0][text]), str(counts[1][text]), _parting(old, new))


def _in_operands(old: Play, new: Play) -> Iterator[Difference]:
    """One kind of instruction has other operands, and nothing else differs that could make up for that."""
    if len(old.effects) != len(new.effects) or len(old.core.work) != len(new.core.work):
        return
    stores = [(a, b) for a, b in zip(old.effects, new.effects, strict=True) if a[:2] != b[:2]]
    work = [(a, b) for a, b in zip(old.core.work, new.core.work, strict=True) if a.word.bits != b.word.bits]
    words = {each.word.bits for pair in work for each in pair}
    is_all = all(store[1] in words for pair in stores for store in pair)
    if is_all and len({each.instruction.name for pair in work for each in pair}) == 1:
        was, now = (f"`{each.instruction.text}`" for each in work[0])
        if was != now and not _is_reordered(work):
            yield Difference("an instruction whose data the model cannot follow", was, now, work[0][1].word.stack)


def _is_reordered(work: list[tuple[Expanded, Expanded]]) -> bool:
    return Counter(old.word.bits for old, _ in work) == Counter(new.word.bits for _, new in work)


def _in_data(old: Play, new: Play, thread: int) -> Iterator[Difference]:
    cells = [cell for cell in _cells(old, new) if cell[1] is not cell[2]]
    if not cells:
        return
    read = [set(variables(cell[1] for cell in cells)), set(variables(cell[2] for cell in cells))]
    inputs = {term: _ordinary(term) for term in read[0] | read[1] if term.origin is not Origin.UNSPECIFIED}
    if thread == MATH:
        inputs = _as_delivered(inputs, read)
    order = walk([term for cell in cells for term in cell[1:]])
    values, doubtful = evaluate(order, inputs), set[Term]()
    for term in order:
        if (term.name and term.origin is Origin.UNSPECIFIED) or not doubtful.isdisjoint(term.args):
            doubtful.add(term)
    for name, before, after in cells:
        if values[before] != values[after] and doubtful.isdisjoint((before, after)):
            yield Difference(name, f"{values[before]:#x}", f"{values[after]:#x}", _parting(old, new))
            return


def _cells(old: Play, new: Play) -> Iterator[tuple[str, Term, Term]]:
    (old_lines, old_rows), (new_lines, new_rows) = old.core.written(), new.core.written()
    for line in sorted(old_lines | new_lines):
        pairs = zip(range(line, line + LINE, 2), old.core.line(line), new.core.line(line), strict=True)
        yield from ((f"L1 at {address:#x}", before, after) for address, before, after in pairs)
    for row in sorted(old_rows | new_rows):
        for column, (before, after) in enumerate(zip(old.core.row(row), new.core.row(row), strict=True)):
            yield f"row {row}, column {column} of Dst", before, after
    for name, olds, news in zip(NAMES, old.core.handed, new.core.handed, strict=True):
        for number, banks in enumerate(zip(olds, news, strict=True) if len(olds) == len(news) else ()):
            yield from ((f"{cell} of delivery {number} to {name}", *both) for cell, both in _delivered(*banks))


def _delivered(old: list[list[Term]], new: list[list[Term]]) -> Iterator[tuple[str, tuple[Term, Term]]]:
    """The matrix unit may have no use for a cell that one version leaves alone, or for scraps past the first face."""
    cells = list(product(range(ROWS), range(COLUMNS)))
    written = [(r, c) for r, c in cells if not (_is_source(old[r][c]) or _is_source(new[r][c]))]
    for row, column in written:
        if row < _FACE_ROWS or len(written) == len(cells):
            yield f"row {row}, column {column}", (old[row][column], new[row][column])


def _is_source(term: Term, names: tuple[str, ...] = NAMES) -> bool:
    return term.name.startswith(names)


def _as_delivered(inputs: dict[Term, int], read: list[set[Term]]) -> dict[Term, int]:
    """A kernel finds Dst cleared. And a source that only one version reads may be one that the unpacker clears."""
    unread = tuple(name for name in NAMES if not all(any(_is_source(term, (name,)) for term in own) for own in read))
    if len(unread) == len(NAMES):
        return inputs  # It works on what Dst holds.
    return {term: value for term, value in inputs.items() if _is_source(term) and not _is_source(term, unread)}


def _ordinary(variable: Term) -> int:
    """A number near 1. Only a 32-bit cell has more digits than bf16."""
    chance = random.Random(variable.name)
    bits = chance.getrandbits(1) << 15 | chance.choice(_EXPONENTS) << 7 | chance.getrandbits(7)
    spare = max(variable.width - 16, 0)
    return (bits << spare | chance.getrandbits(spare) * (variable.width == 32)) % (1 << variable.width)


def _parted(old: Play, new: Play) -> list[tuple[Location, ...]]:
    """The lines of the stores that only one version makes, the new version's first."""
    found = []
    for own, other in ((new, old), (old, new)):
        others = Counter(effect[:2] for effect in other.effects)
        for address, value, stack in own.effects:
            others[address, value] -= 1
            found += [stack] * (others[address, value] < 0)
    return found


def _parting(old: Play, new: Play) -> tuple[Location, ...]:
    in_order = (b[2] for a, b in zip_longest(old.effects, new.effects) if a and b and a[:2] != b[:2])
    return next(iter([*_parted(old, new), *in_order]), ())
