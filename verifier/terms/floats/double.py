"""The host's float64 arithmetic on 64-bit terms. Sweeps compute their references with it; no solver ever sees it."""

import struct
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

from verifier.terms import Term, concat, const, ite, simplify
from verifier.terms.operators import Batch, Operator, Shape, dtype

SIGN = 1 << 63
_EXPONENT = 0x7FF << 52


def _not_for_solvers(*_: object) -> NoReturn:
    raise TypeError("the host's arithmetic has no meaning in SMT-LIB")


class HostOperator(Operator):
    """A numpy function on floats. Compiled code has an instruction for it, or stops so that numpy can be called."""

    is_compiled: bool

    def __init__(self, name: str, function: Callable[..., Any], llvm: Callable[..., Any] | None = None) -> None:
        def batch(*operands: Batch) -> Batch:
            with np.errstate(all="ignore"):
                result = np.asarray(function(*[operand.view(f"f{operand.itemsize}") for operand in operands]))
            return result if result.dtype == bool else result.view(np.uint64)

        def integer(shape: Shape, *values: int) -> int:
            return int(batch(*map(np.array, values, map(dtype, shape.operand_widths))))

        def compiled(builder: Any, shape: Shape, *operands: Any) -> Any:
            assert llvm
            floats = map(builder.bitcast, operands, map(builder.floats, shape.operand_widths))
            return builder.bitcast(llvm(builder, *floats), builder.module.vector(shape.width))

        super().__init__(name, integer, lambda _: batch, _not_for_solvers, compiled)
        object.__setattr__(self, "is_compiled", llvm is not None)

    def __call__(self, *operands: Term) -> Term:
        return simplify.apply(self, operands, 64)


def _relation(symbol: str, function: Callable[..., Any]) -> Callable[[Term, Term], Term]:
    """False for a NaN."""
    operator = HostOperator(symbol, function, lambda builder, x, y: builder.fcmp_ordered(symbol, x, y))
    return lambda x, y: simplify.apply(operator, (x, y), 1)


add = HostOperator("fadd", np.add, lambda builder, x, y: builder.fadd(x, y))
subtract = HostOperator("fsub", np.subtract, lambda builder, x, y: builder.fsub(x, y))
multiply = HostOperator("fmul", np.multiply, lambda builder, x, y: builder.fmul(x, y))
divide = HostOperator("fdiv", np.divide, lambda builder, x, y: builder.fdiv(x, y))
floor = HostOperator("floor", np.floor, lambda builder, x: builder.intrinsic("floor", x))
rint = HostOperator("rint", np.rint, lambda builder, x: builder.intrinsic("rint", x))
_widen = HostOperator("fpext", lambda x: x.astype(np.float64), lambda builder, x: builder.fpext(x, builder.floats(64)))
less, at_most, equal = _relation("<", np.less), _relation("<=", np.less_equal), _relation("==", np.equal)


def number(value: float) -> Term:
    return const(int.from_bytes(struct.pack(">d", value)), 64)


ZERO, ONE, INFINITY = number(0), number(1), number(np.inf)


def as_batch(values: float | Sequence[float]) -> Batch:
    return np.array(values, np.float64).view(np.uint64)


def widened(value: Term) -> Term:
    """Of a bf16 or fp32 value."""
    return _widen(value if value.width == 32 else concat(value, const(0, 32 - value.width)))


def negated(x: Term) -> Term:
    return x ^ SIGN


def magnitude(x: Term) -> Term:
    return x & SIGN - 1


def binade(x: Term) -> Term:
    """The largest power of two that the magnitude reaches."""
    return x & _EXPONENT


def is_nan(x: Term) -> Term:
    return ~equal(x, x)


def is_zero(x: Term) -> Term:
    return equal(x, ZERO)


def is_finite(x: Term) -> Term:
    return less(magnitude(x), INFINITY)


def lesser(x: Term, y: Term) -> Term:
    """Of two numbers that are no NaNs. -0 is less than +0."""
    return x if x is y else ite(less(x, y), x, ite(equal(x, y), x | y, y))


def greater(x: Term, y: Term) -> Term:
    return x if x is y else ite(less(y, x), x, ite(equal(x, y), x & y, y))
