"""The claim that an output is a real function of its inputs, within an error bound. Sweeps decide it."""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.formats import Format
from verifier.base.profiles import ACCURACY, SPECIAL_VALUES
from verifier.spec.assumptions import assumption_from
from verifier.spec.real.expression import OPERANDS, parse
from verifier.terms import FALSE, Function, Term


class Tolerance(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An error is within it if it is within any of the three."""

    where: str = ""  # A condition on the inputs, written as an `assume` line is.
    ulp: float | None = None
    absolute: float | None = None
    relative: float | None = None

    @property
    def limits(self) -> dict[str, float]:
        given = {"ulp": self.ulp, "absolute": self.absolute, "relative": self.relative}
        return {name: limit for name, limit in given.items() if limit is not None}


class Bound(Struct, frozen=True, kw_only=True):
    expression: str
    operand_formats: tuple[Format, ...]
    result_format: Format
    tolerances: tuple[Tolerance, ...]  # The first whose condition holds counts. The last has none.
    signed_zeros: bool
    tested: bool

    def condition(self, tolerance: Tolerance, operands: Sequence[Term]) -> Term:
        assumption = assumption_from(tolerance.where)
        require_known("input", assumption.names, OPERANDS[: len(operands)], f"the range {tolerance.where!r}")
        named = [OPERANDS.index(name) for name in assumption.names]
        return assumption.over(*[self.operand_formats[at] for at in named])([operands[at] for at in named])


def operands_of(expression: str) -> tuple[str, ...]:
    """The inputs that an expression needs: a, and b if it names b."""
    if not isinstance(expression, str):
        raise InputError(f'a function is written as a string, such as "exp(a)", not {expression!r}')
    return OPERANDS if OPERANDS[1] in parse(expression).names else OPERANDS[:1]


def checked_bound(ranges: object, overall: dict[str, object], **fields: Any) -> Bound:
    """From what a user wrote. With no limit at all, the bound is 1 ULP."""
    with blaming("`ranges`"):
        ranged = msgspec.convert(ranges, tuple[Tolerance, ...])
    with blaming("the bound"):
        last = msgspec.convert(overall, Tolerance)
        bound = msgspec.convert(
            fields | {"tolerances": (*ranged, last if last.limits else Tolerance(ulp=1))}, Bound, from_attributes=True
        )
    if not all(tolerance.where and tolerance.limits for tolerance in ranged):
        raise InputError("each of `ranges` needs `where`, and one of `ulp`, `absolute` and `relative`")
    for name, limit in (pair for tolerance in bound.tolerances for pair in tolerance.limits.items()):
        if not 0 <= limit < math.inf:
            raise InputError(f"`{name}` must be a finite number that is not negative, not {limit}")
    if not 1 <= len(bound.operand_formats) <= len(OPERANDS):
        raise InputError(f"a function has one or two inputs, not {len(bound.operand_formats)}")
    for format in (*bound.operand_formats, bound.result_format):
        if not format.is_float:
            raise InputError(f"an error bound is for float formats, not {format.name}")
    require_known(
        "input", operands_of(bound.expression), OPERANDS[: len(bound.operand_formats)], repr(bound.expression)
    )
    return bound


class WithinBound(Function):
    """Whether a result is right for its operands, as to one of the two properties. No formula can say that.

    Its own says no, so that whatever meets it unawares refutes it and never proves it.
    """

    def __init__(self, bound: Bound, property: str) -> None:
        def unjudged(*_: Term) -> Term:
            return FALSE

        super().__init__(unjudged, *[format.width for format in (bound.result_format, *bound.operand_formats)])
        self.bound, self.property = bound, property


@cache
def checks_of(bound: Bound) -> list[WithinBound]:
    """The same objects each time, so that lanes and calls that are alike have the same graph."""
    return [WithinBound(bound, property) for property in (ACCURACY, SPECIAL_VALUES)]
