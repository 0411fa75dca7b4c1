"""Has LLVM turn a graph into the host's vector instructions. That pays off only in a long run."""

import ctypes
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from verifier.terms.function import Function
from verifier.terms.graph import walk
from verifier.terms.operators import Batch, dtype
from verifier.terms.term import Term

_LANES = 8  # More make the compiler slower, and the code no faster.
_WORD = ir.IntType(64)


def _vector(width: int) -> Any:
    return ir.VectorType(ir.IntType(width), _LANES)


class _Builder(ir.IRBuilder):  # type: ignore[misc]
    """Writes one function. `written` has those that its module holds for the graph's own functions."""

    def __init__(self, module: Any, result: Any, parameters: Sequence[Any], written: dict[Function, Any]) -> None:
        function = ir.Function(module, ir.FunctionType(result, parameters), module.get_unique_name("graph"))
        super().__init__(function.append_basic_block())
        self._written = written

    def resized(self, vector: Any, width: int) -> Any:
        return (self.zext if vector.type.element.width < width else self.trunc)(vector, _vector(width))

    def leading_zeros(self, vector: Any) -> Any:
        name = f"llvm.ctlz.v{_LANES}{vector.type.element}"
        kind = ir.FunctionType(vector.type, [vector.type, ir.IntType(1)])
        count = self.module.globals.get(name) or ir.Function(self.module, kind, name)
        return self.call(count, [vector, ir.IntType(1)(0)])

    def compute(self, roots: Sequence[Term], values: dict[Term, Any]) -> list[Any]:
        for term in walk(roots, values):
            operands = [values[arg] for arg in term.args]
            if term.op is None:
                values[term] = _vector(term.width)(term.value or 0)
            elif isinstance(term.op, Function):
                values[term] = self.call(self._function_for(term.op), operands)
            else:
                values[term] = term.op.llvm(self, term.shape, *operands)
        return [values[root] for root in roots]

    def _function_for(self, function: Function) -> Any:
        if function not in self._written:
            parameters, body = function.definition
            own = _Builder(self.module, _vector(body.width), [_vector(p.width) for p in parameters], self._written)
            own.ret(own.compute([body], dict(zip(parameters, own.function.args, strict=True)))[0])
            self._written[function] = own.function
        return self._written[function]


def _loop(inputs: Sequence[Term], outputs: Sequence[Term]) -> Any:
    """A function of the addresses of the inputs' and outputs' arrays, and of their length, which fills one vector."""
    builder = _Builder(ir.Module(), ir.VoidType(), [_WORD.as_pointer(), _WORD], {})
    (addresses, length), entry = builder.function.args, builder.block
    body, end = builder.append_basic_block(), builder.append_basic_block()
    last = builder.sub(length, _WORD(_LANES))  # The last vector may overlap the one before it.
    builder.branch(body)
    builder.position_at_end(body)
    start = builder.phi(_WORD)

    def place(number: int, term: Term) -> Any:
        size, array = dtype(term.width).itemsize, builder.load(builder.gep(addresses, [_WORD(number)]))
        return builder.inttoptr(builder.add(array, builder.mul(start, _WORD(size))), _vector(8 * size).as_pointer())

    values = {t: builder.resized(builder.load(place(number, t), align=1), t.width) for number, t in enumerate(inputs)}
    for number, (term, value) in enumerate(zip(outputs, builder.compute(outputs, values), strict=True), len(inputs)):
        builder.store(builder.resized(value, 8 * dtype(term.width).itemsize), place(number, term), align=1)
    following = builder.add(start, _WORD(_LANES))
    start.add_incoming(_WORD(0), entry)
    start.add_incoming(builder.select(builder.icmp_signed("<", following, last), following, last), body)
    builder.cbranch(builder.icmp_signed("<", start, last), body, end)
    builder.position_at_end(end)
    builder.ret_void()
    return builder.function


class NativeEvaluator:
    """As `Evaluator`, for at least one input, and for batches that all have one length."""

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term]) -> None:
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        host = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
        loop, machine = _loop(inputs, outputs), llvm.Target.from_default_triple().create_target_machine(*host)
        self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(str(loop.module)), machine)
        self._engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
        self._run = signature(self._engine.get_function_address(loop.name))
        self._input_kinds, self._output_kinds = ([dtype(term.width) for term in terms] for terms in (inputs, outputs))

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        (count,) = {len(batch) for batch in inputs}
        length = max(count, _LANES)
        arrays = [
            np.ascontiguousarray(batch if count == length else np.resize(batch, length), kind)
            for batch, kind in zip(inputs, self._input_kinds, strict=True)
        ]
        outputs = [np.empty(length, kind) for kind in self._output_kinds]
        addresses = np.array([array.ctypes.data for array in (*arrays, *outputs)], np.uint64)
        self._run(addresses.ctypes.data, length)
        return [output[:count] for output in outputs]
