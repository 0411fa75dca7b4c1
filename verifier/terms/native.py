"""Has LLVM turn a graph into the host's vector instructions. That pays off only in a long run."""

import ctypes
from collections.abc import Sequence
from typing import Any

import llvmlite.binding as llvm
import numpy as np
from llvmlite import ir

from verifier.base.processes import in_a_child
from verifier.terms.evaluate import Evaluator
from verifier.terms.floats.fast import FAST_FORMS, HOST_FORMS
from verifier.terms.function import Function
from verifier.terms.graph import walk
from verifier.terms.operators import Batch, dtype, lane_bits, ones
from verifier.terms.term import Term

# A long chain of steps on few inputs waits for each step in turn, unless several of the host's vectors run abreast.
_LANES_OF_A_CHAIN, _LANES = 64, 16
_MOST_ARRAYS_OF_A_CHAIN = 4
_MOST_INLINED = 20_000  # Nodes that functions may add to a graph. Past that they are called, and compile only once.
COMPILE_SECONDS = 30
_WORD = ir.IntType(64)


class _Module(ir.Module):  # type: ignore[misc]
    def __init__(self, lanes: int) -> None:
        super().__init__()
        self.lanes = lanes
        self.written: dict[tuple[Function, bool], Any] = {}  # The graph's own functions, fast or as defined.

    def vector(self, bits: int) -> Any:
        return ir.VectorType(ir.IntType(bits), self.lanes)


class _Builder(ir.IRBuilder):  # type: ignore[misc]
    """Writes one function."""

    false = ir.IntType(1)(0)

    def __init__(self, module: _Module, result: Any, parameters: Sequence[Any]) -> None:
        function = ir.Function(module, ir.FunctionType(result, parameters), module.get_unique_name("graph"))
        super().__init__(function.append_basic_block())

    def resized(self, vector: Any, bits: int) -> Any:
        return (self.zext if vector.type.element.width < bits else self.trunc)(vector, self.module.vector(bits))

    def floats(self, bits: int) -> Any:
        return ir.VectorType(ir.FloatType() if bits == 32 else ir.DoubleType(), self.module.lanes)

    def intrinsic(self, name: str, *operands: Any) -> Any:
        result = operands[0].type
        name = f"llvm.{name}.v{self.module.lanes}{result.element.intrinsic_name}"
        kind = ir.FunctionType(result, [operand.type for operand in operands])
        return self.call(self.module.globals.get(name) or ir.Function(self.module, kind, name), operands)

    def compute(self, roots: Sequence[Term], values: dict[Term, Any]) -> list[Any]:
        order = walk(roots, values)
        inlines = sum(term.op.size for term in order if isinstance(term.op, Function)) <= _MOST_INLINED
        for term in order:
            operands, lane = [values[arg] for arg in term.args], self.module.vector(lane_bits(term.width))
            if term.op is None:
                value = lane(term.value or 0)
            elif not isinstance(term.op, Function):
                value = term.op.llvm(self, term.shape, *operands)
                if term.op.wraps and term.width < lane_bits(term.width):
                    value = self.and_(value, lane(ones(term.width)))
            elif inlines:
                value = self._fastest(term.op, operands)
            else:
                value = self.call(self._function_for(term.op, fast=True), operands)
            values[term] = value
        return [values[root] for root in roots]

    def _fastest(self, function: Function, operands: Sequence[Any]) -> Any:
        """A vector with any lane that the fast form does not cover goes through the definition."""
        if function in HOST_FORMS:
            return HOST_FORMS[function](self, *operands)
        if function not in FAST_FORMS:
            return self._defined(function, operands)
        parameters = function.definition[0]
        form = FAST_FORMS[function](*parameters)
        applies, fast = self.compute(form, dict(zip(parameters, operands, strict=True)))
        lanes, usual = self.bitcast(applies, ir.IntType(self.module.lanes)), self.block
        with self.if_then(self.icmp_unsigned("!=", lanes, lanes.type(-1)), likely=False):
            defined, seldom = self.call(self._function_for(function, fast=False), operands), self.block
        value = self.phi(fast.type)
        value.add_incoming(fast, usual)
        value.add_incoming(defined, seldom)
        return value

    def _defined(self, function: Function, operands: Sequence[Any]) -> Any:
        parameters, body = function.definition
        return self.compute([body], dict(zip(parameters, operands, strict=True)))[0]

    def _function_for(self, function: Function, *, fast: bool) -> Any:
        if (function, fast) not in self.module.written:
            parameters, body = function.definition
            result, *kinds = [self.module.vector(lane_bits(term.width)) for term in (body, *parameters)]
            own = _Builder(self.module, result, kinds)
            own.ret((own._fastest if fast else own._defined)(function, own.function.args))
            self.module.written[function, fast] = own.function
        return self.module.written[function, fast]


def _loop(module: _Module, inputs: Sequence[Term], outputs: Sequence[Term], scalars: Sequence[Term]) -> Any:
    """A function of a table and a length, which fills one vector. The table has the arrays' addresses, then scalars."""
    builder = _Builder(module, ir.VoidType(), [_WORD.as_pointer(), _WORD])
    (table, length), entry = builder.function.args, builder.block
    words = [builder.load(builder.gep(table, [_WORD(n)])) for n in range(len(inputs) + len(outputs) + len(scalars))]
    values = {}
    for term, word in zip(scalars, words[len(inputs) + len(outputs) :], strict=True):
        first = builder.insert_element(module.vector(64)(0), word, _WORD(0))
        values[term] = builder.resized(
            builder.shuffle_vector(first, first, module.vector(32)(0)), lane_bits(term.width)
        )
    body = builder.append_basic_block()
    last = builder.sub(length, _WORD(module.lanes))  # The last vector may overlap the one before it.
    builder.branch(body)
    builder.position_at_end(body)
    start = builder.phi(_WORD)

    def place(number: int, term: Term) -> Any:
        size = dtype(term.width).itemsize
        address = builder.add(words[number], builder.mul(start, _WORD(size)))
        return builder.inttoptr(address, module.vector(8 * size).as_pointer())

    for number, term in enumerate(inputs):
        values[term] = builder.resized(builder.load(place(number, term), align=1), lane_bits(term.width))
    for number, (term, value) in enumerate(zip(outputs, builder.compute(outputs, values), strict=True), len(inputs)):
        builder.store(builder.resized(value, 8 * dtype(term.width).itemsize), place(number, term), align=1)
    following, end = builder.add(start, _WORD(module.lanes)), builder.append_basic_block()
    start.add_incoming(_WORD(0), entry)
    start.add_incoming(builder.select(builder.icmp_signed("<", following, last), following, last), builder.block)
    builder.cbranch(builder.icmp_signed("<", start, last), body, end)
    builder.position_at_end(end)
    builder.ret_void()
    return builder.function


def _object_code(module: Any, machine: Any) -> bytes:
    parsed, passes = llvm.parse_assembly(str(module)), llvm.create_new_module_pass_manager()
    parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
    passes.add_instruction_combine_pass()
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    code: bytes = machine.emit_object(parsed)
    return code


def _compiled(module: Any) -> Any:
    """None if LLVM crashes or takes too long. Its code generator has been seen to loop for ever."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    host = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(*host, jit=True)
    if (code := in_a_child(lambda: _object_code(module, machine), COMPILE_SECONDS)) is None:
        return None
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class NativeEvaluator:
    """As `Evaluator`, for at least one input, and for batches that all have one length.

    Each of `scalars` has one value for the whole batch. Theirs follow the inputs' batches, as arrays of no dimension.
    """

    def __init__(self, inputs: Sequence[Term], outputs: Sequence[Term], scalars: Sequence[Term] = ()) -> None:
        is_chain = len(inputs) + len(outputs) <= _MOST_ARRAYS_OF_A_CHAIN and any(
            term.op in FAST_FORMS for term in walk(outputs, set(inputs))
        )
        self._lanes = _LANES_OF_A_CHAIN if is_chain else _LANES
        loop = _loop(_Module(self._lanes), inputs, outputs, scalars)
        self._engine = _compiled(loop.module)
        self._plain = None if self._engine else Evaluator([*inputs, *scalars], outputs)
        signature = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)
        self._run = self._engine and signature(self._engine.get_function_address(loop.name))
        self._input_kinds, self._output_kinds = ([dtype(term.width) for term in terms] for terms in (inputs, outputs))
        self._table = np.empty(len(inputs) + len(outputs) + len(scalars), np.uint64)

    def __call__(self, inputs: Sequence[Batch]) -> list[Batch]:
        batches, scalars = inputs[: len(self._input_kinds)], inputs[len(self._input_kinds) :]
        (count,) = {len(batch) for batch in batches}
        if self._plain:
            return self._plain.filled(inputs, count)
        length = max(count, self._lanes)
        arrays = [
            np.ascontiguousarray(batch if count == length else np.resize(batch, length), kind)
            for batch, kind in zip(batches, self._input_kinds, strict=True)
        ]
        outputs = [np.empty(length, kind) for kind in self._output_kinds]
        self._table[:] = [*[array.ctypes.data for array in (*arrays, *outputs)], *map(int, scalars)]
        self._run(self._table.ctypes.data, length)
        return [output[:count] for output in outputs]
