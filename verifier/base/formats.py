"""The number formats that a Dst cell can hold, as bit patterns."""

import struct
from dataclasses import dataclass
from functools import cache

from verifier.base.errors import InputError, choose
from verifier.base.spellings import our_spelling


@dataclass(frozen=True)
class Format:
    name: str
    width: int
    exponent_bits: int = 0  # Zero for integers.
    signed: bool = False

    @property
    def is_float(self) -> bool:
        return self.exponent_bits > 0

    @property
    def mantissa_bits(self) -> int:
        return self.width - 1 - self.exponent_bits

    def encode(self, number: float) -> int:
        """The bits of a number; floats are cut short towards zero."""
        if self.is_float:
            return int.from_bytes(struct.pack(">f", number)[: self.width // 8])
        return int(number) % (1 << self.width)

    def decode(self, bits: int) -> float:
        if self.is_float:
            return float(struct.unpack(">f", (bits << 32 - self.width).to_bytes(4))[0])
        return bits - (bits >> self.width - 1 << self.width) if self.signed else bits

    def show(self, bits: int) -> str:
        number = self.decode(bits)
        if number != number:
            return "-nan" if bits >> (self.width - 1) else "nan"
        # Large floats are whole numbers, and rounding their digits would hide a power of two.
        return repr(number if not self.is_float or 1e9 <= abs(number) < 1e16 else float(f"{number:.9g}"))

    def hex(self, bits: int) -> str:
        return f"0x{bits:0{(self.width + 3) // 4}x}"


BF16 = Format("bf16", 16, exponent_bits=8, signed=True)
FP32 = Format("fp32", 32, exponent_bits=8, signed=True)
UINT16 = Format("uint16", 16)
INT32 = Format("int32", 32, signed=True)
UINT32 = Format("uint32", 32)
FORMATS = {format.name: format for format in (BF16, FP32, UINT16, INT32, UINT32)}


def format_named(name: str) -> Format:
    if our_spelling(name) == "fp16":  # The nearest name is another format, and no typing error.
        raise InputError(f"Float16 is modelled only in the buffers of a compute kernel (known: {', '.join(FORMATS)})")
    return choose("format", our_spelling(name), FORMATS)


@cache
def edge_values(format: Format) -> tuple[int, ...]:
    """Bit patterns at which kernels go wrong, in both signs, the plainest first."""
    top = 1 << format.width - 1
    if not format.is_float:
        powers = [1 << bit for bit in (7, 8, 15, 16, 23, 24, format.width - 1)]
        magnitudes = [1, 0, 2, 31, 32, *powers, *[power - 1 for power in powers]]
        return tuple(dict.fromkeys(format.encode(sign * size) for size in magnitudes for sign in (1, -1)))
    normal = 1 << format.mantissa_bits
    numbers = [format.encode(number) for number in (1, 0, 2, 0.5, 1.5, 2**16, 2**31, 2**32)]
    limits = [1, normal - 1, normal, top - normal - 1, top - normal, top - normal + 1, top - normal // 2, top - 1]
    return tuple(size | sign for size in (*numbers, *limits) for sign in (0, top))
