"""Results of which nothing is known, except that the same operands always give the same one."""

from hashlib import blake2b
from weakref import WeakKeyDictionary

from verifier.machine.operation import Operation
from verifier.machine.state import State
from verifier.terms import TRUE, Term, ite, var, walk

_digests: WeakKeyDictionary[State, dict[Term, str]] = WeakKeyDictionary()


def _digest(*parts: object) -> str:
    return blake2b(repr(parts).encode(), digest_size=10).hexdigest()


def only_if(op: Operation, defined: Term, value: Term, kind: str, *operands: Term) -> Term:
    """The value where it is defined, and elsewhere a variable that is named after the operands' structure.

    So two kernels share the variable just when they ask the same thing, and a saved counterexample finds it again.
    """
    if defined is TRUE:
        return value
    known = _digests.setdefault(op.state, {})
    for term in walk(operands, known):
        known[term] = _digest(term, term.width, term.low, [known[arg] for arg in term.args])
    name = f"unspecified {kind} {_digest([known[operand] for operand in operands])}"
    return ite(defined, value, var(name, value.width))
