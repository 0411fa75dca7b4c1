"""Tries the ways of proving a claim, cheapest first."""

import time
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from verifier.solve.algebra import merge_equal_polynomials
from verifier.solve.exact import apply_float_identities
from verifier.solve.exhaustion import BLOCK_BITS, bits_read, exhaust
from verifier.solve.guessing import guess
from verifier.solve.lemmas import never
from verifier.solve.merging import cut, functions, merge_equal_terms
from verifier.solve.ordering import solve_by_order
from verifier.solve.premises import narrowed, own_premises
from verifier.solve.selectors import Skeleton
from verifier.solve.smt import solve
from verifier.solve.solver import OUT_OF_TIME, UndecidedError
from verifier.terms import FALSE, Term, evaluate, outline, substitute, variables, walk
from verifier.terms import operators as op

_QUICK_SECONDS = 3
_SECONDS_BEFORE_EXHAUSTION = 5
_PROOFS_KEPT = 64
_MOST_NARROWED = 8  # Variables. More would leave each too few bits.


class Answer(NamedTuple):
    method: str
    witness: dict[Term, int] | None  # None proves that there is none.


_proofs: dict[Hashable, Answer] = {}  # The latest ones: chips and variants often share a kernel's whole graph.


def find_witness(condition: Term, seconds: float, *, exhaust_bits: int = BLOCK_BITS) -> Answer:
    """An input that makes the condition true, or the proof that none does. Raises UndecidedError.

    An exhaustion, which `exhaust_bits` allows, runs to its end whatever the time.
    """
    if condition.value is not None:
        return Answer("simplification", {} if condition.value else None)
    shape = outline([condition])[0], exhaust_bits
    answer = _proofs.get(shape) or _Search(condition, seconds).run(exhaust_bits)
    if answer.witness is None:
        _proofs[shape] = answer
        if len(_proofs) > _PROOFS_KEPT:
            del _proofs[next(iter(_proofs))]
    elif not _holds(condition, answer.witness):
        raise UndecidedError("the solver's counterexample did not replay")
    return answer


def _holds(condition: Term, witness: dict[Term, int]) -> bool:
    return bool(evaluate(walk([condition]), witness)[condition])


class _Search:
    def __init__(self, condition: Term, seconds: float) -> None:
        self._condition, self._deadline = condition, time.monotonic() + seconds
        self._rewrites: list[str] = []  # Those that changed the condition, though never its value.

    def run(self, exhaust_bits: int) -> Answer:
        if len(bits_read(self._condition)) <= BLOCK_BITS:
            return self._exhaust({})
        # On a large graph, even preparing a query takes seconds.
        if self._share(1) <= 0 and exhaust_bits == BLOCK_BITS:
            raise UndecidedError(OUT_OF_TIME)
        self._rewrite("float identities", apply_float_identities(self._condition))
        if any(term.op in (op.ADD, op.MUL) for term in walk([self._condition])):
            self._rewrite("polynomial identities", merge_equal_polynomials(self._condition))
        if self._condition is FALSE:
            return self._answer(None)
        ranges = self._ranges()
        bits = len(bits_read(substitute([self._condition], ranges)[0]))
        if bits > exhaust_bits:
            return self._solve()
        if bits > BLOCK_BITS:
            self._deadline = min(self._deadline, time.monotonic() + _SECONDS_BEFORE_EXHAUSTION)
            with suppress(UndecidedError):
                return self._solve()
        return self._exhaust(ranges)

    def _share(self, fraction: float) -> float:
        return fraction * (self._deadline - time.monotonic())

    def _rewrite(self, name: str, condition: Term) -> None:
        if condition is not self._condition:
            self._condition = condition
            self._rewrites.append(name)

    def _answer(self, witness: dict[Term, int] | None, *methods: str) -> Answer:
        return Answer(", ".join([*methods, *self._rewrites]), witness)

    def _ranges(self) -> dict[Term, Term]:
        """Narrower forms of the variables, where assumptions allow no other values."""
        if len(variables([self._condition])) <= _MOST_NARROWED:
            with suppress(UndecidedError):
                return {v: narrowed(v, fact, self._share(1 / 8)) for v, fact in own_premises(self._condition).items()}
        return {}

    def _exhaust(self, ranges: dict[Term, Term]) -> Answer:
        (condition,) = substitute([self._condition], ranges)
        witness = exhaust(condition)
        if witness is not None:
            values = evaluate(walk(ranges.values()), witness)
            witness |= {variable: values[term] for variable, term in ranges.items()}
        return self._answer(witness, f"exhaustion of all 2^{len(bits_read(condition))} inputs")

    def _solve(self) -> Answer:
        skeleton = Skeleton(self._condition)
        with suppress(UndecidedError):
            witness = solve_by_order(skeleton, self._share(1 / 2))
            if witness is None or _holds(self._condition, witness):
                return self._answer(witness, "z3, order abstraction")
        if len(variables([self._condition])) > _MOST_NARROWED and (witness := guess(skeleton)):
            return self._answer(witness, "z3 on single tests, then sampling")
        if (calls := functions(walk([self._condition]))) and never(cut(self._condition, calls), self._share(1 / 8)):
            return self._answer(None, "z3, opaque arithmetic")
        with suppress(UndecidedError):
            return self._answer(solve(self._condition, min(_QUICK_SECONDS, self._share(1 / 4))), "z3, bit-vectors")
        self._rewrite("equal terms merged", merge_equal_terms(self._condition, self._share(1 / 2)))
        if functions(walk([self._condition])):
            with suppress(UndecidedError):
                witness = solve(self._condition, self._share(1 / 4), opaque_functions=True)
                if witness is None or _holds(self._condition, witness):
                    return self._answer(witness, "z3, opaque arithmetic")
        return self._answer(solve(self._condition, self._share(1)), "z3, bit-vectors")
