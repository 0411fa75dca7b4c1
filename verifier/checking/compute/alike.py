"""Thins out claims that differ only in the elements that they read, so that the cost of a decision stays flat."""

from collections.abc import Collection, Hashable
from dataclasses import replace

from verifier.base.grouping import grouped
from verifier.spec.claims import Claim, Problem
from verifier.terms import Term, outline, variables


def one_of_each(problem: Problem, saved: Collection[str]) -> Problem:
    """What holds of one such claim holds of all. Those whose inputs are all among the `saved` ones stay too."""
    own = grouped(problem.assumptions, lambda assumption: tuple(variables([assumption])))
    if any(len(read) > 1 for read in own):  # The inputs are then not interchangeable.
        return problem
    numbers: dict[Hashable, int] = {}
    narrowing = {read: numbers.setdefault(outline(each)[0], len(numbers)) for read, each in own.items()}

    def kind(variable: Term) -> Hashable:
        place = problem.inputs.get(variable)
        return variable.origin, place and place.format, narrowing.get((variable,))

    claims: list[Claim] = []
    needed: set[tuple[Term, ...]] = {()}
    seen: set[Hashable] = set()
    for claim in problem.claims:
        shape, read = outline([claim.holds], kind)
        key = claim.property, claim.part, shape
        if key not in seen or not read or (saved and all(variable.name in saved for variable in read)):
            seen.add(key)
            claims.append(claim)
            needed.update((variable,) for variable in read)
    # One assumption of each kind stays in any case, since one that nothing meets must be noticed.
    needed.update({number: read for read, number in narrowing.items()}.values())
    return replace(problem, claims=claims, assumptions=[each for read in own if read in needed for each in own[read]])
