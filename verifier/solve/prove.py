"""Tries the proof methods in turn, until one settles the condition."""

import time
from collections.abc import Collection, Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from verifier.solve.exhaustion import BLOCK_BITS
from verifier.solve.methods import BY_ORDER, METHODS, JointMethod, Method, Query
from verifier.solve.smt import Witness
from verifier.solve.solver import OUT_OF_TIME, UndecidedError
from verifier.terms import FALSE, Term, any_of, evaluate, outline

_SECONDS_BEFORE_EXHAUSTION = 5  # For all other methods, where a long exhaustion is sure to give an answer.
_PROOFS_KEPT = 64


class Answer(NamedTuple):
    method: str
    witness: Witness | None  # None proves that there is none.


_proofs: dict[Hashable, Answer] = {}  # The latest ones: chips and variants often share a kernel's whole graph.


def joint_methods(properties: Collection[Sequence[Term]]) -> list[JointMethod]:
    """Those to try first on some properties of one kernel, each given as its conditions."""
    return [method for method in METHODS if isinstance(method, JointMethod) and any(map(method.suits, properties))]


def find_witness(condition: Term, seconds: float, *, exhaust_bits: int = BLOCK_BITS) -> Answer:
    """An input that makes the condition true, or the proof that none does. Raises UndecidedError.

    An exhaustion, which `exhaust_bits` allows, runs to its end whatever the time.
    """
    if condition.value is not None:
        return Answer("simplification", {} if condition.value else None)
    shape = outline([condition])[0], exhaust_bits
    answer = _proofs.get(shape) or _search(Query(condition, time.monotonic() + seconds, exhaust_bits))
    if answer.witness is None:
        _proofs[shape] = answer
        if len(_proofs) > _PROOFS_KEPT:
            del _proofs[next(iter(_proofs))]
    return answer


def exclude_together(conditions: Sequence[Term], seconds: float) -> Answer | None:
    """A proof that none of them can be true. Claims on one network share most of their order abstraction."""
    query = Query(any_of(conditions), time.monotonic() + seconds)
    if query.has_few_variables or query.has_functions:
        return None
    try:
        return Answer(BY_ORDER.name, None) if BY_ORDER.attempt(query, seconds) is FALSE else None
    except UndecidedError:
        return None


def _search(asked: Query) -> Answer:
    if asked.input_bits <= asked.exhaust_bits:
        asked.deadline = min(asked.deadline, time.monotonic() + _SECONDS_BEFORE_EXHAUSTION)
    query, rewrites, reason = asked, list[str](), OUT_OF_TIME
    for method in METHODS:
        if isinstance(method, JointMethod) or not method.suits(query):
            continue
        try:
            outcome = method.attempt(query, _allowance(method, query.seconds_left))
        except UndecidedError as error:
            reason = str(error)
            continue
        names = ", ".join([method.name.format(query=query), *rewrites])
        if outcome is FALSE:
            return Answer(names, None)
        if isinstance(outcome, dict):
            # A method may leave things out, so only a run can tell.
            if evaluate(asked.nodes, outcome)[asked.condition]:
                return Answer(names, outcome)
            reason = "the solver's counterexample did not replay"
        elif outcome is not query.condition:
            query = replace(query, condition=outcome)
            rewrites.append(method.name)
    raise UndecidedError(reason)


def _allowance(method: Method, left: float) -> float:
    if method.share is None:
        return method.most_seconds
    if left <= 0:  # On a large graph, even preparing a query takes seconds.
        raise UndecidedError(OUT_OF_TIME)
    return min(method.share * left, method.most_seconds)
