"""The operator table: what each operator means on integers, on numpy batches, in SMT-LIB and in LLVM's IR."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Batch = NDArray[Any]
MAX_WIDTH = 64


class Shape(NamedTuple):
    """All that an operator needs to know of a node besides its operands' values."""

    width: int
    operand_widths: tuple[int, ...]
    low: int  # For `extract`, the first bit taken.


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    # `integer`, `batch` and `llvm` may leave bits above the width set if `wraps` is true; callers then clear them.
    integer: Callable[..., int]  # (shape, *values) -> value
    batch: Callable[[Shape], Callable[..., Batch]]
    smt: Callable[..., str]  # (shape, *operands) -> expression on bit-vectors
    llvm: Callable[..., Any]  # (llvmlite's builder, shape, *vectors) -> vector. Lanes are as wide as `lane_bits` says.
    wraps: bool = False
    predicate: bool = False  # `smt` gives a Bool.
    logical: str = ""  # The SMT-LIB function to use when all operands are truth values.

    def __reduce__(self) -> str:
        """Another process finds its own, by the name that it has in this module."""
        return self.name.upper()


def ones(width: int) -> int:
    return (1 << width) - 1


def signed(value: int, width: int) -> int:
    return value - (value >> (width - 1) << width)


def dtype(width: int) -> np.dtype[Any]:
    """The narrowest numpy type for a width; one bit is a truth value."""
    return np.dtype(bool if width == 1 else f"u{1 << ((width - 1) // 8).bit_length()}")


def lane_bits(width: int) -> int:
    """In compiled code. With few kinds of lane, few instructions are spent on moving between them."""
    return 1 if width == 1 else 32 if width <= 32 else 64


def _as_signed(width: int) -> Callable[[Batch], Batch]:
    """Reads a batch as signed numbers, moved up so that their sign is the type's sign."""
    size = dtype(width).itemsize
    kind, spare = np.dtype(f"i{size}"), 8 * size - width
    scale = dtype(width).type(1 << spare)
    return (lambda a: (a * scale).view(kind)) if spare else (lambda a: a.view(kind))


def _batch_signed_less(shape: Shape) -> Callable[..., Batch]:
    view = _as_signed(shape.operand_widths[0])
    return lambda a, b: view(a) < view(b)


def _batch_arithmetic_shift(shape: Shape) -> Callable[..., Batch]:
    view, kind = _as_signed(shape.width), dtype(shape.width)
    spare = 8 * kind.itemsize - shape.width
    return lambda a, b: (view(a) >> np.minimum(b, shape.width - 1).astype(np.int8)).view(kind) >> spare


def _batch_ite(condition: Batch, a: Batch, b: Batch) -> Any:
    return (a ^ b) * condition ^ b  # Several times faster than np.where, which branches on each element.


def _batch_extract(shape: Shape) -> Callable[..., Batch]:
    source, kind = shape.operand_widths[0], dtype(shape.width)
    bit, mask = dtype(source).type(1 << shape.low), kind.type(ones(shape.width))
    at_top = shape.low + shape.width == source
    if shape.width == 1:
        return (lambda a: a >= bit) if at_top else (lambda a: (a & bit) != 0)
    if at_top or shape.width == 8 * kind.itemsize:
        return lambda a: (a >> shape.low).astype(kind, copy=False)
    return lambda a: (a >> shape.low).astype(kind, copy=False) & mask


def _offsets(shape: Shape) -> list[int]:
    return [shape.width - end for end in accumulate(shape.operand_widths)]


def _batch_concat(shape: Shape) -> Callable[..., Batch]:
    kind = dtype(shape.width)
    scales = [kind.type(1 << offset) for offset in _offsets(shape)]

    def concat(*parts: Batch) -> Batch:
        placed = [part * scale for part, scale in zip(parts, scales, strict=True) if part.ndim or part]
        return sum(placed[1:], placed[0]) if placed else np.zeros((), kind)

    return concat


def _batch_leading_zeros(shape: Shape) -> Callable[..., Batch]:
    def leading_zeros(a: Batch) -> Batch:
        for step in range((shape.width - 1).bit_length()):
            a = a | (a >> (1 << step))
        count: Batch = (shape.width - np.bitwise_count(a)).astype(a.dtype)
        return count

    return leading_zeros


def _smt_leading_zeros(shape: Shape, a: str) -> str:
    count = f"(_ bv{shape.width} {shape.width})"
    for bit in range(shape.width):
        count = f"(ite (= ((_ extract {bit} {bit}) {a}) #b1) (_ bv{shape.width - 1 - bit} {shape.width}) {count})"
    return count


def _smt(function: str) -> Callable[..., str]:
    return lambda _, *operands: f"({function} {' '.join(operands)})"


def _ufunc(function: Callable[..., Batch]) -> Callable[[Shape], Callable[..., Batch]]:
    return lambda _: function


def _llvm(method: str, *first: str) -> Callable[..., Any]:
    return lambda builder, _, *operands: getattr(builder, method)(*first, *operands)


def _llvm_shift(method: str) -> Callable[..., Any]:
    """LLVM leaves a shift by the lane's width or more undefined."""

    def shift(builder: Any, shape: Shape, a: Any, amount: Any) -> Any:
        within = builder.icmp_unsigned("<", amount, a.type(lane_bits(shape.width)))
        return builder.select(within, getattr(builder, method)(a, amount), a.type(0))

    return shift


def _at_top(builder: Any, a: Any, width: int) -> Any:
    """Moved up, so that its sign is the lane's sign."""
    return builder.shl(a, a.type(lane_bits(width) - width))


def _llvm_arithmetic_shift(builder: Any, shape: Shape, a: Any, amount: Any) -> Any:
    most = a.type(shape.width - 1)
    amount = builder.select(builder.icmp_unsigned("<", amount, most), amount, most)
    shifted = builder.ashr(_at_top(builder, a, shape.width), amount)
    return builder.lshr(shifted, a.type(lane_bits(shape.width) - shape.width))


def _llvm_leading_zeros(builder: Any, shape: Shape, a: Any) -> Any:
    in_lane = builder.intrinsic("ctlz", a, builder.false)
    return builder.sub(in_lane, a.type(lane_bits(shape.width) - shape.width))


def _llvm_extract(builder: Any, shape: Shape, a: Any) -> Any:
    field = builder.and_(builder.lshr(a, a.type(shape.low)), a.type(ones(shape.width)))
    return builder.resized(field, lane_bits(shape.width))


def _llvm_concat(builder: Any, shape: Shape, *parts: Any) -> Any:
    wide = [builder.resized(part, lane_bits(shape.width)) for part in parts]
    return reduce(builder.or_, [builder.shl(w, w.type(at)) for w, at in zip(wide, _offsets(shape), strict=True)])


NOT = Operator("not", lambda _, a: ~a, _ufunc(np.invert), _smt("bvnot"), _llvm("not_"), wraps=True, logical="not")
AND = Operator("and", lambda _, a, b: a & b, _ufunc(np.bitwise_and), _smt("bvand"), _llvm("and_"), logical="and")
OR = Operator("or", lambda _, a, b: a | b, _ufunc(np.bitwise_or), _smt("bvor"), _llvm("or_"), logical="or")
XOR = Operator("xor", lambda _, a, b: a ^ b, _ufunc(np.bitwise_xor), _smt("bvxor"), _llvm("xor"), logical="xor")
ADD = Operator("add", lambda _, a, b: a + b, _ufunc(np.add), _smt("bvadd"), _llvm("add"), wraps=True)
SUB = Operator("sub", lambda _, a, b: a - b, _ufunc(np.subtract), _smt("bvsub"), _llvm("sub"), wraps=True)
MUL = Operator("mul", lambda _, a, b: a * b, _ufunc(np.multiply), _smt("bvmul"), _llvm("mul"), wraps=True)
SHL = Operator(
    "shl", lambda s, a, b: a << min(b, s.width), _ufunc(np.left_shift), _smt("bvshl"), _llvm_shift("shl"), wraps=True
)
LSHR = Operator("lshr", lambda _, a, b: a >> b, _ufunc(np.right_shift), _smt("bvlshr"), _llvm_shift("lshr"))
ASHR = Operator(
    "ashr",
    lambda s, a, b: signed(a, s.width) >> b,
    _batch_arithmetic_shift,
    _smt("bvashr"),
    _llvm_arithmetic_shift,
    wraps=True,
)
EQ = Operator(
    "eq", lambda _, a, b: int(a == b), _ufunc(np.equal), _smt("="), _llvm("icmp_unsigned", "=="), predicate=True
)
ULT = Operator(
    "ult", lambda _, a, b: int(a < b), _ufunc(np.less), _smt("bvult"), _llvm("icmp_unsigned", "<"), predicate=True
)
SLT = Operator(
    "slt",
    lambda s, a, b: int(signed(a, s.operand_widths[0]) < signed(b, s.operand_widths[0])),
    _batch_signed_less,
    _smt("bvslt"),
    lambda builder, s, *pair: builder.icmp_signed("<", *[_at_top(builder, x, s.operand_widths[0]) for x in pair]),
    predicate=True,
)
ITE = Operator("ite", lambda _, c, a, b: a if c else b, _ufunc(_batch_ite), _smt("ite"), _llvm("select"), logical="ite")
CLZ = Operator(
    "clz", lambda s, a: s.width - a.bit_length(), _batch_leading_zeros, _smt_leading_zeros, _llvm_leading_zeros
)
EXTRACT = Operator(
    "extract",
    lambda s, a: a >> s.low & ones(s.width),
    _batch_extract,
    lambda s, a: f"((_ extract {s.low + s.width - 1} {s.low}) {a})",
    _llvm_extract,
)
CONCAT = Operator(
    "concat",
    lambda s, *parts: sum(part << offset for part, offset in zip(parts, _offsets(s), strict=True)),
    _batch_concat,
    _smt("concat"),
    _llvm_concat,
)

OPERATORS = (NOT, AND, OR, XOR, ADD, SUB, MUL, SHL, LSHR, ASHR, EQ, ULT, SLT, ITE, CLZ, EXTRACT, CONCAT)
