"""One interned node type for bit-vector terms. Equal expressions are the same object."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NoReturn

from verifier.terms import operators as op
from verifier.terms.operators import MAX_WIDTH, Operator, Shape, ones
from verifier.terms.origin import Origin

if TYPE_CHECKING:
    from verifier.terms.function import Function


class Term:
    """A bit-vector of 1 to 64 bits; one bit is a truth value. Plain integers mix in at the term's width.

    `==` is identity. Use `eq`, `ult`, `slt` and their kin to compare values.
    """

    __slots__ = ("args", "low", "name", "op", "origin", "value", "width")
    op: Operator | Function | None  # None for constants and variables.
    args: tuple[Term, ...]
    width: int
    value: int | None  # Set for constants.
    name: str  # Set for variables.
    origin: Origin  # Set for variables only.
    low: int

    @property
    def shape(self) -> Shape:
        return Shape(self.width, tuple([arg.width for arg in self.args]), self.low)

    def __bool__(self) -> NoReturn:
        raise TypeError("a term has no truth value yet: use &, |, ~ and ite() in place of and, or, not and if")

    def __repr__(self) -> str:
        if self.op is None:
            return self.name or f"{self.value:#x}:{self.width}"
        return f"<{self.op.name}:{self.width}>"

    def like(self, other: Term | int) -> Term:
        """`other` as a term of this width."""
        if type(other) is bool:  # As from `a != b`, which is Python's True whatever the values are.
            raise TypeError(f"a term meets Python's {other}: compare with .eq() and .ne(), or write const(flag, 1)")
        if not isinstance(other, Term):
            if abs(other) >> self.width:
                raise TypeError(f"{other:#x} does not fit a {self.width}-bit term")
            return const(other, self.width)
        if other.width != self.width:
            raise TypeError(f"a {self.width}-bit term meets a {other.width}-bit term: use zext(), sext() or bits()")
        return other

    def __invert__(self) -> Term:
        return simplify.apply(op.NOT, (self,), self.width)

    def __neg__(self) -> Term:
        return 0 - self

    def __and__(self, other: Term | int) -> Term:
        return simplify.apply(op.AND, (self, self.like(other)), self.width)

    def __or__(self, other: Term | int) -> Term:
        return simplify.apply(op.OR, (self, self.like(other)), self.width)

    def __xor__(self, other: Term | int) -> Term:
        return simplify.apply(op.XOR, (self, self.like(other)), self.width)

    def __add__(self, other: Term | int) -> Term:
        return simplify.apply(op.ADD, (self, self.like(other)), self.width)

    def __sub__(self, other: Term | int) -> Term:
        return simplify.apply(op.SUB, (self, self.like(other)), self.width)

    def __rsub__(self, other: int) -> Term:
        return self.like(other) - self

    def __mul__(self, other: Term | int) -> Term:
        return simplify.apply(op.MUL, (self, self.like(other)), self.width)

    __rand__, __ror__, __rxor__, __radd__, __rmul__ = __and__, __or__, __xor__, __add__, __mul__

    def _shift(self, operator: Operator, amount: Term | int) -> Term:
        amount = amount if isinstance(amount, Term) else const(min(amount, self.width), self.width)
        return simplify.apply(operator, (self, amount.zext(self.width)), self.width)

    def __lshift__(self, amount: Term | int) -> Term:
        """The amount is unsigned and may be narrower. The width or more shifts every bit out."""
        return self._shift(op.SHL, amount)

    def __rshift__(self, amount: Term | int) -> Term:
        return self._shift(op.LSHR, amount)

    def ashr(self, amount: Term | int) -> Term:
        return self._shift(op.ASHR, amount)

    def eq(self, other: Term | int) -> Term:
        return simplify.apply(op.EQ, (self, self.like(other)), 1)

    def ne(self, other: Term | int) -> Term:
        return ~self.eq(other)

    def ult(self, other: Term | int) -> Term:
        return simplify.apply(op.ULT, (self, self.like(other)), 1)

    def ule(self, other: Term | int) -> Term:
        return ~self.ugt(other)

    def ugt(self, other: Term | int) -> Term:
        return self.like(other).ult(self)

    def uge(self, other: Term | int) -> Term:
        return ~self.ult(other)

    def slt(self, other: Term | int) -> Term:
        return simplify.apply(op.SLT, (self, self.like(other)), 1)

    def sle(self, other: Term | int) -> Term:
        return ~self.sgt(other)

    def sgt(self, other: Term | int) -> Term:
        return self.like(other).slt(self)

    def sge(self, other: Term | int) -> Term:
        return ~self.slt(other)

    def implies(self, other: Term) -> Term:
        return ~self | other

    def bits(self, high: int, low: int) -> Term:
        """Bits `high` down to `low`, both included."""
        if not 0 <= low <= high < self.width:
            raise TypeError(f"a {self.width}-bit term has no bits {high}..{low}")
        return simplify.apply(op.EXTRACT, (self,), high - low + 1, low)

    def bit(self, position: int) -> Term:
        return self.bits(position, position)

    @property
    def sign(self) -> Term:
        return self.bit(self.width - 1)

    def zext(self, width: int) -> Term:
        return self if width == self.width else concat(const(0, width - self.width), self)

    def sext(self, width: int) -> Term:
        return self if width == self.width else concat(ite(self.sign, const(-1, width - self.width), 0), self)

    def leading_zeros(self) -> Term:
        return simplify.apply(op.CLZ, (self,), self.width)


_interned: dict[Any, Term] = {}


def _intern(key: Any, operator: Operator | Function | None, args: tuple[Term, ...], width: int, low: int = 0) -> Term:
    if not 1 <= width <= MAX_WIDTH:
        raise TypeError(f"a term has 1 to {MAX_WIDTH} bits, not {width}")
    term = _interned[key] = Term()
    term.op, term.args, term.width, term.low, term.value, term.name = operator, args, width, low, None, ""
    return term


def const(value: int, width: int) -> Term:
    """`value` modulo 2 ** width."""
    key = (value & ones(width), width)
    term = _interned.get(key)
    if term is None:
        term = _intern(key, None, (), width)
        term.value = key[0]
    return term


def var(name: str, width: int, origin: Origin = Origin.STATE) -> Term:
    """An arbitrary value. The same name, width and origin give the same variable."""
    key = (name, width, origin._value_)  # Hashing the member itself is slow.
    term = _interned.get(key)
    if term is None:
        term = _intern(key, None, (), width)
        term.name, term.origin = name, origin
    return term


def node(operator: Operator | Function, args: tuple[Term, ...], width: int, low: int = 0) -> Term:
    """A node exactly as given, with no simplification."""
    key = (operator, args, width, low)
    term = _interned.get(key)
    return _intern(key, operator, args, width, low) if term is None else term


FALSE, TRUE = const(0, 1), const(1, 1)


_memos: list[dict[Any, Any]] = []


def memo() -> dict[Any, Any]:
    """A place for work on terms that jobs share. It is emptied whenever the graph is freed."""
    _memos.append({})
    return _memos[-1]


def _clear_memos() -> None:
    for each in (simplify.results, *_memos):
        each.clear()


def forget(*, beyond: int = 0) -> None:
    """Frees the graph between jobs, if it has more nodes than `beyond`. Terms that outlive this only lose sharing."""
    if len(_interned) <= beyond:
        return
    _interned.clear()
    _interned.update({(0, 1): FALSE, (1, 1): TRUE})
    _clear_memos()


def forget_nodes() -> None:
    """As `forget`, within a job: variables and constants stay what they are."""
    for key in [key for key, term in _interned.items() if term.op]:
        del _interned[key]
    _clear_memos()


def ite(condition: Term, then: Term | int, otherwise: Term | int) -> Term:
    """`then` where the condition holds, else `otherwise`. At least one of the two must be a term."""
    if type(condition) is not Term:
        raise TypeError(f"ite() needs a term as its condition, not {condition!r}: compare with .eq(), not ==")
    if type(then) is type(otherwise) is Term and then.width == otherwise.width and condition.width == 1:
        return simplify.apply(op.ITE, (condition, then, otherwise), then.width)
    typed = then if isinstance(then, Term) else otherwise
    if not isinstance(typed, Term):
        raise TypeError("ite() cannot tell the width of two plain integers: wrap one in const(value, width)")
    return simplify.apply(op.ITE, (TRUE.like(condition), typed.like(then), typed.like(otherwise)), typed.width)


def concat(*parts: Term) -> Term:
    """The first part lands in the highest bits."""
    return simplify.apply(op.CONCAT, parts, sum([part.width for part in parts]))


def _balanced(combine: Callable[[Term, Term], Term], terms: list[Term]) -> Term:
    half = len(terms) // 2
    return combine(_balanced(combine, terms[:half]), _balanced(combine, terms[half:])) if half else terms[0]


def all_of(conditions: Iterable[Term]) -> Term:
    return _balanced(Term.__and__, list(conditions) or [TRUE])


def any_of(conditions: Iterable[Term]) -> Term:
    return _balanced(Term.__or__, list(conditions) or [FALSE])


def given(condition: Term, term: Term) -> Term:
    """A term, no larger, that equals `term` wherever the condition holds."""
    if term.op is op.ITE:
        test, then, otherwise = term.args
        if test is condition or (condition.op is op.AND and test in condition.args):
            return given(condition, then)
        if condition.op is op.NOT and test is condition.args[0]:
            return given(condition, otherwise)
    if term.op is op.CONCAT:
        return concat(*[given(condition, part) for part in term.args])
    return term


# The rules are written with Term's operators, and those operators run the rules.
from verifier.terms import simplify  # noqa: E402
