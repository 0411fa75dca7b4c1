"""Lowers traces under each reading of what is in doubt."""

from collections.abc import Sequence

from verifier.base.errors import UnsupportedError
from verifier.base.program import Stream, Word
from verifier.chip.description import Chip
from verifier.frontend.vectors.allocation import allocate
from verifier.frontend.vectors.emission import Emitter
from verifier.frontend.vectors.flag_stack import with_flag_stack
from verifier.frontend.vectors.fusing import fuse
from verifier.frontend.vectors.lanes import with_unknown_lanes
from verifier.frontend.vectors.operations import without_dead_code
from verifier.frontend.vectors.records import Record, Trace
from verifier.frontend.vectors.refusals import check_calls, check_conditions, check_gaps, check_recordings, place
from verifier.frontend.vectors.release import NEWEST, Release
from verifier.frontend.vectors.rules import DROPS_DEAD_CODE, Rules
from verifier.frontend.vectors.translation import translate

# Kernels of raw instructions use these too, to set constants. They leave the compiler no choice.
_PLAIN_RECORDS = ("constant", "operand", "SFPCONFIG", "read", "write")


def lower(traces: Sequence[Trace], chip: Chip, release: Release | None) -> dict[str, tuple[Stream, ...]]:
    """The streams that the vendor's compiler may make of the traces, by what each reading supposes of it.

    The first reading supposes nothing, and its key is empty. The others differ from it and from each other.
    `release` is None for a chip whose compiler is not modelled.
    """
    readings: dict[tuple[Stream, ...], str] = {}
    queue: list[frozenset[str]] = [frozenset()]
    for supposed in queue:
        rules = Rules(release, supposed) if release else None
        streams = tuple(_lower(trace, chip, rules) for trace in traces)
        readings.setdefault(streams, "the compiler " + " and ".join(sorted(supposed)) if supposed else "")
        queue += [more for doubt in sorted(rules.doubts if rules else ()) if (more := supposed | {doubt}) not in queue]
    return {reading: streams for streams, reading in readings.items()}


def assumptions(traces: Sequence[Trace], release: Release | None) -> tuple[str, ...]:
    if release is None or not any(map(_is_modelled, traces)):
        return ()
    unchanged = f", which is taken to behave as {Release()} does" if release.pinned > NEWEST else ""
    return (f"the vector code is translated by our model of the vendor's compiler, {release}{unchanged}",)


def _is_modelled(trace: Trace) -> bool:
    return any(isinstance(item, Record) and item.name not in _PLAIN_RECORDS for item in trace)


def _lower(trace: Trace, chip: Chip, rules: Rules | None) -> Stream:
    first = next((item for item in trace if isinstance(item, Record)), None)
    if first is None:
        return tuple(item for item in trace if isinstance(item, Word))
    if rules is None:
        raise UnsupportedError(f"{place(first.stack)}SFPI's vector types are not modelled for {chip.name}")
    operations = translate(trace, chip, rules)
    check_conditions(trace)
    check_calls(operations)
    if rules.has(DROPS_DEAD_CODE):
        operations = without_dead_code(operations)
    fuse(operations, chip, rules)
    operations = with_flag_stack(with_unknown_lanes(without_dead_code(operations), chip), chip)
    check_gaps(operations, chip)
    stream = allocate(operations, chip, Emitter(chip, rules, _is_modelled(trace)))
    check_recordings(stream, chip)
    return stream
