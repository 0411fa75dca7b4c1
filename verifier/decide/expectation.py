"""For a claim that is only a condition: a result that would have met it."""

from contextlib import suppress

from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.spec.claims import Claim
from verifier.terms import Origin, Term, substitute, var, variables
from verifier.terms.inlining import inline

_SECONDS = 2


def acceptable_result(claim: Claim, inputs: dict[Term, int]) -> tuple[int, bool] | None:
    """Its bits on these inputs, and whether no others would do."""
    if claim.actual is None:
        return None
    result = var("result", claim.actual.width, Origin.AUXILIARY)
    (holds,) = inline(substitute([claim.holds], {claim.actual: result}))
    (holds,) = substitute([holds], {v: v.like(inputs.get(v, 0)) for v in variables([holds]) if v is not result})
    with suppress(UndecidedError):
        if found := solve(holds, _SECONDS):
            return found[result], solve(holds & result.ne(found[result]), _SECONDS) is None
    return None
