"""Follows one element of a concrete run back through the instructions that moved it."""

from collections.abc import Sequence

from verifier.base.program import Word
from verifier.base.results import Move
from verifier.machine.dst import cell_name
from verifier.machine.records import Step
from verifier.terms import Term, walk
from verifier.terms import operators as op

_MOST_MOVES = 200


class Provenance:
    def __init__(self, steps: Sequence[Step], values: dict[Term, int]) -> None:
        """`values` gives each node that the failed claim depends on its value, operands first."""
        self._steps, self._values = steps, values
        self._origins: dict[Term, Term | None] = {}
        for term in values:
            self._origins[term] = self._origin(term)

    def _arms(self, choice: Term) -> tuple[Term, Term]:
        """The one that was taken, then the other."""
        condition, then, otherwise = choice.args
        return (then, otherwise) if self._values[condition] else (otherwise, then)

    def _origin(self, term: Term) -> Term | None:
        """The one input that a term carries, perhaps changed in form. None for a constant or a mixture."""
        if term.op is None:
            return term if term.name else None
        if term.op is op.ITE:
            taken, other = self._arms(term)
            return self._origins[taken] if taken.value is None else self._origins[other]
        found = {self._origins[arg] for arg in term.args if arg.value is None}
        return found.pop() if len(found) == 1 else None

    def _carriers(self, term: Term) -> set[Term]:
        """The nodes through which a term got its value."""
        found, stack = set(), [term]
        while stack:
            if (term := stack.pop()) not in found:
                found.add(term)
                stack += self._arms(term)[:1] if term.op is op.ITE else term.args
        return found

    def blame(self, actual: Term, expected: Term | None, cell: tuple[int, int]) -> tuple[Word | None, list[Move]]:
        """The word at which the right element lost, or else the last store to the cell; and the wrong one's path."""
        wrong, right = self._origins[actual], None if expected is None else self._origins[expected]
        on_the_way = set(walk([actual]))
        defeats = [
            term
            for term in self._values
            if term.op is op.ITE and term in on_the_way and right is not None
            if self._origins[self._arms(term)[1]] is right and self._origins[term] is not right
        ]
        carriers = self._carriers(actual)
        defeat = next((term for term in reversed(defeats) if term in carriers), defeats[-1] if defeats else None)
        blamed = self._maker(defeat) if defeat is not None else self._rejecter(carriers, expected)
        last_store = next((step for step in reversed(self._steps) if cell in step.cells), None)
        moves = []
        for step in self._steps:
            targets = [name for name, term in _written(step) if wrong is not None and self._carries(term, wrong)]
            if targets or step is blamed or step is last_store:
                target = targets[0] if targets else cell_name(*cell) if step is last_store else ""
                moves.append(Move(step.text, target, step.word.location, step is blamed))
        step_at_fault = blamed or last_store or (self._steps[-1] if self._steps else None)
        return step_at_fault.word if step_at_fault else None, moves[-_MOST_MOVES:]

    def _rejecter(self, carriers: set[Term], expected: Term | None) -> Step | None:
        """The last instruction whose other choice had the right value, perhaps a constant. A store only flushes."""
        if expected is None:
            return None
        right = self._as_register(expected)
        choices = [term for term in self._values if term.op is op.ITE and term in carriers and term.width > 1]
        lost = [c for c in choices if self._as_register(self._arms(c)[1]) == right != self._as_register(c)]
        return next((step for step in map(self._maker, reversed(lost)) if step and not step.cells), None)

    def _as_register(self, term: Term) -> int:
        """A narrow float lies in the highest bits."""
        return self._values[term] << op.MAX_WIDTH - term.width

    def _carries(self, term: Term, origin: Term) -> bool:
        # A register often wraps the claim's node in constant bits that the claim has no use for.
        parts = term.args if term.op is op.CONCAT and term not in self._origins else (term,)
        return any(self._origins.get(part) is origin for part in parts)

    def _maker(self, node: Term) -> Step | None:
        """The first step whose results contain the node."""
        seen: set[Term] = set()
        for step in self._steps:
            seen.update(walk([term for _, term in _written(step)], seen))
            if node in seen:
                return step
        return None


def _written(step: Step) -> list[tuple[str, Term]]:
    lanes = [(f"{name}[{lane}]", term) for name, terms in step.writes.items() for lane, term in enumerate(terms)]
    cells = [(cell_name(*cell), term) for cell, term in step.cells.items()]
    return [(name, term) for name, term in lanes if term.width > 1] + cells
