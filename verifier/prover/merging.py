"""Merges terms that are equal, from the inputs up, so that two long computations are compared a step at a time.

Random inputs only suggest the pairs. Each is proved by z3 before it is merged.
"""

import time
from collections.abc import Collection, Hashable
from contextlib import suppress

import numpy as np

from verifier.formats import FORMATS
from verifier.fuzzer.strategies import edge_values
from verifier.prover.premises import own_premises
from verifier.prover.smt import solve
from verifier.prover.solver import UndecidedError
from verifier.terms import TRUE, Evaluator, Function, Term, all_of, substitute, var, variables, walk
from verifier.terms.operators import Batch, dtype, ones
from verifier.terms.term import rebuild

_SAMPLES = 2048
_SHARE_OF_ONE_PAIR = 1 / 4


def cut(root: Term, at: Collection[Term]) -> Term:
    """The root with fresh variables in place of some terms. If it can never be true, nor can the root."""
    return substitute([root], {term: var(f"hidden {number}", term.width) for number, term in enumerate(at)})[0]


def functions(terms: Collection[Term]) -> list[Term]:
    return [term for term in terms if isinstance(term.op, Function)]


def merge_equal_terms(condition: Term, seconds: float) -> Term:
    """A condition that is true for just the same inputs."""
    deadline, order, premises = time.monotonic() + seconds, walk([condition]), own_premises(condition)
    inputs, random = variables([condition]), np.random.default_rng(0)
    values = Evaluator(inputs, order)([_samples(variable, premises.get(variable, TRUE), random) for variable in inputs])
    new: dict[Term, Term] = {}
    first: dict[Hashable, Term] = {}
    for term, batch in zip(order, values, strict=True):
        new[term] = rebuilt = rebuild(term, tuple([new[arg] for arg in term.args]))
        left = deadline - time.monotonic()
        if term.width > 1 and batch.ndim and left > 0:
            twin = first.setdefault((term.width, hash(batch.tobytes())), rebuilt)
            if twin is not rebuilt and _equal(twin, rebuilt, premises, left * _SHARE_OF_ONE_PAIR):
                new[term] = twin
    # The merges hold only under the premises, and may have rewritten the condition's own copy of them.
    return condition if new[condition] is condition else all_of(premises.values()) & new[condition]


def _samples(variable: Term, premise: Term, random: np.random.Generator) -> Batch:
    edges = [edge for format in FORMATS.values() if format.width == variable.width for edge in edge_values(format)]
    values = random.integers(0, ones(variable.width), _SAMPLES, np.uint64, endpoint=True).astype(dtype(variable.width))
    values[: _SAMPLES // 2] = random.choice(edges or [0], _SAMPLES // 2)
    allowed = values[np.broadcast_to(Evaluator([variable], [premise])([values])[0], _SAMPLES)]
    return random.choice(allowed if len(allowed) else values, _SAMPLES)


def _equal(a: Term, b: Term, premises: dict[Term, Term], seconds: float) -> bool:
    """Leaves out first all that the two have in common, then only the large formulas among it."""
    under_a = set(walk([a]))
    shared = [term for term in walk([b]) if term.op and term in under_a]
    for differ in dict.fromkeys(cut(a.ne(b), hidden) for hidden in (shared, functions(shared))):
        with suppress(UndecidedError):
            if solve(all_of(premises.get(v, TRUE) for v in variables([differ])) & differ, seconds / 2) is None:
                return True
    return False
