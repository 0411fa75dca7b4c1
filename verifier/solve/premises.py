"""The parts of a condition that speak of one variable alone, and the few bits to which they may confine it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable

from verifier.solve.smt import solve
from verifier.terms import TRUE, Term, all_of, walk
from verifier.terms import operators as op

_LARGEST_PREMISE = 64  # Nodes. With more, a lemma about it would cost what the claim does.


def conjuncts(condition: Term) -> list[Term]:
    """Conditions that all hold just when this one does."""
    found, stack = {}, [condition]
    while stack:
        term = stack.pop()
        if term not in found:
            found[term] = _halves(term)
            stack += reversed(found[term])
    return [term for term, parts in found.items() if not parts and term is not TRUE]


def _halves(term: Term) -> list[Term]:
    if term.op is op.NOT and term.args[0].op is op.OR:
        return [~arg for arg in term.args[0].args]
    return list(term.args) if term.op is op.AND else []


def own_premises(condition: Term) -> dict[Term, Term]:
    """For each variable that has one, a small fact about it that the condition implies."""
    parts: dict[Term, list[Term]] = {}
    waiting = [condition]
    while waiting:
        part = waiting.pop()
        if part not in parts:
            parts[part] = [] if part.op is op.AND else walk([part])
            waiting += part.args if part.op is op.AND else ()
    facts: dict[Term, list[Term]] = defaultdict(list)
    for part in sorted(parts, key=lambda part: len(parts[part]))[:-1]:  # The largest is the claim itself.
        inputs = [node for node in parts[part] if node.name]
        if len(inputs) == 1 and len(parts[part]) <= _LARGEST_PREMISE:
            facts[inputs[0]].append(part)
    return {variable: all_of(known) for variable, known in facts.items()}


def narrowed(variable: Term, premise: Term, seconds: float) -> Term:
    """A term that reads as few of the variable's bits as it can, and equals it wherever the premise holds."""

    def shortest(extend: Callable[[Term, int], Term]) -> tuple[int, Term]:
        def from_low(bits: int) -> Term:
            return extend(variable.bits(bits - 1, 0), variable.width)

        def suffice(bits: int) -> bool:
            return solve(premise & variable.ne(from_low(bits)), seconds) is None

        bits = variable.width
        if bits > 1 and suffice(bits - 1):
            bits = 1 + bisect_left(range(1, bits - 1), True, key=suffice)
        return bits, from_low(bits)

    return min(map(shortest, (Term.zext, Term.sext)), key=lambda found: found[0])[1]
