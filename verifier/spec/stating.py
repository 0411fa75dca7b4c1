"""What a spec can state of a kernel of either kind."""

from verifier.spec.claims import Claim, Problem
from verifier.spec.grid import as_condition, as_name
from verifier.terms import Term


class Stating:
    problem: Problem
    notes: list[str]

    def claim(self, property: str, holds: Term, message: str) -> None:
        """Claims a condition for which no one element answers. If it does not hold, the report shows the message."""
        self.problem.claims.append(Claim(as_name(property), as_condition(holds), message=str(message)))

    def assume(self, condition: Term, text: str) -> None:
        """Narrows the inputs for every property. Each verdict lists the text."""
        self.problem.assumptions.append(as_condition(condition))
        if text not in self.notes:
            self.notes.append(text)
