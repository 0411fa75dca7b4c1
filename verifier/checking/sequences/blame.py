"""Finds the state that a counterexample depends on, by putting back one part after another as it is after reset."""

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.base.results import Fault
from verifier.checking.sequences.earlier import Writer
from verifier.checking.sequences.later import CallPair
from verifier.decide.explain import Failure
from verifier.machine.columns import real_steps
from verifier.machine.machine import Machine
from verifier.machine.records import Step
from verifier.spec.claims import Claim
from verifier.terms import Term, evaluate, walk


def explain(failure: Failure, failing: CallPair, writers: dict[str, Writer]) -> None:
    """Adds each leak to the counterexample as two faults: the line that left the state, and the line that read it."""
    example, kernel, leaks = failure.counterexample, failing.dirty.subject.kernel, _leaks(failing, failure)
    faults = []
    for name, reader in leaks.items():
        change = _change(name, failing.start.clean, failing.start.dirty)
        if writer := writers.get(name):
            calls = f" after {writer.calls} calls" if writer.calls > 1 else ""
            faults.append(_fault(f"{writer.kernel} leaves {change}{calls}", writer.word))
        else:
            faults.append(Fault(f"an earlier call of {kernel} leaves {change}", None))
        faults.append(_fault(f"{kernel} reads {name} without setting it", reader))
        if reader and reader.stack:
            example.location, *example.callers = reader.stack
    example.faults = faults + example.faults
    example.summary = f"{' and '.join(leaks) or 'state'} leaks into {kernel}: {example.summary}"


def _leaks(failing: CallPair, failure: Failure) -> dict[str, Word | None]:
    """The parts that the failure needs, each with the word that reads it."""
    inputs = {value.label: int(value.bits, 16) for value in failure.counterexample.inputs}
    clean, dirty = _parts(failing.start.clean), _parts(failing.start.dirty)
    # `inherited` leaves the data registers out.
    read = {*failing.clean.machine.inherited, *failing.dirty.machine.inherited, *failing.start.dirty.data()}
    leaks = {}
    for name in sorted(name for name in read if clean.get(name) != dirty.get(name)):
        try:
            mended = failing.with_dirty(_restored(failing.start.dirty, failing.start.clean, name))
        except UnsupportedError:  # A mixture of the two states need not make sense.
            continue
        if _fails(mended, failure.goal.claim, inputs):
            failing = mended
        else:
            leaks[name] = _reader(name, failing, mended)
    return leaks


def _parts(machine: Machine) -> dict[str, object]:
    return machine.state.vectors | machine.state.settings


def _restored(dirty: Machine, clean: Machine, name: str) -> Machine:
    mixed = dirty.fork()
    for ours, theirs in ((mixed.state.vectors, clean.state.vectors), (mixed.state.settings, clean.state.settings)):
        ours.pop(name, None)
        if name in theirs:
            ours[name] = theirs[name]
    return mixed


def _fails(pair: CallPair, failed: Claim, inputs: dict[str, int]) -> bool:
    """Only the same output or hazard counts, since another leak may spoil another."""
    same = failed.place, failed.word, failed.message
    conditions = [claim.holds for claim in pair.problem().claims if (claim.place, claim.word, claim.message) == same]
    order = walk(conditions)
    values = evaluate(order, {term: inputs.get(term.name, 0) for term in order if term.name})
    return not all(values[condition] for condition in conditions)


def _reader(name: str, failing: CallPair, mended: CallPair) -> Word | None:
    """The first instruction whose effect the leak changes. Most instructions look at the lane configuration."""
    ours, theirs = failing.dirty.machine, mended.dirty.machine
    for step, other in zip(real_steps(ours.steps), real_steps(theirs.steps), strict=False):
        if step.word != other.word:
            break
        if _effect(step) != _effect(other):
            return step.word
    at_fault = next((hazard.word for hazard in ours.hazards if hazard not in theirs.hazards), None)
    return at_fault or ours.inherited.get(name) or theirs.inherited.get(name)


def _effect(step: Step) -> object:
    return step.writes, step.cells, step.settings


def _change(name: str, clean: Machine, dirty: Machine) -> str:
    before, after = (_number(_parts(machine).get(name)) for machine in (clean, dirty))
    if after is None:
        return f"{name} changed"
    return f"{name} at {after} (after reset: {before})" if before else f"{name} at {after}"


def _number(part: object) -> str | None:
    """A part of the state as text, if it is one number, the same in all lanes."""
    if isinstance(part, tuple) and len(set(part)) == 1:
        part = part[0].value if isinstance(part[0], Term) else part[0]
    return None if not isinstance(part, int) else f"{part:#x}" if part > 255 else str(part)


def _fault(message: str, word: Word | None) -> Fault:
    """Names the calling functions too, since two kernels often reach the same line of a helper."""
    if not (word and word.stack):
        return Fault(message, None)
    functions = [frame.function for frame in reversed(word.stack) if frame.function]
    return Fault(f"{message}, in {' > '.join(functions)}" if len(functions) > 1 else message, word.location)
