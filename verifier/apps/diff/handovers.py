"""State that passes from one entry to another. A comparison of each by itself does not count it as a result."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache

from verifier.apps.building import differ
from verifier.apps.cpp.tokens import lex
from verifier.apps.diff.accounting import PROPERTY
from verifier.apps.diff.footprints import Registers, footprint
from verifier.apps.diff.leftovers import left_otherwise
from verifier.apps.diff.probes import words_in
from verifier.apps.diff.reach import main_file
from verifier.base.errors import UnsupportedError
from verifier.base.grouping import grouped
from verifier.base.program import Location, Stream, Word
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.chip.decode import Decoder
from verifier.frontend.compute.build import ComputeProgram
from verifier.terms import variables

_Pair = tuple[Subject, Subject]  # Old and new.
_WAITS = ("NOP", "SFPNOP", "DMANOP", "STALLWAIT")
_IDLE = (*_WAITS, "SETRWC", "INCRWC", "SETC16")  # A launcher puts these between calls.


@dataclass
class _Use:
    """What an entry does with the chip's state, over all its distinct calls."""

    taken: set[str] = field(default_factory=set)  # Registers that it finds as they are, and that get into Dst.
    passed: set[tuple[str, str]] = field(default_factory=set)  # Those that get into another register, with that.
    set_by_init: set[str] = field(default_factory=set)
    relied_on: set[str] = field(default_factory=set)  # What `init` sets, and a call reads.
    found_set: set[str] = field(default_factory=set)  # That, and the settings that it reads as the launcher has them.
    spoiled: set[str] = field(default_factory=set)  # What a call leaves otherwise than `init` does.
    left: list[Registers] = field(default_factory=list)  # The registers after each call.


def unchecked_handovers(compared: Sequence[_Pair]) -> Iterator[Result]:
    pairs = [(old, new) for old, new in compared if old.program and new.program]
    for near in grouped(pairs, lambda pair: (pair[1].build.folder, pair[1].chip.name, type(pair[1]))).values():
        neighbours = _Neighbours(near)
        for old, new in near if len({new.kernel for _, new in near}) > 1 else ():
            if differ(old, new) and (reason := next(neighbours.doubts(old, new), "")):
                job = Job(kernel=new.kernel, chip=new.chip.name, format=new.format)
                yield job.result(PROPERTY, "unknown", reason=reason)


def newly_needs_init(old: Subject, new: Subject) -> bool:
    with suppress(UnsupportedError):
        return bool(old.program and new.program and _use_of(new).relied_on and not _use_of(old).relied_on)
    return False


def newly_spoiled(old: Subject, new: Subject) -> set[str]:
    """What `init` sets, and only the new version's calls overwrite."""
    with suppress(UnsupportedError):
        if old.program and new.program:
            before, after = _use_of(old), _use_of(new)
            return after.set_by_init & after.spoiled - before.spoiled
    return set()


class _Neighbours:
    """The entries of one manifest, on one chip."""

    def __init__(self, pairs: list[_Pair]) -> None:
        self._pairs, self._entries = pairs, [new for _, new in pairs]
        self._uses: dict[int, _Use] = {}

    def doubts(self, old: Subject, new: Subject) -> Iterator[str]:
        others = [pair for pair in self._pairs if pair[1].kernel != new.kernel]
        if isinstance(new.program, ComputeProgram):
            yield from self._compute_doubts(old, new, [other for _, other in others])
            return
        left = left_otherwise(self._use(old).left, self._use(new).left)
        written = self._use(old).spoiled | self._use(new).spoiled
        for _, taker in others if left else ():
            from_init = written & self._use(taker).relied_on if _share_init(new, taker) else set()
            if (names := left & (from_init | self._wanted_from(new, taker))) and not self._are_joined(new, taker):
                handed = f"it leaves another value in {min(names)}, which {taker.kernel} reads"
                yield f"{handed}. Add an entry that calls both"
        for other in (pair for pair in others if _share_init(pair[1], new)):
            for first, then in ((other, (old, new)), ((old, new), other)):
                sides = zip(first, then, strict=True)
                before, after = (self._use(a).spoiled & self._use(b).found_set for a, b in sides)
                if after - before and not self._are_joined(first[1], then[1]):
                    yield _spoiled_init(first[1], then[1], min(after - before))

    def _compute_doubts(self, old: Subject, new: Subject, others: list[Subject]) -> Iterator[str]:
        """The core's model does not say who reads a setting, so any new one may spoil an init that tables share."""
        for other in others if _settings(new) - _settings(old) else ():
            if _share_init(other, new):
                both = _places(new) | _places(other)
                is_join = _places(other) < _places(new)
                if not (is_join or any(both <= _places(entry) for entry in self._entries if entry is not new)):
                    yield _spoiled_init(new, other, "the vector unit's settings")

    def _wanted_from(self, giver: Subject, taker: Subject) -> set[str]:
        """A register comes from another file only if no entry of the taker's own writes it."""
        taken, home = self._taken(taker), main_file(taker)
        if not taken or main_file(giver) == home:
            return taken
        mates = (new for new in self._entries if new.kernel != taker.kernel and main_file(new) == home)
        return taken.difference(*(self._use(mate).spoiled for mate in mates))

    def _taken(self, entry: Subject) -> set[str]:
        """Also the registers that it passes on in others, which get into Dst through more entries of its file."""
        use, home = self._use(entry), main_file(entry)
        later = [
            self._use(e) for e in self._entries if use.passed and e.kernel != entry.kernel and main_file(e) == home
        ]
        wanted, passed = set[str]().union(*(own.taken for own in later)), [p for own in later for p in own.passed]
        while more := {source for source, target in passed if target in wanted} - wanted:
            wanted |= more
        return use.taken | {source for source, target in use.passed if target in wanted}

    def _are_joined(self, first: Subject, then: Subject) -> bool:
        """Whether the other's first call directly follows each call of the one in some entry, or in the one itself."""
        entries = [entry for entry in self._entries if entry.format == then.format]
        runs, ending = [_lines(entry, _calls(entry)) for entry in entries], _lines(then, _calls(then)[:1])
        starts = (entry for entry in self._entries if entry.kernel not in (first.kernel, then.kernel))
        own = _lines(first, _calls(first))
        if any(_lines(start, _calls(start)[:1]) + ending in own for start in starts):
            return True
        return all(any(_lines(first, [call]) + ending in run for run in runs) for call in _calls(first))

    def _use(self, entry: Subject) -> _Use:
        if id(entry) not in self._uses:
            self._uses[id(entry)] = _Use()
            with suppress(UnsupportedError):  # The comparison reports it.
                self._uses[id(entry)] = _use_of(entry)
        return self._uses[id(entry)]


def _spoiled_init(first: Subject, then: Subject, name: str) -> str:
    return (
        f"{then.kernel} may read {name} as their common init leaves it, and {first.kernel} changes that. "
        "Add an entry that calls both in that order, or give each an init of its own"
    )


def _share_init(one: Subject, other: Subject) -> bool:
    """Whether one `init` may serve both: theirs have the same text, or set something with the same line."""
    if not (one.program and other.program):
        return False
    texts = [[token.text for token in lex(entry.build.init).code] for entry in (one, other)]
    if texts[0] == texts[1] and main_file(one) == main_file(other):
        return bool(texts[0]) or not isinstance(one.program, ComputeProgram)
    return not _set_up(one).isdisjoint(_set_up(other))


def _set_up(entry: Subject) -> set[tuple[int, Location | None]]:
    assert entry.program
    return {(word.bits, word.location) for word in _working(entry, [entry.program.init], _WAITS)}


def _calls(entry: Subject) -> Sequence[Stream]:
    assert entry.program
    return entry.program.calls


def _lines(entry: Subject, streams: Iterable[Stream]) -> str:
    """Where each instruction that may change the vector unit's state comes from, one to a line."""
    return "".join(f"<{word.where}>\n" for word in _working(entry, streams, _IDLE))


def _working(entry: Subject, streams: Iterable[Stream], idle: Sequence[str]) -> Iterator[Word]:
    decode = cache(Decoder(entry.chip))
    return (word for stream in streams for word in stream if (own := decode(word.bits)) and own.name not in idle)


def _places(entry: Subject) -> set[Location | None]:
    return {word.location for word in words_in(entry.program)} if entry.program else set()


def _settings(entry: Subject) -> Counter[str]:
    """How often it sets each of the vector unit's constants and options."""
    found = map(cache(Decoder(entry.chip)), (word.bits for word in words_in(entry.program)) if entry.program else ())
    return Counter(own.text for own in found if own and own.name == "SFPCONFIG")


def _use_of(entry: Subject) -> _Use:
    run, use = footprint(entry), _Use()
    found, untouched, prepared = run.before.registers, run.before.whole, run.init.after.whole
    use.set_by_init = {name for name, value in prepared.items() if value != untouched.get(name)}
    for call in run.calls:
        state = call.after.whole
        use.taken |= {name for name, terms in found.items() if not call.in_dst.isdisjoint(terms)}
        use.spoiled |= {name for name, value in prepared.items() if value != state.get(name)}
        use.left.append(call.after.registers)
        for target, terms in call.after.registers.items():
            sources = set(variables(terms)) if terms != found.get(target) else set()
            use.passed |= {
                (name, target) for name, own in found.items() if name != target and sources.intersection(own)
            }
    use.relied_on = use.set_by_init & run.inherited
    use.found_set = use.relied_on | (prepared.keys() - found.keys()) & run.inherited
    return use
