"""Results of which nothing is known, except that the same operands always give the same one."""

from verifier.machine.operation import Operation
from verifier.terms import TRUE, Origin, Term, ite, var


def only_if(op: Operation, defined: Term, value: Term, kind: str, *operands: Term) -> Term:
    """The value where it is defined, and elsewhere a variable that is named after the operands' structure.

    So two kernels share the variable just when they ask the same thing, and a saved counterexample finds it again.
    """
    if defined is TRUE:
        return value
    return ite(defined, value, var(f"unspecified {kind} {op.digest(operands)}", value.width, Origin.UNSPECIFIED))
