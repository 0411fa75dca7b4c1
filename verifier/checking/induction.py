"""Covers thousands of calls by the few that differ, in their instructions or in the state that they start from."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from operator import is_
from typing import TypeVar

from verifier.machine.machine import Machine
from verifier.machine.state import Vector
from verifier.terms import Term, substitute, var, variables
from verifier.terms.inlining import Inliner

LATER = "later "  # Begins the name of a value that stands for whatever earlier calls have left.
EARLIER = " in call "  # In the name of an earlier call's own input.
Between = TypeVar("Between")
Outcome = TypeVar("Outcome")


def distinct_calls(
    schedule: Iterable[Hashable],
    start: Between,
    call: Callable[[Between, int], tuple[Outcome, Between]],
    identity: Callable[[Between], Hashable],
) -> Iterator[Outcome]:
    """Goes through all chunks, but issues no stream that has been issued from the same state before."""
    states, numbers, number = [start], dict[Hashable, int](), 0
    successors: dict[tuple[int, Hashable], int] = {}
    for chunk, stream in enumerate(schedule):
        if (number, stream) not in successors:
            outcome, following = call(states[number], chunk)
            yield outcome
            successors[number, stream] = numbers.setdefault(identity(following), len(states))
            if successors[number, stream] == len(states):
                states.append(following)
        number = successors[number, stream]


def calls_alone(
    schedule: Iterable[Hashable], entry: Machine, call: Callable[[Machine, int], Outcome]
) -> Iterator[Outcome]:
    """`distinct_calls` of a kernel that is compared with none. `call` runs a chunk on the machine that it is given."""

    def step(start: dict[str, Machine], chunk: int) -> tuple[Outcome, dict[str, Machine]]:
        machine = start["kernel"].fork()
        return call(machine, chunk), carry_over({"kernel": machine}, {"kernel": entry})

    return distinct_calls(schedule, {"kernel": entry}, step, identity)


def carry_over(
    finished: Mapping[str, Machine], entries: Mapping[str, Machine], prefix: str = LATER
) -> dict[str, Machine]:
    """Where each of some compared kernels starts its next call.

    Counters, settings and constants carry over exactly. Dst and all other data that a kernel has written become
    arbitrary, and two kernels share such a value only if they left the very same one.
    """
    first = next(iter(finished.values())).data()
    following, inline = {}, Inliner()
    for role in finished:
        following[role] = later = _launched_again(finished, role)
        later.dst.forget(f"{prefix}{role} ")
        entry = entries[role].data()
        for name, terms in later.data().items():
            if terms != entry.get(name):
                owner = "" if _same(terms, first.get(name, ()), inline) else f"{role} "
                later.set_data(name, _arbitrary(f"{prefix}{owner}{name}", terms))
    return following


def carry_exactly(finished: Mapping[str, Machine], call: int) -> dict[str, Machine]:
    """As `carry_over`, but the registers stay what that call has made of its inputs."""
    following = {role: _launched_again(finished, role) for role in finished}
    for later in following.values():
        for name, terms in later.data().items():
            later.set_data(name, as_of_call(terms, call))
    return following


def as_of_call(terms: Sequence[Term], call: int) -> list[Term]:
    """With their variables renamed, so that the next call's are others."""
    own = [variable for variable in variables(terms) if EARLIER not in variable.name]
    return substitute(terms, {variable: var(f"{variable.name}{EARLIER}{call}", variable.width) for variable in own})


def _launched_again(finished: Mapping[str, Machine], role: str) -> Machine:
    later = finished[role].fork()
    later.launch()
    later.steps = []
    in_step = len({(machine.state.draws, machine.state.skipped_draws) for machine in finished.values()}) == 1
    later.state.restart_draws(later.state.prefix, "" if in_step else f"{role} ")
    return later


def _same(ours: Vector, theirs: Vector, inline: Inliner) -> bool:
    """Stamps that differ may still be the same when they are written out."""
    pairs = zip(ours, theirs, strict=False)
    return len(ours) == len(theirs) and all(a is b or is_(*inline([a, b])) for a, b in pairs)


def _arbitrary(name: str, terms: Vector) -> list[Term]:
    return [var(f"{name}[{lane}]", term.width) if term.value is None else term for lane, term in enumerate(terms)]


def identity(machines: Mapping[str, Machine]) -> Hashable:
    return tuple((machine.control(), *machine.data().items()) for machine in machines.values())
