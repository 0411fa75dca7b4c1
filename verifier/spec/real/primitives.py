"""The functions of one number that libraries compute: in float64, as Arb's balls, and as Arb's power series."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from math import inf, log
from typing import Any

import numpy as np
from flint import arb, fmpq

from verifier.terms.floats.double import HostOperator

# numpy and scipy are trusted to be this close, relative to the result: 4,096 units in float64's last place.
LIBRARY_ERROR = 2.0**-40
_MOST_EXACT_BITS = 1 << 16


@dataclass(frozen=True)
class Primitive:
    name: str
    fast: Callable[..., Any]
    ball: Callable[[arb], arb]
    derivative: Callable[[Any], Any] | None  # Of a power series.
    exact_at: dict[float, float]  # Has each end of the domain whose value is not irrational. A zero keeps its sign.
    slope: int = 1  # 1 if it only rises, -1 if it only falls, else 0.
    domain: tuple[float, float] = -inf, inf  # Outside it, the result is NaN.
    error_floor: float = 0  # Near a zero that the library does not aim at, its error is relative to this instead.
    rational: Callable[[fmpq], fmpq | None] = field(default=lambda _: None)  # The value, where it is rational.

    @cached_property
    def operator(self) -> HostOperator:
        return HostOperator(self.name, self.fast)


def rational_power(base: fmpq, power: fmpq) -> fmpq | None:
    """Of a positive base. None if it is irrational, or too long to write out."""
    if base == 1:
        return base
    if max(abs(power.p), power.q) * base.height_bits() > _MOST_EXACT_BITS:
        return None
    root = fmpq(base.p.root(int(power.q)), base.q.root(int(power.q)))
    return root ** int(power.p) if root ** int(power.q) == base else None


def _rational_cube_root(x: fmpq) -> fmpq | None:
    root = rational_power(abs(x), fmpq(1, 3))
    return -root if root is not None and x < 0 else root


def _logarithm(name: str, fast: Callable[..., Any], base: int) -> Primitive:
    def whole(x: fmpq) -> fmpq | None:
        guess = round(log(int(x.p), base) - log(int(x.q), base))
        return fmpq(guess) if fmpq(base) ** guess == x else None

    return Primitive(
        name,
        fast,
        lambda x: x.log_base(base),
        lambda s: 1 / s / arb(base).log(),
        _LOG,
        domain=_POSITIVE,
        rational=whole,
    )


def _scipy(name: str, *first: float) -> Callable[..., Any]:
    def call(x: Any) -> Any:
        import scipy.special  # type: ignore[import-untyped]  # Slow to import, and seldom needed.

        return getattr(scipy.special, name)(*first, x)

    return call


def _bell(s: Any) -> Any:
    return (-s * s).exp() * (2 / arb.const_sqrt_pi())


def _cosh(s: Any) -> Any:
    return (s.exp() + (-s).exp()) / 2


_ODD = {-inf: -inf, 0.0: 0.0, inf: inf}
_SATURATING = {-inf: -1.0, 0.0: 0.0, inf: 1.0}
_POLES_AT_ONE = {-1.0: -inf, 0.0: 0.0, 1.0: inf}
_EXP = {-inf: 0.0, 0.0: 1.0, inf: inf}
_LOG = {0.0: -inf, 1.0: 0.0, inf: inf}
_RISING_FROM_ONE = {0.0: 1.0, inf: inf}
_POSITIVE, _UNIT, _FINITE = (0, inf), (-1, 1), (-np.finfo(float).max, np.finfo(float).max)

# Those whose names begin with an underscore serve the definitions in expression.py, and take no negative numbers.
_ALL = [
    Primitive("exp", np.exp, arb.exp, lambda s: s.exp(), _EXP),
    Primitive("expm1", np.expm1, arb.expm1, lambda s: s.exp(), _ODD | {-inf: -1}),
    Primitive(
        "exp2",
        np.exp2,
        lambda x: 2**x,
        lambda s: (s * arb.const_log2()).exp() * arb.const_log2(),
        _EXP,
        rational=lambda x: rational_power(fmpq(2), x),
    ),
    Primitive("log", np.log, arb.log, lambda s: 1 / s, _LOG, domain=_POSITIVE),
    Primitive("log1p", np.log1p, arb.log1p, lambda s: 1 / (1 + s), {-1: -inf, 0: 0, inf: inf}, domain=(-1, inf)),
    _logarithm("log2", np.log2, 2),
    _logarithm("log10", np.log10, 10),
    Primitive(
        "sqrt",
        np.sqrt,
        arb.sqrt,
        lambda s: s.rsqrt() / 2,
        {0: 0, 1: 1, inf: inf},
        domain=_POSITIVE,
        rational=lambda x: rational_power(x, fmpq(1, 2)),
    ),
    Primitive(
        "cbrt",
        np.cbrt,
        lambda x: x.sgn() * abs(x).root(3),
        lambda s: (s * s) ** fmpq(-1, 3) / 3,
        _ODD,
        rational=_rational_cube_root,
    ),
    Primitive("sin", np.sin, arb.sin, lambda s: s.cos(), {0: 0}, slope=0, domain=_FINITE),
    Primitive("cos", np.cos, arb.cos, lambda s: -s.sin(), {0: 1}, slope=0, domain=_FINITE),
    Primitive("asin", np.arcsin, arb.asin, lambda s: (1 - s * s).rsqrt(), {0: 0}, domain=_UNIT),
    Primitive("acos", np.arccos, arb.acos, lambda s: -(1 - s * s).rsqrt(), {1: 0}, slope=-1, domain=_UNIT),
    Primitive("atan", np.arctan, arb.atan, lambda s: 1 / (1 + s * s), {0: 0}),
    Primitive("sinh", np.sinh, arb.sinh, _cosh, _ODD),
    Primitive("_cosh", np.cosh, arb.cosh, lambda s: (s.exp() - (-s).exp()) / 2, _RISING_FROM_ONE, domain=_POSITIVE),
    Primitive("tanh", np.tanh, arb.tanh, lambda s: 1 / (_cosh(s) * _cosh(s)), _SATURATING),
    Primitive("asinh", np.arcsinh, arb.asinh, lambda s: (s * s + 1).rsqrt(), _ODD),
    Primitive("acosh", np.arccosh, arb.acosh, lambda s: (s * s - 1).rsqrt(), {1: 0, inf: inf}, domain=(1, inf)),
    Primitive("atanh", np.arctanh, arb.atanh, lambda s: 1 / (1 - s * s), _POLES_AT_ONE, domain=_UNIT),
    Primitive("erf", _scipy("erf"), arb.erf, _bell, _SATURATING),
    Primitive("erfc", _scipy("erfc"), arb.erfc, lambda s: -_bell(s), {-inf: 2, 0: 1, inf: 0}, slope=-1),
    Primitive("erfinv", _scipy("erfinv"), arb.erfinv, None, _POLES_AT_ONE, domain=_UNIT),
    Primitive("_i0", _scipy("i0"), lambda x: x.bessel_i(0), None, _RISING_FROM_ONE, domain=_POSITIVE),
    Primitive("_i1", _scipy("i1"), lambda x: x.bessel_i(1), None, {0: 0, inf: inf}, domain=_POSITIVE),
    Primitive(
        "_lgamma",
        _scipy("gammaln"),
        arb.lgamma,
        None,
        {0: inf, 1: 0, 2: 0, inf: inf},
        slope=0,
        domain=_POSITIVE,
        error_floor=1,
    ),
    Primitive("_digamma", _scipy("digamma"), arb.digamma, None, {0: -inf, inf: inf}, domain=_POSITIVE, error_floor=1),
    Primitive(
        "_trigamma", _scipy("zeta", 2), lambda x: arb(2).zeta(x), None, {0: inf, inf: 0}, slope=-1, domain=_POSITIVE
    ),
]
PRIMITIVES = {primitive.name: primitive for primitive in _ALL}
