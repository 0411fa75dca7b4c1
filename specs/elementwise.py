"""Each element of the output is a function of the input elements at the same place."""

from collections.abc import Callable
from functools import partial
from typing import Any

from verifier.spec import (
    FP32,
    RELATIONS,
    Format,
    Kernel,
    Term,
    choose,
    compare,
    const,
    convert,
    extreme,
    flush,
    format_named,
    is_nan,
    is_negative,
    ite,
    literal,
    same,
    spec,
)

Operation = Callable[..., Term]


def gcd(a: Term, b: Term) -> Term:
    """Stein's algorithm on unsigned numbers. Each round takes at least one bit from the larger of the two."""

    def trailing_zeros(x: Term) -> Term:
        return x.width - 1 - (x & -x).leading_zeros()

    low, high = a >> trailing_zeros(a), b >> trailing_zeros(b)
    for _ in range(2 * a.width):
        low, high = ite(low.ult(high), low, high), ite(low.ult(high), high, low)
        low, high = ite(low.eq(0), high, low), ite(low.eq(0), 0, (high - low) >> trailing_zeros(high - low))
    return low << trailing_zeros(a | b)


def absolute(a: Term, format: Format) -> Term:
    return a & (1 << a.width - 1) - 1 if format.is_float else ite(is_negative(a, format), -a, a)


def truth(condition: Term, format: Format) -> Term:
    return ite(condition, const(format.encode(1), format.width), 0)


def relation(name: str, format: Format, a: Term, b: Term | int = 0) -> Term:
    return truth(compare(name, a, a.like(b), format), format)


def integer_operations(format: Format) -> dict[str, Operation]:
    """They wrap around. A shift by the width or more, or by a negative amount, shifts every bit out."""
    return {
        "add": lambda a, b: a + b,
        "sub": lambda a, b: a - b,
        "mul": lambda a, b: a * b,
        "and": lambda a, b: a & b,
        "or": lambda a, b: a | b,
        "xor": lambda a, b: a ^ b,
        "left_shift": lambda a, b: a << b,
        "right_shift": lambda a, b: a.ashr(b) if format.signed else a >> b,
        "logical_right_shift": lambda a, b: a >> b,
        "gcd": lambda a, b: gcd(absolute(a, format), absolute(b, format)),
    }


def float_operations(k: Kernel, format: Format, rounding: str) -> dict[str, Operation]:
    """The chip's fp32 arithmetic, then rounded to the format."""

    def in_fp32(operation: Operation) -> Operation:
        return lambda *terms: convert(operation(*[convert(t, format, FP32) for t in terms]), FP32, format, rounding)

    return {
        "add": in_fp32(lambda a, b: k.multiply_add(a, FP32.encode(1), b)),
        "sub": in_fp32(lambda a, b: k.multiply_add(b, FP32.encode(-1), a)),
        "mul": in_fp32(lambda a, b: k.multiply_add(a, b, 0)),
    }


def apply(k: Kernel, operation: Operation, inputs: dict[str, int], out: int, order: str, **shape: Any) -> None:
    grids = [k.input(name, tile, **shape) for name, tile in inputs.items()]
    result = k.output("out", out, **shape)

    def takes_subnormals_as_zero(actual: Term, *values: Term) -> Term:
        return same(actual, operation(*[flush(value, result.format) for value in values]), result.format, order)

    result.expect_each("value", operation, *grids, order=order, unless=takes_subnormals_as_zero)
    k.keep_rest("value", result)


@spec
def unary(
    k: Kernel,
    op: str,
    a: int = 0,
    out: int | None = None,
    rows: int | None = None,
    channels: int | None = None,
    format: str | None = None,
) -> None:
    """out = op(a): copy, abs, neg, not, signbit, or a comparison with zero such as ltz."""
    kind = format_named(format) if format else k.format
    operations: dict[str, Operation] = {
        "copy": lambda a: a,
        "abs": lambda a: absolute(a, kind),
        "neg": lambda a: a ^ 1 << a.width - 1 if kind.is_float else -a,
        "signbit": lambda a: truth(is_negative(a, kind), kind),
        **({} if kind.is_float else {"not": lambda a: ~a}),
        **{f"{name}z": partial(relation, name, kind) for name in RELATIONS},
    }
    operation = choose(f"{kind.name} op", op, operations)
    apply(k, operation, {"a": a}, a if out is None else out, "torch", rows=rows, channels=channels, format=kind)


@spec
def binary(
    k: Kernel,
    op: str,
    a: int = 0,
    b: int = 1,
    out: int | None = None,
    scalar: float | None = None,
    rows: int | None = None,
    channels: int | None = None,
    format: str | None = None,
    order: str = "hardware",
    rounding: str = "toward_zero",
) -> None:
    """out = a op b, or a op scalar: arithmetic, bitwise, a shift, a comparison, min, max or gcd."""
    kind = format_named(format) if format else k.format
    operations = float_operations(k, kind, rounding) if kind.is_float else integer_operations(kind)
    operations |= {name: partial(relation, name, kind) for name in RELATIONS}
    operations |= {name: lambda *pair: extreme(op, pair, kind, order) for name in ("min", "max")}
    operation, inputs = choose(f"{kind.name} op", op, operations), {"a": a, "b": b}
    if scalar is not None:
        constant = literal(scalar, kind)
        operation, inputs = lambda a: operations[op](a, constant), {"a": a}
    ties = choose("order", order, {"hardware": order if op in ("min", "max") else "torch", "torch": order})
    apply(k, operation, inputs, a if out is None else out, ties, rows=rows, channels=channels, format=kind)


@spec
def where(
    k: Kernel,
    condition: int = 0,
    a: int = 1,
    b: int = 2,
    out: int | None = None,
    rows: int | None = None,
    channels: int | None = None,
    format: str | None = None,
) -> None:
    """out = a where the condition is not zero, else b."""
    kind = format_named(format) if format else k.format

    def select(condition: Term, a: Term, b: Term) -> Term:
        return ite(compare("ne", condition, condition.like(0), kind), a, b)

    inputs = {"condition": condition, "a": a, "b": b}
    apply(k, select, inputs, condition if out is None else out, "hardware", rows=rows, channels=channels, format=kind)


@spec
def typecast(
    k: Kernel,
    to: str,
    format: str | None = None,
    rounding: str | None = None,
    overflow: str = "saturate",
    a: int = 0,
    out: int | None = None,
    rows: int | None = None,
    channels: int | None = None,
) -> None:
    """out = a in another format, rounded once. A NaN may give any integer."""
    source = k.input("a", a, rows=rows, channels=channels, format=format)
    result = k.output("out", a if out is None else out, rows=rows, channels=channels, format=to)
    cast = partial(convert, source=source.format, target=result.format, rounding=rounding, overflow=overflow)

    def excused(actual: Term, value: Term) -> Term:
        if result.format.is_float:
            return same(actual, cast(flush(value, source.format)), result.format, "torch")
        return is_nan(value, source.format)

    result.expect_each("value", cast, source, order="torch", unless=excused)
    k.keep_rest("value", result)
