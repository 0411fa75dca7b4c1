"""All that a spec is written with. See docs/specs.md."""

from collections.abc import Callable
from typing import TypeVar

from verifier.base.errors import InputError, choose
from verifier.base.formats import BF16, FP32, INT32, UINT16, UINT32, Format
from verifier.spec.bounds import operands_of
from verifier.spec.conversion import convert
from verifier.spec.grid import Grid
from verifier.spec.kernel import Kernel
from verifier.spec.layouts import format_named
from verifier.spec.numbers import (
    RELATIONS,
    compare,
    extreme,
    flush,
    is_finite,
    is_nan,
    is_negative,
    is_subnormal,
    is_zero,
    literal,
    rank,
    same,
)
from verifier.terms import FALSE, TRUE, Term, all_of, any_of, concat, const, ite
from verifier.terms.formula import formula
from verifier.terms.multisets import drawn_from, largest_of

__all__ = [
    "BF16",
    "FALSE",
    "FP32",
    "INT32",
    "RELATIONS",
    "TRUE",
    "UINT16",
    "UINT32",
    "Format",
    "Grid",
    "InputError",
    "Kernel",
    "Term",
    "all_of",
    "any_of",
    "choose",
    "chunked_spec",
    "compare",
    "concat",
    "const",
    "convert",
    "drawn_from",
    "extreme",
    "flush",
    "format_named",
    "formula",
    "is_finite",
    "is_nan",
    "is_negative",
    "is_subnormal",
    "is_zero",
    "ite",
    "largest_of",
    "literal",
    "operands_of",
    "rank",
    "same",
    "spec",
]

Spec = TypeVar("Spec", bound=Callable[..., None])


def spec(function: Spec) -> Spec:
    """Marks a function of a `Kernel` as a spec. A manifest gives its other arguments by name."""
    return function


def chunked_spec(function: Spec) -> Spec:
    """Marks a spec of one step of a kernel that is called for chunk after chunk.

    Unless `first_chunk` is set, it declares what earlier chunks left behind as inputs. It claims as `chunk-invariant`
    that the step leaves the same behind; by induction its other properties then hold for every chunk.
    """
    return function
