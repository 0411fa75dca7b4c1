"""What a sweep measures. These records are stored in reports: add fields with defaults, and change none."""

import sys

from msgspec import Struct

ACCURACY, SPECIAL_VALUES, NO_WORSE = "accuracy", "special-values", "no-worse"
INFINITE_ERROR = sys.float_info.max  # Of a NaN or an infinity where a number is due. JSON has no infinity.
RESOLUTION = 2.0**-12  # ULPs. No input is worse than the reported worst by more than this.
BUCKET_BITS = 11  # The inputs of one point of a curve share their sign, their exponent and two more bits.


class Sample(Struct):
    operands: list[str]
    result: str
    exact: str

    def __str__(self) -> str:
        inputs = ", ".join(f"{name} = {value}" for name, value in zip("ab", self.operands, strict=False))
        return f"{inputs} gives {self.result}, not {self.exact}"


class Span(Struct):
    """Values of the first operand, among which some exceed the bound."""

    low: str
    high: str
    inputs: int  # How many do.


class SpecialFault(Struct):
    kind: str
    inputs: int
    example: Sample


class Profile(Struct, omit_defaults=True, kw_only=True):
    function: str
    complete: bool  # Whether every input was run.
    ran_out_of_time: bool = False
    max_ulp: float = 0
    worst: Sample | None = None
    worst_bits: dict[str, int] = {}  # Its operands, by the names of the spec's inputs.
    exceeding: list[Span] = []
    curve: dict[int, float] = {}  # The worst error in ULPs, by the top bits of the first operand. Zeros are left out.
    faults: list[SpecialFault] = []
    outputs: bytes = b""  # For `sweep`: the result for each input of 16 bits, little endian.


def show_error(ulps: float) -> str:
    return "infinite" if ulps >= INFINITE_ERROR else f"{ulps:.4g} ULP"
