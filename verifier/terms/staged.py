"""Compiles a graph that calls numpy's functions: the code stops before each call, and goes on with its result."""

from collections.abc import Sequence

from verifier.terms.evaluate import Evaluator
from verifier.terms.floats.double import HostOperator
from verifier.terms.graph import walk
from verifier.terms.native import NativeEvaluator
from verifier.terms.operators import Batch
from verifier.terms.term import Term


class StagedEvaluator:
    """As `NativeEvaluator`."""

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term], scalars: Sequence[Term] = ()) -> None:
        self._given, self._outputs = [*inputs, *scalars], outputs
        self._stages: list[tuple[list[Term], NativeEvaluator | Evaluator, Sequence[Term]]] = []
        arrays = list(inputs)  # Those that are known so far.

        def compile_stage(roots: Sequence[Term]) -> None:
            if missing := [root for root in dict.fromkeys(roots) if root not in arrays]:
                below = {arg for term in walk(missing, set(arrays)) for arg in term.args}
                read = [array for array in arrays if array in below] or arrays[:1]
                self._stages.append(([*read, *scalars], NativeEvaluator(read, missing, scalars), missing))
                arrays.extend(missing)

        for term in walk(outputs, set(inputs)):
            if isinstance(term.op, HostOperator) and not term.op.is_compiled:
                compile_stage(term.args)
                operands = list(dict.fromkeys(term.args))
                self._stages.append((operands, Evaluator(operands, [term]), [term]))
                arrays.append(term)
        compile_stage(outputs)

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        values = dict(zip(self._given, inputs, strict=True))
        for read, stage, made in self._stages:
            values.update(zip(made, stage([values[term] for term in read]), strict=True))
        return [values[output] for output in self._outputs]


class WarmingEvaluator:
    """Runs on numpy until it has seen enough elements for compiling to pay. Every output is a new, full array."""

    WORTH_COMPILING = 1 << 18

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term], scalars: Sequence[Term] = ()) -> None:
        self._graph, self._seen = (inputs, outputs, scalars), 0
        self._plain = Evaluator([*inputs, *scalars], outputs)
        self._compiled: StagedEvaluator | None = None

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        count = len(inputs[0])
        self._seen += count
        if self._seen <= self.WORTH_COMPILING:
            return self._plain.filled(inputs, count)
        self._compiled = self._compiled or StagedEvaluator(*self._graph)
        return self._compiled(inputs)
