"""Nodes that stand for a whole graph, so that only one of many alike copies need ever be built."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property

from verifier.terms import simplify
from verifier.terms.digest import digest, outline
from verifier.terms.function import Function
from verifier.terms.graph import keep_substituting, rewrite
from verifier.terms.term import Term, memo


class InlineFunction(Function):
    """Unlike a plain function, it is always written out before a claim is fuzzed or proved.

    Two that have the same definition are the same operator, so a call that is repeated asks the very same question.
    """

    def __init__(self, parameters: list[Term], body: Term) -> None:
        """The body has no other variables, and no inline function."""
        self.definition = parameters, body

    @cached_property
    def name(self) -> str:
        """A digest tells operators apart by their names."""
        return f"inline {digest([*self.definition[0], self.definition[1]], {})}"

    def __hash__(self) -> int:
        return hash(self.definition[1])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InlineFunction) and type(self) is type(other) and self.definition == other.definition

    def of(self, operands: Sequence[Term]) -> Term:
        return simplify.apply(self, tuple(operands), self.definition[1].width)


class ColumnFunction(InlineFunction):
    """What a kernel computes in one column of lanes."""


class Inliner:
    """Writes out the inline functions of one kind. Bodies overlap, so those with the same operands share the work."""

    def __init__(self, kind: type[InlineFunction] = InlineFunction) -> None:
        self._kind = kind
        self._substitutions: dict[tuple[Term, Term], list[dict[Term, Term]]] = {}  # By each parameter and its value.

    def __call__(self, roots: Sequence[Term]) -> list[Term]:
        return rewrite(roots, self._written_out)

    def _written_out(self, _: Term, term: Term) -> Term:
        if not isinstance(term.op, self._kind):
            return term
        parameters, body = term.op.definition
        pairs = list(zip(parameters, term.args, strict=True))
        candidates = (each for pair in pairs for each in self._substitutions.get(pair, ()))
        shared = next((each for each in candidates if all(each.get(p, value) is value for p, value in pairs)), {})
        for parameter, value in pairs:
            if parameter not in shared:
                shared[parameter] = value
                self._substitutions.setdefault((parameter, value), []).append(shared)
        return keep_substituting([body], shared)[0]


def inline(roots: Sequence[Term]) -> list[Term]:
    return Inliner()(roots)


_written_out: dict[Hashable, tuple[object, list[int]]] = memo()  # By the outline of the graph as it is.
_likenesses: dict[Hashable, object] = memo()


def likeness(roots: Sequence[Term], kind: Callable[[Term], Hashable] = lambda _: None) -> tuple[object, list[Term]]:
    """As `outline` with the column functions written out, but the key is quick to hash."""
    folded, variables = outline(roots, kind)
    if (known := _written_out.get(folded)) is None:
        key, read = outline(Inliner(ColumnFunction)(roots), kind)
        position = {variable: number for number, variable in enumerate(variables)}
        known = _written_out[folded] = _likenesses.setdefault(key, object()), [position[v] for v in read]
    return known[0], [variables[position] for position in known[1]]
