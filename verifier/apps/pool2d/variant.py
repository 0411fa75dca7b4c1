"""A kernel as one way of pooling, with the shapes that it claims."""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import cache, reduce
from itertools import pairwise
from os.path import abspath
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from verifier.apps.pool2d.arithmetic import Number, Truth, every, negate
from verifier.apps.pool2d.shape import Shape
from verifier.base.errors import InputError, UnsupportedError, blaming, require_known
from verifier.base.formats import format_named
from verifier.base.paths import SPECS
from verifier.checking.job import Subject
from verifier.chip.description import Chip
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import Manifest

_SPECS = ("max_with_index", "chunked_max_with_index")
_NAMES = (*Shape._fields, "window")
_LONGEST_CLAIM = 500
_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.And: operator.and_,
    ast.Or: operator.or_,
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
}


class Variant(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    kernel: str
    supports: str = ""  # A condition on the shape. Without one, it claims all shapes.
    whole_groups: bool = False

    def __post_init__(self) -> None:
        with blaming(f"supports {self.supports!r}"):
            self.claims(Shape())

    def claims(self, shape: Shape) -> Truth:
        return _truth(_parse(self.supports), shape) if self.supports else True

    def require_fit(self, shape: Shape, format: str) -> None:
        if not self.claims(shape):
            raise InputError(f"'{self.kernel}' supports only shapes with {self.supports}, not {shape}")
        if not shape.fits(format_named(format)):
            raise InputError(f"{shape} has 32-bit indices, which need the format fp32")


class Pooling(Struct, frozen=True):
    """What is asked of a variant."""

    variant: Variant
    shape: Shape | None = None  # Without one, all shapes that the variant claims.
    schedule: Literal["default", "ttnn"] = "default"
    assume: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()  # Those to report, if not all.
    draws_shapes: bool = True  # Or only those at the edges are run.


class Selection(Struct, frozen=True):
    """A selection as it stands on one chip, in one format."""

    variants: tuple[Variant, ...]
    fallback: str
    no_source: dict[str, str]  # The other variants, each with the reason.
    latency_notes: list[str]

    def remarks(self, off: Mapping[str, str]) -> list[str]:
        return [f"{name} is off: {reason}" for name, reason in off.items()] + self.latency_notes


@cache
def _parse(text: str) -> ast.expr:
    if len(text) > _LONGEST_CLAIM:
        raise InputError(f"it may have {_LONGEST_CLAIM} characters at most")
    try:
        return ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(str(error)) from None


def _truth(node: ast.expr, shape: Shape) -> Truth:
    match node:
        case ast.BoolOp(op=op, values=values):
            return reduce(_OPERATORS[type(op)], [_truth(value, shape) for value in values])
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return negate(_truth(operand, shape))
        case ast.Compare(left=left, ops=ops, comparators=rest) if all(type(op) in _OPERATORS for op in ops):
            sides = pairwise([_number(side, shape) for side in (left, *rest)])
            return every(_OPERATORS[type(op)](*pair) for op, pair in zip(ops, sides, strict=True))
    return _number(node, shape) != 0


def _number(node: ast.expr, shape: Shape) -> Number:
    match node:
        case ast.Constant(value=int(number)):
            return int(number)
        case ast.Name(id=name):
            require_known("size", [name], _NAMES)
            return getattr(shape, name)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            if isinstance(op, ast.FloorDiv | ast.Mod) and not (isinstance(right, ast.Constant) and right.value):
                raise InputError(f"`{ast.unparse(node)}` must divide by a positive number")
            return _OPERATORS[type(op)](_number(left, shape), _number(right, shape))
    raise InputError(f"`{ast.unparse(node)}` is not a size, a whole number, or + - * // % of them")


def kernels_of(manifest: Manifest, path: str) -> Manifest:
    """The manifest that a table takes its kernels from."""
    return Manifest(Path(abspath(manifest.folder / path))) if path else manifest  # noqa: PTH100 (keeps symbolic links)


def formats_of(chip: Chip, listed: tuple[str, ...]) -> list[str]:
    """By default, 16-bit indices, and 32-bit ones where the chip can hold them."""
    return list(dict.fromkeys(listed)) or (["bf16", "fp32"] if "dst32" in chip.features else ["bf16"])


def subject_on(kernels: Manifest, name: str, chip: Chip, format: str) -> Subject:
    """A chip that the kernel does not list takes the source of one with the same headers. Raises UnsupportedError."""
    if format_named(format).width == 32 and "dst32" not in chip.features:
        raise UnsupportedError(f"it needs 'dst32' for {format} and 32-bit indices, which {chip.name} lacks")
    if not format_named(format).is_float:
        raise InputError(f"pooling takes bf16 or fp32, not {format}")
    with blaming(kernels.place(name)):
        alike = [listed for listed in kernels.entry(name).chips if kernels.chip(listed).support == chip.support]
        model = min(alike, key=lambda listed: kernels.chip(listed) != chip, default="")
        if not model or format not in kernels.entry(name, model).formats:
            raise UnsupportedError(f"it has no source for {format} on the headers of {chip.support}")
        subject = replace(kernels.subject(name, model, format), chip=chip, known_inputs={})  # A pooling meets them.
        spec = subject.spec
        if not (spec and spec.name in _SPECS and Path(spec.file).parent == SPECS):
            raise InputError(f"a pooling's kernel needs the bundled spec {' or '.join(_SPECS)}")
        if subject.assume or subject.arguments.get("order", "hardware") != "hardware":
            raise InputError("a pooling's kernel must hold for all inputs, in the hardware's order")
        if subject.faces not in (None, 1):
            raise InputError("a pooling launches its kernel once for a tile, not once for each face")
    return subject


def lemma(subject: Subject) -> KernelJob:
    """The kernel's own check."""
    return KernelJob(kernel=subject.kernel, chip=subject.chip.name, format=subject.format, subjects={"kernel": subject})
