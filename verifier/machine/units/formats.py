"""The data formats of the configuration, and the layouts in which Dst and the source registers hold them.

A source cell has 19 bits: a sign, 8 of exponent and 10 of mantissa. An exponent of 5 bits is padded with zeros.
"""

from enum import IntEnum

from verifier.machine.dst import raw, unraw
from verifier.terms import Term, concat, const, ite
from verifier.terms.floats.fields import exponent

SOURCE_BITS = 19
BLOCK = 16  # The elements that share an exponent.
REBIAS = 127 - 15


class DataFormat(IntEnum):
    FP32 = 0
    FP16 = 1
    BFP8A = 2
    BFP4A = 3
    TF32 = 4
    BF16 = 5
    BFP8 = 6
    BFP4 = 7
    INT32 = 8
    INT16 = 9
    FP8 = 10
    BFP2A = 11
    RESERVED_12 = 12
    RESERVED_13 = 13
    INT8 = 14
    BFP2 = 15

    @property
    def bits(self) -> int:
        """Of one element in L1."""
        return {3: 4, 7: 4, 11: 2, 15: 2}.get(self) or (32, 16, 8)[self % 4]

    @property
    def bytes(self) -> int:
        """The unit of strides."""
        return max(self.bits // 8, 1)


BLOCK_FORMATS = (DataFormat.BFP8, DataFormat.BFP4, DataFormat.BFP2)
# Those that the matrix unit takes as bf16.
LIKE_BF16 = (DataFormat.FP32, DataFormat.BF16, DataFormat.INT32, DataFormat.INT16, *BLOCK_FORMATS)


def zeroed(value: Term) -> Term:
    """Both zeros and all subnormals become +0."""
    return ite(exponent(value).eq(0), 0, value)


def top(value: Term, width: int) -> Term:
    """The same number with more or fewer bits of mantissa, cut short if fewer."""
    if width > value.width:
        return concat(value, const(0, width - value.width))
    return value.bits(value.width - 1, value.width - width)


def narrowed(value: Term) -> Term:
    """To fp16, cut short. It saturates, and leaves the mantissa of the first exponent below the range."""
    fields = concat((exponent(value) - REBIAS).bits(4, 0), top(value, SOURCE_BITS).bits(9, 0))
    return concat(
        value.sign, ite(exponent(value).ult(REBIAS), 0, ite(exponent(value).ugt(REBIAS + 31), 0x7FFF, fields))
    )


def fp16_to_source(value: Term) -> Term:
    return concat(value.sign, const(0, 3), value.bits(14, 0))


def fp16_of_source(cell: Term) -> Term:
    return concat(cell.sign, cell.bits(14, 0))


def fp16_to_dst(value: Term) -> Term:
    return unraw(concat(value.sign, value.bits(9, 0), value.bits(14, 10)))


def fp16_of_dst(cell: Term) -> Term:
    stored = raw(cell)
    return concat(stored.sign, stored.bits(4, 0), stored.bits(14, 5))
