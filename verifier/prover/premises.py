"""The parts of a condition that speak of one variable alone, and the few bits to which they may confine it."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable

from verifier.prover.smt import solve
from verifier.terms import Term, all_of, walk
from verifier.terms import operators as op

_LARGEST_PREMISE = 64  # Nodes. A larger part is the claim itself.


def own_premises(condition: Term) -> dict[Term, Term]:
    """For each variable that has one, a small fact about it that the condition implies."""
    facts: dict[Term, list[Term]] = defaultdict(list)
    parts, seen = [condition], {condition}
    while parts:
        part = parts.pop()
        if part.op is op.AND:
            parts += [arg for arg in part.args if arg not in seen]
            seen.update(part.args)
        elif len(nodes := walk([part])) <= _LARGEST_PREMISE:
            inputs = [node for node in nodes if node.name]
            if len(inputs) == 1:
                facts[inputs[0]].append(part)
    return {variable: all_of(known) for variable, known in facts.items()}


def narrowed(variable: Term, premise: Term, seconds: float) -> Term:
    """A term that reads as few of the variable's bits as it can, and equals it wherever the premise holds."""

    def shortest(extend: Callable[[Term, int], Term]) -> tuple[int, Term]:
        def from_low(bits: int) -> Term:
            return extend(variable.bits(bits - 1, 0), variable.width)

        def suffice(bits: int) -> bool:
            return solve(premise & variable.ne(from_low(bits)), seconds) is None

        bits = 1 + bisect_left(range(1, variable.width), True, key=suffice)
        return bits, from_low(bits)

    return min(map(shortest, (Term.zext, Term.sext)), key=lambda found: found[0])[1]
