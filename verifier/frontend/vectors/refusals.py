"""Kernels whose meaning depends on a choice of the vendor's compiler that we do not model."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from verifier.base.errors import UnsupportedError
from verifier.base.program import Location, Stream, Word
from verifier.chip.decode import Decoder
from verifier.chip.description import Chip
from verifier.frontend.vectors.conditions import RELATIONS
from verifier.frontend.vectors.emission import is_interlocked
from verifier.frontend.vectors.operations import Operation
from verifier.frontend.vectors.records import Record, Trace
from verifier.frontend.vectors.source_text import declaration, plain_name

_REACH_OTHER_LANES = ("SFPSTORE", "SFPSHFT2", "SFPTRANSP", "SFPCONFIG", "write")
_MAY_TAKE_NO_CYCLE = ("read", "write", "unset", "push", "constant")
_ALWAYS_INLINE, _INLINE = re.compile(r"(sfpi|always|force)_inline|ALWI", re.IGNORECASE), re.compile("inline|constexpr")
_LONGEST_INLINED = 64  # Operations, of an `inline` function with several callers. SFPI 6.12's limit is a little higher.
_SHORTEST_REPEAT = 8  # The compiler replays four or more instructions that come twice.


def place(stack: tuple[Location, ...]) -> str:
    return "".join(f"{line}: " for line in stack[:1])


def refusal(stack: tuple[Location, ...], cause: str) -> UnsupportedError:
    return UnsupportedError(f"{place(stack)}{cause}. Only the vendor's compiler can tell: set `compiler` or `elf`")


def check_conditions(trace: Trace) -> None:
    """The vendor's compiler narrows the flags at each comparison, and we once the condition is whole."""
    starts: dict[int, int] = {}  # Of each condition: the number of its first comparison.
    variables: dict[int, int] = {}  # Of each assigned value: the number of its variable's first one.
    changes: list[tuple[Record, int]] = []  # With the number of the variable, or 0 for what is outside all.
    for record in (item for item in trace if isinstance(item, Record)):
        operands = dict(record.operands)
        if record.name in RELATIONS:
            starts[record.number] = record.number
        elif record.name in ("and", "or", "not"):
            starts[record.number] = min(starts[number] for number in operands.values())
        elif record.name == "assign":
            variables[record.number] = variables.get(operands["vd"], operands["vd"])
            changes.append((record, variables[record.number]))
        elif record.name in _REACH_OTHER_LANES:
            changes.append((record, 0))
        elif record.name in ("require", "truth"):
            for change, variable in reversed(changes):
                if change.number < starts[operands["vc"]]:
                    break
                if variable < starts[operands["vc"]]:
                    raise refusal(change.stack, "this lies within a condition, so it may not reach all lanes")


def check_calls(operations: list[Operation]) -> None:
    """A function that is not inlined takes the registers that it likes, and its last `v_endif` enables all lanes."""
    times = {op: time for time, op in enumerate(operations)}
    ends = [max((times[user] for value in op.results for user in value.users), default=0) for op in operations]
    latest_uses = [-1, *accumulate(ends, max)]
    depths = [0, *accumulate((op.name == "push") - (op.name == "pop") for op in operations)]
    calls = list(_calls(operations))
    sites: Counter[str] = Counter()
    for (name, _), count in {(f.function, callers): _mentions(f, callers) for f, callers, _ in calls}.items():
        sites[name] += count
    for function, callers, body in calls:
        start, end = times[body[0]], times[body[-1]]
        makers = (times[value.maker] for op in body for value in op.inputs.values() if value.maker in times)
        if min(makers, default=start) < start or max(ends[start : end + 1]) > end:
            continue  # It takes or returns a vector, and the compiler inlines or refuses those.
        destroys = latest_uses[start] > end and any(op.results for op in body)
        enables = depths[start] and any(op.name == "push" for op in body)
        is_direct = _mentions(function, callers) > 0
        is_cheap = is_direct and (len(body) <= _LONGEST_INLINED or sites[function.function] == 1)
        if (destroys or enables) and not _is_inlined(function, is_cheap):
            harm = "destroy its caller's vectors" if destroys else "end its caller's `v_if`"
            raise refusal(body[0].stack, f"{function.function} may not be inlined, and would then {harm}")


def _calls(operations: list[Operation]) -> Iterator[tuple[Location, tuple[Location, ...], list[Operation]]]:
    """A line in each function that is called, the lines of its callers, and the operations of that call."""
    for depth in range(1, max((len(op.stack) for op in operations), default=0) + 1):
        calls = [
            (op.stack[-depth].function, op.stack[:-depth:-1]) if op.stack[depth - 1 :] else None for op in operations
        ]
        for call, pairs in groupby(zip(calls, operations, strict=True), lambda pair: pair[0]):
            if call:
                body = [op for _, op in pairs]
                yield body[0].stack[-depth], call[1], body


def _mentions(function: Location, callers: tuple[Location, ...]) -> int:
    """The calls by name on the caller's line: none if it goes through a pointer or a macro."""
    if not callers or function.function.startswith("operator"):
        return 1
    return len(re.findall(rf"\b{re.escape(plain_name(function))}\s*[(<]", callers[-1].text))


def _is_inlined(inside: Location, is_cheap: bool) -> bool:
    head = declaration(inside)
    return "noinline" not in head and bool(_ALWAYS_INLINE.search(head) or (is_cheap and _INLINE.search(head)))


def check_gaps(operations: list[Operation], chip: Chip) -> None:
    """Our load of a constant must not be all that lies between a raw instruction and the use of its result."""
    decode = Decoder(chip)
    pending, is_filled = None, False
    for op in operations:
        if op.name in _MAY_TAKE_NO_CYCLE:
            is_filled |= op.name == "constant"
            continue
        reads = [v.maker.fields["vd"] for v in op.inputs.values() if v.maker and v.maker.name == "read"]
        if is_filled and pending in reads and not is_interlocked(op.name, chip):
            raise refusal(op.stack, "this may read a raw instruction's result a cycle too soon")
        raw = decode(op.word.bits) if op.word else None
        pending, is_filled = raw.fields.get("vd") if raw and chip.latencies.get(raw.name, 1) > 1 else None, False


def check_recordings(stream: Stream, chip: Chip) -> None:
    """A kernel that records vector code counts on the vendor's number of instructions, which ours must then match.

    That compiler makes recordings of its own, too. It keeps clear of the kernel's only if it sees them, through `lltt`.
    """
    decode = Decoder(chip)
    counts = [0, *accumulate(word.lowered for word in stream)]
    recorded_at: dict[int, int] = {}
    inspected: set[tuple[tuple[Location, ...], int]] = set()
    for index, word in enumerate(stream):
        instruction = None if word.lowered else decode(word.bits)
        if not instruction or instruction.name != "REPLAY":
            continue
        start, length = instruction.fields["start"], instruction.fields["length"] or chip.replay_slots
        slots = [slot % chip.replay_slots for slot in range(start, start + length)]
        if instruction.fields["record"]:
            end = index + 1 + length
            recorded, following = stream[index + 1 : end], stream[end : end + 1]
            if any(each.lowered for each in recorded) and (end > len(stream) or any(w.lowered for w in following)):
                raise refusal(word.stack, "the recording does not end where our translation of its vector code does")
            recorded_at |= dict.fromkeys(slots, min(end, len(stream)))
            continue
        is_recorded_here = all(slot in recorded_at for slot in slots)
        first, last = (min(recorded_at[slot] for slot in slots), index) if is_recorded_here else (0, len(stream))
        if counts[last] - counts[first] < _SHORTEST_REPEAT:
            continue
        if any("_REPLAY" in line.text for line in word.stack[:1]):
            raise refusal(word.stack, "vector code may have overwritten this recording, as `lltt` is not used")
        if (word.stack, first) not in inspected:
            inspected.add((word.stack, first))
            _check_same_function(word.stack, {each.stack for each in stream[first:last] if each.lowered})


def check_lasting_recordings(init: Stream, calls: Sequence[Stream], chip: Chip) -> None:
    """A recording outlives its call. Going through the calls twice puts each before every other."""
    if any(word.lowered for stream in (init, *calls) for word in stream):
        gap = (Word(chip.instructions["NOP"].encode()),)
        check_recordings(tuple(word for stream in (init, *calls, *calls) for word in stream + gap), chip)


def _check_same_function(replay: tuple[Location, ...], vector_code: set[tuple[Location, ...]]) -> None:
    """The compiler finds the slots in use for one function at a time, after inlining."""
    lengths = Counter(line.function for stack in vector_code for line in stack)
    apart: dict[str, Location] = {}
    for stack in vector_code:
        shared = {line.function for line in stack} & {line.function for line in replay}
        apart |= {line.function: line for line in (*stack[:-1], *replay[:-1]) if line.function not in shared}
    for name, line in sorted(apart.items()):
        if not _is_inlined(line, lengths[name] <= _LONGEST_INLINED):
            raise refusal(replay, f"{name} may not be inlined, and vector code could then overwrite this recording")
