"""Makes a counterexample of a failing input: shrinks it, runs it concretely, and finds the line at fault."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

from verifier.base.formats import Format
from verifier.base.results import Counterexample, Fault, Value
from verifier.decide.components import Goal
from verifier.decide.expectation import acceptable_result
from verifier.decide.fuzzer.shrink import shrink
from verifier.decide.provenance import Provenance
from verifier.machine.columns import real_steps
from verifier.solve.lemmas import always
from verifier.spec.claims import Claim, Place
from verifier.terms import FALSE, Origin, Term, evaluate, substitute, variables, walk
from verifier.terms.inlining import inline
from verifier.terms.operators import ones

_MOST_PROBED = 16
_FEW = 4  # Deciding values that a summary can speak for.


@dataclass
class Failure:
    goal: Goal
    witness: dict[Term, int]
    deciding: set[Term] | None = None  # Set if the input needs no shrinking.

    def carried_variable(self) -> str:
        """The name of one that the claim reads and that stands for more values than may be able to occur."""
        return next((v.name for v in variables([self.goal.counter]) if Origin.CARRIED in v.origin), "")

    def rests_on_the_unspecified(self) -> bool:
        """Whether this input would pass, had the chip chosen otherwise where nobody knows what it does."""
        counter = self.goal.counter
        read = variables([counter])
        known = {v: v.like(self.witness.get(v, 0)) for v in read if Origin.UNSPECIFIED not in v.origin}
        return len(known) < len(read) and not always(substitute([counter], known)[0])

    @cached_property
    def counterexample(self) -> Counterexample:
        problem, claim, counter = self.goal.problem, self.goal.claim, self.goal.counter
        sides = [None if term is None else inline([term])[0] for term in (claim.expected, claim.actual)]
        shown = [counter, *[term for term in sides if term is not None]]
        inputs, deciding = (self.witness, self.deciding) if self.deciding is not None else self._shrunk(shown)
        values = evaluate(walk(shown), inputs)
        assert values[counter], "a counterexample must fail when it is run"

        read = sorted(variables(shown), key=lambda v: (v not in problem.inputs, problem.inputs.get(v, (v.name,))[:3]))
        example = Counterexample(
            summary=claim.message,
            inputs=[
                _value(v.name, problem.inputs.get(v), problem.format_of(v), values[v], v in deciding) for v in read
            ],
            sides=problem.sides.get(claim.property, ("expected", "actual")),
            chunk=problem.chunk,
        )
        word = claim.word
        if word:
            example.faults = self._faults(claim)
        elif claim.place:
            example.expected, example.actual = [
                None if term is None else _value("", claim.place, claim.place.format, values[term]) for term in sides
            ]
            if example.expected is None and (acceptable := acceptable_result(claim, inputs)):
                bits, is_unique = acceptable
                example.expected = _value("", claim.place, claim.place.format, bits)
                example.sides = ("expected" if is_unique else "expected, for one", example.sides[1])
            if problem.machine and sides[1] is not None:
                provenance = Provenance(list(real_steps(problem.machine.steps, values)), values)
                word, example.path = provenance.blame(sides[1], sides[0], claim.place.cell)
            example.summary = _summary(example)
        example.summary += "".join(f" ({text})" for text in problem.circumstances)
        if word and word.stack:
            example.location, *example.callers = word.stack
        return example

    def _shrunk(self, shown: list[Term]) -> tuple[dict[Term, int], set[Term]]:
        """Leftover state that changes neither the failure nor its values is set to zero, and decides nothing."""
        problem, order = self.goal.problem, walk(shown)

        def outcome(changes: dict[Term, int]) -> list[int]:
            values = evaluate(order, self.witness | changes)
            return [values[term] for term in shown]

        leftovers = [variable for variable in variables(shown) if variable not in problem.inputs]
        idle, failing = dict[Term, int](), outcome({})
        for variable in leftovers[:_MOST_PROBED]:
            probes = (0, ones(variable.width), ones(variable.width) // 3, 1 << variable.width - 1)
            if all(outcome(idle | {variable: probe}) == failing for probe in probes):
                idle[variable] = 0
        (counter,) = substitute(shown[:1], {variable: variable.like(0) for variable in idle})
        inputs, deciding = shrink(problem, counter, self.witness)
        return idle | inputs, deciding

    def _faults(self, failed: Claim) -> list[Fault]:
        """The broken rule, and all others that any input breaks."""
        claims = self.goal.problem.claims
        certain = [claim for claim in claims if claim.property == failed.property and claim.holds is FALSE]
        distinct = dict.fromkeys((claim.message, claim.word.location) for claim in (failed, *certain) if claim.word)
        return [Fault(*fault) for fault in distinct]


def _value(name: str, place: Place | None, format: Format, bits: int, deciding: bool = False) -> Value:
    if place is None:
        return Value(name, format.hex(bits), format.show(bits), format.name, deciding=deciding)
    return Value(
        place.name, format.hex(bits), format.show(bits), format.name, place.row, place.channel, place.cell, deciding
    )


def _summary(example: Counterexample) -> str:
    assert example.actual
    deciding = [value for value in example.inputs if value.deciding]
    when = ""
    tied = [(a, b) for a, b in combinations(deciding[: _FEW + 1], 2) if a.bits == b.bits]
    if len(deciding) <= _FEW and len(tied) == 1:
        ((first, second),) = tied
        relation = "tie at" if any(move.blamed for move in example.path) else "are both"
        when = f" when {first.label} and {second.label} {relation} {first.number}"
    elif 1 <= len(deciding) < _FEW:
        when = f" when {' and '.join(f'{value.label} is {value.number}' for value in deciding)}"
    instead = f", not {example.expected.number}," if example.expected else ""
    return f"{example.actual.label} is {example.actual.number}{instead if when else instead.rstrip(',')}{when}"
