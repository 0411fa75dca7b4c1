"""Decides conditions on sorting networks, many at a time, from lemmas about single exchanges."""

import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import combinations

from verifier.solve.exchanges import Network
from verifier.solve.lemmas import auxiliary, instance
from verifier.solve.merging import Equality, merge
from verifier.solve.premises import by_variable, conjuncts
from verifier.solve.sampling import plain_samples, witnesses
from verifier.solve.smt import Witness, solve
from verifier.solve.solver import UndecidedError
from verifier.solve.thresholds import Thresholds
from verifier.solve.wires import Wires
from verifier.terms import FALSE, Function, Term, all_of, any_of, evaluate, variables, walk
from verifier.terms import operators as op
from verifier.terms.multisets import Subset

Answers = Iterator[tuple[Term, Witness | None]]
_ARITHMETIC = (op.ADD, op.SUB, op.MUL, op.SHL, op.LSHR, op.ASHR)
_FEWEST_EXCHANGES, _FEWEST_CLAIMS = 4, 8
_LARGEST_PREMISE = 200  # Nodes.
_WIRES_OF_ONE_EXCHANGE = 4  # Two values and their indices.
_WITNESS_SECONDS = 10


def is_network(claims: Sequence[Term]) -> bool:
    """Whether claims are about a list, or about many results of exchanges with no arithmetic between them."""
    order = walk(claims)
    if any(isinstance(term.op, Subset) for term in order):
        return True
    choices = {term.args for term in order if term.op is op.ITE and term.width > 1}
    exchanged = [a for condition, a, b in choices if (condition, b, a) in choices]
    if any(term.op in _ARITHMETIC or isinstance(term.op, Function) for term in exchanged):
        return False
    return len(claims) >= _FEWEST_CLAIMS and len(exchanged) // 2 >= _FEWEST_EXCHANGES


def decide(conditions: Sequence[Term], seconds: float) -> dict[Term, Witness | None]:
    """For each condition that it settles, an input that makes it true, or None if there is none."""
    answers = dict(_sample(conditions))
    with suppress(UndecidedError):
        batch = _Batch([condition for condition in conditions if condition not in answers], seconds)
        for condition, witness in batch.answers():
            answers[condition] = witness
    return answers


def impossible_without_ties(conditions: Sequence[Term], keys: Sequence[Term], seconds: float) -> set[Term]:
    """Those conditions that are false wherever the keys, each a formula of one input, all differ."""
    with suppress(UndecidedError):
        batch = _Batch(conditions, seconds)
        goals = batch.merged_goals(_equality_without_ties(batch.wires, keys))
        return {FALSE, *[condition for condition, goal in goals.items() if goal is FALSE]}
    return set()


def _sample(conditions: Sequence[Term]) -> Answers:
    """A difference on ties is easier to hit than to solve for."""
    if inputs := variables(conditions):
        yield from witnesses(conditions, plain_samples(inputs, ties=True))


class _Batch:
    """Conditions as the premises that they share, and the goal that is left of each."""

    def __init__(self, conditions: Sequence[Term], seconds: float) -> None:
        self._deadline = time.monotonic() + seconds
        parts = {condition: conjuncts(condition) for condition in conditions if condition.value is None}
        counts = Counter(term for terms in parts.values() for term in terms)
        shared = [term for term, count in counts.items() if count == len(parts)]
        self._premises = [term for term in shared if len(walk([term])) <= _LARGEST_PREMISE]
        of_each_input = by_variable(self._premises)
        self.wires = Wires(of_each_input, self._deadline)
        unary = {premise for premises in of_each_input.values() for premise in premises}
        self._relations = [premise for premise in self._premises if premise not in unary]
        given = set(self._premises) if len(parts) > 1 else unary  # A lone condition shares even its goal.
        self._goals = {c: all_of(term for term in terms if term not in given) for c, terms in parts.items()}

    def merged_goals(self, equal: Equality) -> dict[Term, Term]:
        """The goals, once two variants of a network have grown together from the inputs on."""
        goals = list(self._goals.values())
        # Only whole wires: merging their parts would tangle the two variants.
        merged = merge(goals, self.wires.all_under(goals), plain_samples(variables(goals), ties=False), equal)
        return dict(zip(self._goals, merged, strict=True))

    def answers(self) -> Answers:
        goals = self._goals
        if any(_is_inequality(term) for goal in goals.values() for term in conjuncts(goal)):
            goals = self.merged_goals(self.wires.equal)
        thresholds, hard = Thresholds(self.wires), {}
        for condition, goal in goals.items():
            circuit = thresholds.circuit(goal)
            if circuit.somewhere is FALSE:
                yield condition, None
            elif circuit.depth:
                hard[condition] = circuit.somewhere
        if hard:
            given = all_of(thresholds.circuit(term).everywhere for term in self._relations)
            bits = solve(given & any_of(hard.values()), self._deadline - time.monotonic())
            if bits is None:
                yield from dict.fromkeys(hard).items()
            elif (witness := self._keys_that_reach(thresholds, bits)) is not None:
                # The circuit may leave things out, so only a run can tell.
                values = evaluate(walk(hard), witness)
                yield from ((condition, witness) for condition in hard if values[condition])

    def _keys_that_reach(self, thresholds: Thresholds, bits: Witness) -> Witness | None:
        """An input that meets the premises, and whose keys reach some threshold just where the bits say."""
        reaches = {key: bits[bit] for key, bit in thresholds.inputs.items() if bit in bits}
        wanted = [key.uge(auxiliary("threshold", key.width)).eq(truth) for key, truth in reaches.items()]
        return solve(all_of([*self._premises, *wanted]), min(self._deadline - time.monotonic(), _WITNESS_SECONDS))


def _is_inequality(term: Term) -> bool:
    return term.op is op.NOT and term.args[0].op is op.EQ


def _equality_without_ties(wires: Wires, keys: Sequence[Term]) -> Equality:
    """Given that the keys, each a formula of one input, all differ."""
    network = Network(wires, by_order=False)
    inputs = [network.trace(key) for key in keys]
    views = {(wire.width, key.view) for key in inputs for wire in variables(key.record)}

    @cache
    def are_different_inputs(*pair: Term) -> bool:
        return network.left_out([network.trace(key) for key in pair], inputs) is not None

    def equal(a: Term, b: Term) -> bool:
        for frontier in wires.frontiers([a, b]):
            same, known = Term.eq(*wires.shapes([a, b], frontier)), wires.known(frontier)
            if wires.follows(same, known):
                return True
            for width, view in views if len(frontier) <= _WIRES_OF_ONE_EXCHANGE else ():
                compared = [instance(view, [wire]) for wire in frontier if wire.width == width]
                for pair in combinations(compared, 2):
                    tie = Term.eq(*wires.shapes(pair, frontier))
                    if wires.follows(same | tie, known) and are_different_inputs(*pair):
                        return True
        return False

    return equal
