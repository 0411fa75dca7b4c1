"""Splits a problem into parts that share no variable, and finds those that differ only in their variables."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from verifier.spec.claims import Claim, Problem
from verifier.terms import Term, all_of, walk
from verifier.terms.groups import Groups
from verifier.terms.inlining import inline, likeness


@dataclass
class Component:
    """One such part. It stands for all of its instances: the same graph, node for node, on other variables."""

    claims: list[Claim]
    assumptions: list[Term]
    instances: list[list[Term]] = field(default_factory=list)
    # Shared by those, of any problem, whose claims and assumptions differ only in their variables.
    likeness: Hashable = field(default_factory=object)

    @property
    def variables(self) -> list[Term]:
        return self.instances[0]

    @cached_property
    def conditions(self) -> list[Term]:
        """What each claim says, with formulas written out."""
        return inline([claim.holds for claim in self.claims])

    @cached_property
    def premises(self) -> list[Term]:
        return inline(self.assumptions)

    def counter(self, position: int) -> Term:
        """True for the counterexamples of one claim."""
        return all_of(self.premises) & ~self.conditions[position]


class Goal(NamedTuple):
    """One claim of a component."""

    problem: Problem
    component: Component
    position: int

    @property
    def claim(self) -> Claim:
        return self.component.claims[self.position]

    @property
    def counter(self) -> Term:
        return self.component.counter(self.position)


def components(problem: Problem) -> list[Component]:
    unique: dict[Hashable, Claim] = {}
    for claim in problem.claims:
        unique.setdefault((claim.property, claim.part, claim.holds), claim)
    claims = unique.values()
    groups = Groups()
    anchor: dict[Term, Term] = {}  # Any one variable under each node.
    for term in walk([*(claim.holds for claim in claims), *problem.assumptions]):
        below = [term] if term.name else [anchor[arg] for arg in term.args if arg in anchor]
        if below:
            anchor[term] = below[0]
            if below.count(below[0]) < len(below):
                groups.join(below)

    parts: dict[Term, Component] = {}

    def part_of(term: Term) -> Component:
        return parts.setdefault(groups.leader(anchor.get(term, term)), Component([], []))

    for claim in claims:
        part_of(claim.holds).claims.append(claim)
    for assumption in problem.assumptions:
        part_of(assumption).assumptions.append(assumption)

    def kind(variable: Term) -> Hashable:
        place = problem.inputs.get(variable)
        return variable.origin, place and (place.name, place.position)

    distinct: dict[Hashable, Component] = {}
    for part in parts.values():
        key, variables = likeness([*(claim.holds for claim in part.claims), *part.assumptions], kind)
        part.likeness = key, len(part.claims)
        labels = tuple((claim.property, claim.part) for claim in part.claims)
        distinct.setdefault((labels, key), part).instances.append(variables)
    return list(distinct.values())
