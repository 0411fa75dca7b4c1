"""The parts of a condition that speak of one variable alone, and the few bits to which they may confine it."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

from verifier.base.grouping import grouped
from verifier.solve.lemmas import never
from verifier.terms import TRUE, Term, all_of, variables, walk
from verifier.terms import operators as op

_LARGEST_PREMISE = 64  # Nodes. With more, a lemma about it would cost what the claim does.


def conjuncts(condition: Term, *, de_morgan: bool = True) -> list[Term]:
    """Conditions that all hold just when this one does. With `de_morgan`, "neither a nor b" counts as two."""

    def halves(term: Term) -> list[Term]:
        if de_morgan and term.op is op.NOT and term.args[0].op is op.OR:
            return [~arg for arg in term.args[0].args]
        return list(term.args) if term.op is op.AND else []

    found, stack = {}, [condition]
    while stack:
        term = stack.pop()
        if term not in found:
            found[term] = halves(term)
            stack += reversed(found[term])
    return [term for term, parts in found.items() if not parts and term is not TRUE]


def by_variable(premises: Iterable[Term]) -> dict[Term, list[Term]]:
    """For each variable, those of the premises that speak of it alone."""
    read = {premise: variables([premise]) for premise in premises}
    return grouped([premise for premise in read if len(read[premise]) == 1], lambda premise: read[premise][0])


def own_premises(condition: Term) -> dict[Term, Term]:
    """For each variable that has one, a small fact about it that the condition implies."""
    sizes = {part: len(walk([part])) for part in conjuncts(condition, de_morgan=False)}
    premises = sorted(sizes, key=sizes.__getitem__)[:-1]  # The largest part is the claim itself.
    small = by_variable(premise for premise in premises if sizes[premise] <= _LARGEST_PREMISE)
    return {variable: all_of(facts) for variable, facts in small.items()}


def narrowed(variable: Term, premise: Term, seconds: float) -> Term:
    """A term that reads as few of the variable's bits as it can, and equals it wherever the premise holds."""

    def shortest(extend: Callable[[Term, int], Term]) -> tuple[int, Term]:
        def from_low(bits: int) -> Term:
            return extend(variable.bits(bits - 1, 0), variable.width)

        def suffice(bits: int) -> bool:
            return never(premise & variable.ne(from_low(bits)), seconds)

        bits = variable.width
        if bits > 1 and suffice(bits - 1):  # Most premises save no bit, which one query shows.
            bits = 1 + bisect_left(range(1, bits - 1), True, key=suffice)
        return bits, from_low(bits)

    return min(map(shortest, (Term.zext, Term.sext)), key=lambda found: found[0])[1]
