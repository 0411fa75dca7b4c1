"""The ways of settling a condition, in the order in which they are tried."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from verifier.solve import networks
from verifier.solve.abstraction import Abstraction
from verifier.solve.exhaustion import BLOCK_BITS, bits_read, exhaust
from verifier.solve.floats import apply_float_identities
from verifier.solve.merging import merge_equal_terms
from verifier.solve.ordering import solve_by_order
from verifier.solve.polynomials import merge_equal_polynomials
from verifier.solve.premises import narrowed, own_premises
from verifier.solve.rare_values import try_rare_values
from verifier.solve.smt import Witness, solve
from verifier.terms import FALSE, Function, Term, evaluate, substitute, walk
from verifier.terms import operators as op

_SHARE_OF_A_LEMMA = 1 / 8
_FEW_VARIABLES = 8  # With more, each would have too few bits for an exhaustion.

# An input that may make the condition true, or a condition that is true for just the same inputs. FALSE is a proof.
Outcome = Witness | Term


@dataclass
class Query:
    """Whether some input makes a condition true. Holds what several methods need to know of it."""

    condition: Term
    deadline: float
    exhaust_bits: int = BLOCK_BITS  # The most input bits that an exhaustion may take.

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    @cached_property
    def nodes(self) -> list[Term]:
        return walk([self.condition])

    @cached_property
    def has_functions(self) -> bool:
        return any(isinstance(term.op, Function) for term in self.nodes)

    @cached_property
    def has_few_variables(self) -> bool:
        return sum(bool(term.name) for term in self.nodes) <= _FEW_VARIABLES

    @cached_property
    def abstraction(self) -> Abstraction:
        return Abstraction(self.condition)

    @cached_property
    def narrow_forms(self) -> dict[Term, Term]:
        """Terms of fewer bits for the variables, where the assumptions allow no other values."""
        if not self.has_few_variables or len(bits_read(self.condition)) <= BLOCK_BITS:
            return {}
        premises = own_premises(self.condition)
        return {v: narrowed(v, premise, _SHARE_OF_A_LEMMA * self.seconds_left) for v, premise in premises.items()}

    @cached_property
    def narrow_condition(self) -> Term:
        return substitute([self.condition], self.narrow_forms)[0] if self.narrow_forms else self.condition

    @cached_property
    def input_bits(self) -> int:
        return len(bits_read(self.narrow_condition))


class Method(NamedTuple):
    name: str  # As reports give it. It may quote the `query`.
    attempt: Callable[[Query, float], Outcome]  # Gets the seconds that it may take. May raise UndecidedError.
    suits: Callable[[Query], bool] = lambda _: True
    share: float | None = 1  # Of the time that is left. With None, it runs to its end whatever the time.
    most_seconds: float = math.inf


class JointMethod(NamedTuple):
    """Takes all the conditions of one property at once, since they share nearly all of their proof."""

    name: str
    attempt: Callable[[Sequence[Term], float], dict[Term, Witness | None]]  # Leaves out those that it cannot settle.
    suits: Callable[[Sequence[Term]], bool]
    share: float


def _outcome(witness: Witness | None) -> Outcome:
    return FALSE if witness is None else witness


def _exhaustion(query: Query, _: float) -> Outcome:
    if (witness := exhaust(query.narrow_condition)) is None:
        return FALSE
    values = evaluate(walk(query.narrow_forms.values()), witness)
    return witness | {variable: values[form] for variable, form in query.narrow_forms.items()}


def _float_identities(query: Query, _: float) -> Outcome:
    return apply_float_identities(query.condition)


def _polynomial_identities(query: Query, _: float) -> Outcome:
    return merge_equal_polynomials(query.condition)


def _order_abstraction(query: Query, seconds: float) -> Outcome:
    return _outcome(solve_by_order(query.abstraction, seconds))


def _rare_values(query: Query, _: float) -> Outcome:
    return try_rare_values(query.abstraction) or query.condition


def _opaque_arithmetic(query: Query, seconds: float) -> Outcome:
    return _outcome(solve(query.condition, seconds, opaque_functions=True))


def _merging(query: Query, seconds: float) -> Outcome:
    return merge_equal_terms(query.condition, seconds)


def _bit_vectors(query: Query, seconds: float) -> Outcome:
    return _outcome(solve(query.condition, seconds))


def _has_sums_or_products(query: Query) -> bool:
    return any(term.op in (op.ADD, op.MUL) for term in query.nodes)


_EXHAUSTION = "exhaustion of all 2^{query.input_bits} inputs"
BY_ORDER = Method("z3, order abstraction", _order_abstraction, share=1 / 2)

METHODS = (
    JointMethod("z3 lemmas on exchanges", networks.decide, networks.is_network, share=1 / 2),
    Method(_EXHAUSTION, _exhaustion, lambda query: query.input_bits <= BLOCK_BITS, share=None),
    Method("float identities", _float_identities, lambda query: query.has_functions),
    Method("polynomial identities", _polynomial_identities, _has_sums_or_products),
    BY_ORDER,
    Method("z3 on single tests, then sampling", _rare_values, lambda query: not query.has_few_variables),
    Method("z3, opaque arithmetic", _opaque_arithmetic, lambda query: query.has_functions, share=1 / 8),
    Method("z3, bit-vectors", _bit_vectors, share=1 / 4, most_seconds=3),
    # Merging takes many queries, so it waits for the quick tries above. It then gives the last two another chance.
    Method("equal terms merged", _merging, share=1 / 2),
    Method("z3, opaque arithmetic", _opaque_arithmetic, lambda query: query.has_functions, share=1 / 4),
    Method("z3, bit-vectors", _bit_vectors),
    Method(_EXHAUSTION, _exhaustion, lambda query: query.input_bits <= query.exhaust_bits, share=None),
)
