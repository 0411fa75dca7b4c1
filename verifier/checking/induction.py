"""Covers thousands of calls by the few that differ, in their instructions or in the state that they start from."""

from collections.abc import Callable, Container, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import is_
from typing import TypeVar

from verifier.machine.dst import Position, cell_name
from verifier.machine.machine import Machine
from verifier.machine.state import Vector
from verifier.terms import Origin, Term, substitute, var, variables
from verifier.terms.inlining import Inliner
from verifier.terms.term import memo

Machines = dict[str, Machine]  # By the kernel's role in a comparison.
Between = TypeVar("Between")
Outcome = TypeVar("Outcome")
_AGAIN = "chunk 0 with no init"
_carried_cells: dict[Hashable, dict[Position, Term]] = memo()


def distinct_calls(
    schedule: Iterable[Hashable],
    start: Between,
    call: Callable[[Between, int], tuple[Outcome, Between]],
    identity: Callable[[Between], Hashable],
    window_ends: Container[int] = (),
) -> Iterator[Outcome]:
    """Goes through all calls, but makes none that has been made from the same state before.

    After each call among `window_ends`, they may begin again. Their numbers then go on from the schedule's length.
    """
    launches = list(schedule)
    states, numbers = [start], dict[Hashable, int]()
    successors: dict[tuple[int, Hashable], int] = {}
    windows, begun, passed = [0], {0}, set[tuple[int, int]]()
    for number in windows:
        offset = len(launches) if number else 0
        for chunk, launch in enumerate(launches):
            if (chunk, number) in passed:
                break
            passed.add((chunk, number))
            key = number, _AGAIN if offset and not chunk else launch
            if key not in successors:
                outcome, following = call(states[number], offset + chunk)
                yield outcome
                successors[key] = numbers.setdefault(identity(following), len(states))
                if successors[key] == len(states):
                    states.append(following)
            number = successors[key]
            if chunk in window_ends and number not in begun:
                begun.add(number)
                windows.append(number)


def calls_alone(
    schedule: Iterable[Hashable], entry: Machine, call: Callable[[Machine, int], Outcome]
) -> Iterator[Outcome]:
    """`distinct_calls` of a kernel that is compared with none. `call` runs a chunk on the machine that it is given."""

    def step(start: Machines, chunk: int) -> tuple[Outcome, Machines]:
        machine = start["kernel"].fork()
        return call(machine, chunk), carry_over({"kernel": machine}, {"kernel": entry})

    return distinct_calls(schedule, {"kernel": entry}, step, identity)


def carry_over(finished: Mapping[str, Machine], entries: Mapping[str, Machine], prefix: str = "later ") -> Machines:
    """Where each of some compared kernels starts its next call, on a new Dst.

    Counters, settings and constants carry over exactly. All other data that a kernel has written becomes arbitrary,
    and two registers share such a value only if they hold the very same one.
    """
    following, inline = _ended(finished), Inliner()
    # What was left, and what stands for it, by the variables of its first lane.
    seen: dict[frozenset[Term], list[tuple[Vector, list[Term]]]] = {}
    for position, (role, later) in enumerate(following.items()):
        later.dst.forget(f"{prefix}{role} ")
        entry = entries[role].data()
        for name, terms in later.data().items():
            if terms == entry.get(name):
                continue
            alike = seen.setdefault(frozenset(variables(terms[:1])), [])
            general = next((general for left, general in alike if _same(terms, left, inline)), None)
            if general is None:
                general = _carried(f"{prefix}{role} {name}" if position else f"{prefix}{name}", terms)
                alike.append((terms, general))
            later.set_data(name, general)
    return following


def carried_cells(machine: Machine, cells: Iterable[Position], prefix: str) -> dict[Position, Term]:
    cells, bits = frozenset(cells), machine.dst.bits
    if (key := (cells, prefix, bits)) not in _carried_cells:
        _carried_cells[key] = {cell: var(prefix + cell_name(*cell), bits, Origin.CARRIED) for cell in cells}
    return _carried_cells[key]


def carry_exactly(finished: Mapping[str, Machine], call: int) -> Machines:
    """As `carry_over`, but the registers and Dst stay what that call has made of its inputs."""
    following = _ended(finished)
    for later in following.values():
        for name, terms in later.data().items():
            later.set_data(name, as_of_call(terms, call))
        cells = later.dst.cells()
        later.dst.update(dict(zip(cells, as_of_call(list(cells.values()), call), strict=True)))
    return following


def as_of_call(terms: Sequence[Term], call: int) -> list[Term]:
    """With their variables renamed, so that the next call's are others."""
    own = [variable for variable in variables(terms) if Origin.EARLIER_CALL not in variable.origin]
    renamed = {v: var(f"{v.name} in call {call}", v.width, v.origin | Origin.EARLIER_CALL) for v in own}
    return substitute(terms, renamed)


def identity(machines: Mapping[str, Machine]) -> Hashable:
    return tuple((machine.control(), *machine.data().items()) for machine in machines.values())


def _ended(finished: Mapping[str, Machine]) -> Machines:
    in_step = len({(machine.state.draws, machine.state.skipped_draws) for machine in finished.values()}) == 1
    following = {role: machine.fork() for role, machine in finished.items()}
    for role, later in following.items():
        later.end_call()
        later.state.restart_draws(later.state.prefix, "" if in_step else f"{role} ")
    return following


def _same(ours: Vector, theirs: Vector, inline: Inliner) -> bool:
    """Column functions that differ may still be the same when they are written out."""
    return len(ours) == len(theirs) and all(a is b or is_(*inline([a, b])) for a, b in zip(ours, theirs, strict=True))


def _carried(name: str, terms: Vector) -> list[Term]:
    return [
        var(f"{name}[{lane}]", term.width, Origin.CARRIED) if term.value is None else term
        for lane, term in enumerate(terms)
    ]
