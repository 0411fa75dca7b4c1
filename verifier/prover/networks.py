"""Decides conditions on sorting networks, many at a time, from lemmas about single exchanges."""

import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from verifier.prover.smt import solve
from verifier.prover.solver import UndecidedError
from verifier.prover.states import satisfy
from verifier.prover.thresholds import Thresholds, conjuncts
from verifier.prover.twins import merge_twins
from verifier.prover.windows import Windows
from verifier.spec.multisets import Subset
from verifier.terms import FALSE, Term, all_of, any_of, evaluate, var, variables, walk
from verifier.terms import operators as op

METHOD = "z3 lemmas on exchanges, 0-1 principle"
Witness = dict[Term, int]
_FEW_EXCHANGES, _MANY_EXCHANGES, _MANY_CLAIMS = 4, 256, 16
_LARGEST_PREMISE = 200  # Nodes.
_WITNESS_SECONDS = 10


def is_network(claims: Sequence[Term]) -> bool:
    """Whether claims are about a list, or about many results of exchanges. A mere reduction is neither."""
    order = walk(claims)
    arms = Counter(frozenset(t.args[1:]) for t in order if t.op is op.ITE and t.width > 1 and t.args[1].value is None)
    needed = _FEW_EXCHANGES if len(claims) >= _MANY_CLAIMS else _MANY_EXCHANGES
    return sum(count > 1 for count in arms.values()) >= needed or any(isinstance(term.op, Subset) for term in order)


def decide(conditions: Sequence[Term], seconds: float) -> dict[Term, Witness | None]:
    """For each condition that it settles, an input that makes it true, or None if there is none."""
    answers: dict[Term, Witness | None] = {}
    with suppress(UndecidedError):
        _decide(conditions, time.monotonic() + seconds, answers)
    return answers


def _decide(conditions: Sequence[Term], deadline: float, answers: dict[Term, Witness | None]) -> None:
    parts = {condition: conjuncts(condition) for condition in conditions}
    counts = Counter(term for terms in parts.values() for term in terms)
    shared = [term for term, count in counts.items() if count == len(parts)]
    unary = [term for term in shared if len(variables([term])) == 1]
    windows, premises = Windows(unary, deadline), {*shared} if len(parts) > 1 else {*unary}
    goals = [all_of(term for term in terms if term not in premises) for terms in parts.values()]
    if any(term.op is op.NOT and term.args[0].op is op.EQ for term in counts.keys() - premises):
        goals = merge_twins(goals, windows)

    thresholds = Thresholds(windows)
    circuits = dict(zip(parts, map(thresholds.circuit, goals), strict=True))
    answers.update({condition: None for condition, circuit in circuits.items() if circuit.somewhere is FALSE})
    hard = [condition for condition, circuit in circuits.items() if circuit.depth and condition not in answers]
    if not hard:
        return
    given = [thresholds.circuit(term).everywhere for term in shared if term in premises and term not in unary]
    bits = _satisfy(all_of(given) & any_of(circuits[condition].somewhere for condition in hard), deadline)
    if bits is None:
        answers.update(dict.fromkeys(hard))
        return
    # The circuit may leave things out, so an input that reaches the threshold as it says must still be run.
    threshold = {key.width: var("threshold", key.width) for key in thresholds.inputs}
    wanted = [key.uge(threshold[key.width]).eq(bits[bit]) for key, bit in thresholds.inputs.items() if bit in bits]
    easy = [term for term in shared if len(walk([term])) <= _LARGEST_PREMISE]
    witness = solve(all_of([*easy, *wanted]), min(deadline - time.monotonic(), _WITNESS_SECONDS))
    if witness is not None:
        values = evaluate(walk(hard), witness)
        answers.update({condition: witness for condition in hard if values[condition]})


def _satisfy(circuit: Term, deadline: float) -> Witness | None:
    with suppress(UndecidedError):
        return satisfy(conjuncts(circuit), deadline)
    return solve(circuit, deadline - time.monotonic())
