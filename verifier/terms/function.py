"""Large formulas, such as a multiply-add, as single nodes."""

from collections.abc import Callable, Sequence
from functools import cached_property

from verifier.terms import simplify
from verifier.terms.evaluate import Evaluator, Picker, picker
from verifier.terms.graph import rewrite, substitute, walk
from verifier.terms.operators import Batch, Shape, ones
from verifier.terms.term import Term, var


class Function:
    """An operator defined by a formula. Graphs stay small, and a proof can first leave the formula out."""

    wraps = False

    def __init__(self, formula: Callable[..., Term], *widths: int) -> None:
        self._formula = formula
        self._widths = widths
        self.__module__ = formula.__module__

    def __reduce__(self) -> str:
        """Another process finds its own, under the name of the formula that it decorates."""
        return self._formula.__qualname__

    @cached_property
    def name(self) -> str:
        return self._formula.__name__

    @cached_property
    def definition(self) -> tuple[list[Term], Term]:
        """Its parameters, and its result as a term of them."""
        parameters = [var(f"{self.name} operand {position}", width) for position, width in enumerate(self._widths)]
        return parameters, self._formula(*parameters)

    @cached_property
    def size(self) -> int:
        return size([self.definition[1]])

    def __call__(self, *operands: Term | int) -> Term:
        parameters, body = self.definition
        args = tuple([parameter.like(operand) for parameter, operand in zip(parameters, operands, strict=True)])
        return simplify.apply(self, args, body.width)

    def expand(self, args: tuple[Term, ...]) -> Term:
        parameters, body = self.definition
        return substitute(expand_functions([body]), dict(zip(parameters, args, strict=True)))[0]

    def integer(self, _: Shape, *values: int) -> int:
        constants, steps, result = self._program
        slots = [*values, *constants]
        for operator, shape, operands, mask in steps:
            slots.append(operator(shape, *operands(slots)) & mask)
        return slots[result]

    def batch(self, _: Shape) -> Callable[..., Batch]:
        return lambda *operands: self._evaluator(operands)[0]

    @cached_property
    def _program(self) -> tuple[list[int], list[tuple[Callable[..., int], Shape, Picker, int]], int]:
        """The formula as steps on numbered slots, since constant folding runs it once for every lane."""
        parameters, body = self.definition
        order = walk([body], set(parameters))
        constants, nodes = [term for term in order if not term.op], [term for term in order if term.op]
        slots = {term: slot for slot, term in enumerate([*parameters, *constants, *nodes])}
        steps = [(t.op.integer, t.shape, picker([slots[arg] for arg in t.args]), ones(t.width)) for t in nodes if t.op]
        return [term.value or 0 for term in constants], steps, slots[body]

    @cached_property
    def _evaluator(self) -> Evaluator:
        parameters, body = self.definition
        return Evaluator(parameters, [body])


def function(*widths: int) -> Callable[[Callable[..., Term]], Function]:
    """Decorates a formula over terms of these widths."""
    return lambda formula: Function(formula, *widths)


def size(roots: Sequence[Term]) -> int:
    """The nodes that there would be with every function written out."""
    return sum(term.op.size if isinstance(term.op, Function) else 1 for term in walk(roots))


def expand_functions(roots: list[Term]) -> list[Term]:
    """The roots with every function replaced by its formula."""
    return rewrite(roots, lambda _, term: term.op.expand(term.args) if isinstance(term.op, Function) else term)
