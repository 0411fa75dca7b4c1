"""State that passes from one entry to another. A comparison of each by itself does not count it as a result."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from operator import is_

from verifier.apps.building import differ
from verifier.apps.diff.accounting import PROPERTY
from verifier.apps.diff.reach import main_file
from verifier.base.errors import UnsupportedError
from verifier.base.grouping import grouped
from verifier.base.program import Location, Stream
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.frontend.compute.build import ComputeProgram
from verifier.terms import Term, variables
from verifier.terms.inlining import inline

_Pair = tuple[Subject, Subject]  # Old and new.


@dataclass
class _Use:
    """What an entry does with the chip's state, over all its distinct calls."""

    taken: set[str] = field(default_factory=set)  # Registers that it finds as they are, and that get into Dst.
    relied_on: set[str] = field(default_factory=set)  # What `init` sets, and a call reads.
    spoiled: set[str] = field(default_factory=set)  # What a call leaves otherwise than `init` does.
    left: list[dict[str, tuple[Term, ...]]] = field(default_factory=list)  # The registers after each call.


def unchecked_handovers(compared: Sequence[_Pair]) -> Iterator[Result]:
    pairs = [(old, new) for old, new in compared if old.program and new.program]
    pairs = [pair for pair in pairs if not isinstance(pair[1].program, ComputeProgram)]
    for near in grouped(pairs, lambda pair: (pair[1].build.folder, pair[1].chip.name)).values():
        neighbours = _Neighbours(near)
        for old, new in near if len({new.kernel for _, new in near}) > 1 else ():
            if differ(old, new) and (reason := next(neighbours.doubts(old, new), "")):
                job = Job(kernel=new.kernel, chip=new.chip.name, format=new.format)
                yield job.result(PROPERTY, "unknown", reason=reason)


def newly_needs_init(old: Subject, new: Subject) -> bool:
    with suppress(UnsupportedError):
        return bool(old.program and new.program and _use_of(new).relied_on and not _use_of(old).relied_on)
    return False


class _Neighbours:
    """The entries of one manifest, on one chip."""

    def __init__(self, pairs: list[_Pair]) -> None:
        self._pairs = [own[0] for own in grouped(pairs, lambda pair: pair[1].kernel).values()]
        self._uses: dict[int, _Use] = {}

    def doubts(self, old: Subject, new: Subject) -> Iterator[str]:
        others = [pair for pair in self._pairs if pair[1].kernel != new.kernel]
        left = _left_otherwise(self._use(old), self._use(new))
        for _, taker in others if left else ():
            if (names := left & self._wanted_from(new, taker)) and not self._are_joined(new, taker):
                handed = f"it leaves another value in {min(names)}, which {taker.kernel} reads"
                yield f"{handed}. Add an entry that calls both"
        for other in (pair for pair in others if _share_init(pair[1], new)):
            for first, then in ((other, (old, new)), ((old, new), other)):
                before, after = (
                    self._use(a).spoiled & self._use(b).relied_on for a, b in zip(first, then, strict=True)
                )
                if after and not before and not self._are_joined(first[1], then[1]):
                    yield (
                        f"{then[1].kernel} reads {min(after)} as their common init leaves it, and {first[1].kernel} "
                        "changes that. Add an entry that calls both in that order, or give each an init of its own"
                    )

    def _wanted_from(self, giver: Subject, taker: Subject) -> set[str]:
        """A register comes from another file only if no entry of the taker's own writes it."""
        taken, home = self._use(taker).taken, main_file(taker)
        if not taken or main_file(giver) == home:
            return taken
        mates = (new for _, new in self._pairs if new.kernel != taker.kernel and main_file(new) == home)
        return taken.difference(*(self._use(mate).spoiled for mate in mates))

    def _are_joined(self, first: Subject, then: Subject) -> bool:
        """Whether each call of the one is followed by the other's first, line for line, in some entry."""
        runs = [_lines(_calls(entry)) for _, entry in self._pairs]
        wanted = (_lines([call, _calls(then)[0]]) for call in _calls(first))
        return all(any(_holds_in_order(run, lines) for run in runs) for lines in wanted)

    def _use(self, entry: Subject) -> _Use:
        if id(entry) not in self._uses:
            self._uses[id(entry)] = _Use()
            with suppress(UnsupportedError):  # The comparison reports it.
                self._uses[id(entry)] = _use_of(entry)
        return self._uses[id(entry)]


def _share_init(one: Subject, other: Subject) -> bool:
    return bool(one.build.init) and (one.build.init, main_file(one)) == (other.build.init, main_file(other))


def _calls(entry: Subject) -> Sequence[Stream]:
    assert entry.program
    return entry.program.calls


def _lines(streams: Iterable[Stream]) -> list[Location]:
    return [word.location for stream in streams for word in stream if word.location]


def _holds_in_order(run: list[Location], lines: list[Location]) -> bool:
    rest = iter(run)
    return all(line in rest for line in lines)


def _left_otherwise(old: _Use, new: _Use) -> set[str]:
    """A version with fewer distinct calls repeats its last."""
    count = max(len(old.left), len(new.left)) if old.left and new.left else 0
    ends = [(old.left[min(at, len(old.left) - 1)], new.left[min(at, len(new.left) - 1)]) for at in range(count)]
    return {
        name
        for ours, theirs in ends
        for name in ours.keys() & theirs.keys()
        if not all(map(is_, inline(ours[name]), inline(theirs[name])))
    }


def _use_of(entry: Subject) -> _Use:
    from verifier.checking.launcher import Launcher, entry_machine  # A cached run needs none of the engine.

    launcher, machine, use = Launcher(entry), entry_machine(entry), _Use()
    machine.end_call()
    found = machine.data()
    untouched = found | machine.state.settings
    launcher.prepare(machine, 0)
    machine.end_call()
    prepared, schedule = machine.data() | machine.state.settings, launcher.schedule()
    set_by_init = {name for name, value in prepared.items() if value != untouched.get(name)}
    machine.forget_uses()
    for number in sorted(map(schedule.index, set(schedule))):
        launcher.call(machine, number)
        machine.end_call()
        read, state = set(variables(machine.dst.cells().values())), machine.data() | machine.state.settings
        use.taken |= {name for name, terms in found.items() if not read.isdisjoint(terms)}
        use.spoiled |= {name for name, value in prepared.items() if value != state.get(name)}
        use.left.append(machine.data())
    use.relied_on = set_by_init.intersection(machine.inherited)
    return use
