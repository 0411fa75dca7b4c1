"""A graph as plain data, which can be sent to another process."""

from collections.abc import Sequence
from typing import NamedTuple

from verifier.terms.function import Function
from verifier.terms.graph import walk
from verifier.terms.operators import Operator
from verifier.terms.term import Term, const, node


class _Node(NamedTuple):
    operator: Operator | Function | None
    operands: tuple[int, ...]  # Positions among the inputs and then the nodes.
    width: int
    low: int
    value: int


class PackedGraph(NamedTuple):
    """Equal for graphs that differ only in their inputs."""

    nodes: tuple[_Node, ...]
    outputs: tuple[int, ...]

    @classmethod
    def of(cls, inputs: Sequence[Term], outputs: Sequence[Term]) -> "PackedGraph":
        """The outputs have no other variables, and no inline function."""
        order = walk(outputs, set(inputs))
        assert not any(term.name for term in order)
        position = {term: number for number, term in enumerate([*inputs, *order])}
        nodes = [_Node(t.op, tuple([position[arg] for arg in t.args]), t.width, t.low, t.value or 0) for t in order]
        return cls(tuple(nodes), tuple([position[term] for term in outputs]))

    def on(self, inputs: Sequence[Term]) -> list[Term]:
        terms = list(inputs)
        for operator, operands, width, low, value in self.nodes:
            args = tuple([terms[operand] for operand in operands])
            terms.append(const(value, width) if operator is None else node(operator, args, width, low))
        return [terms[output] for output in self.outputs]
