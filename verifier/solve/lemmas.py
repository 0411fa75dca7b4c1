"""Small questions to z3, about formulas of a few operands."""

from collections.abc import Sequence
from contextlib import suppress

from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.terms import Origin, Term, substitute, var

LEMMA_SECONDS = 5


def auxiliary(name: str, width: int) -> Term:
    """A variable of the prover's own. Its origin keeps it apart from every variable of a claim, whatever the name."""
    return var(name, width, Origin.AUXILIARY)


def operand(position: int, width: int) -> Term:
    """Stands for one of the values in a formula."""
    return auxiliary(f"operand {position}", width)


def parameters(values: Sequence[Term]) -> tuple[Term, ...]:
    return tuple([operand(position, value.width) for position, value in enumerate(values)])


def instance(formula: Term, values: Sequence[Term]) -> Term:
    """A formula over `operand` 0, 1 and so on, applied to these."""
    return substitute([formula], dict(zip(parameters(values), values, strict=True)))[0]


def never(condition: Term, seconds: float = LEMMA_SECONDS) -> bool:
    """Whether z3 shows, in time, that no input makes the condition true."""
    with suppress(UndecidedError):
        return solve(condition, seconds) is None
    return False


def always(condition: Term) -> bool:
    return never(~condition)


def example(condition: Term, width: int) -> int | None:
    """A value of `operand` 0 that makes the condition true, if z3 finds one in time."""
    with suppress(UndecidedError):
        if (found := solve(condition, LEMMA_SECONDS)) is not None:
            return found.get(operand(0, width), 0)
    return None
