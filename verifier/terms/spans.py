"""Interval analysis: turns a graph into one that bounds its values. Tests hold each rule to its operator."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from verifier.terms import operators as op
from verifier.terms.function import expand_functions
from verifier.terms.graph import rebuild, walk
from verifier.terms.term import Term, all_of, concat, const, ite


class Span(NamedTuple):
    """The values from `first` up to `last`. It may wrap around, so that small signed numbers have a short one."""

    first: Term
    last: Term

    @classmethod
    def whole(cls, width: int) -> "Span":
        return cls(const(0, width), const(-1, width))

    @property
    def is_point(self) -> Term:
        return self.first.eq(self.last)

    @property
    def length(self) -> Term:
        """One less than the number of its values."""
        return self.last - self.first

    def holds(self, value: Term) -> Term:
        return (value - self.first).ule(self.length)

    def only_if(self, condition: Term) -> "Span":
        return _either(condition, self, Span.whole(self.first.width))

    @property
    def unsigned(self) -> "Span":
        return self.only_if(self.first.ule(self.last))

    @property
    def free_bits(self) -> Term:
        """Of an unsigned span: those in which its values may differ."""
        apart = self.first ^ self.last
        return apart if apart.width == 1 else const(-1, apart.width) >> apart.leading_zeros()


def spans(roots: Sequence[Term], given: Mapping[Term, Span]) -> list[Span]:
    """For variables within the given spans. The others may have any value."""
    roots, found = expand_functions(list(roots)), dict(given)
    for term in walk(roots, given):
        if term.value is not None:
            found[term] = Span(term, term)
        else:
            found[term] = span_of(term, [found[arg] for arg in term.args]) if term.op else Span.whole(term.width)
    return [found[root] for root in roots]


def span_of(term: Term, operands: Sequence[Span]) -> Span:
    if term.op in _WRAPPING:
        return _WRAPPING[term.op](term, *operands)
    if term.op not in _UNSIGNED:
        return Span.whole(term.width)
    exact = rebuild(term, tuple([operand.first for operand in operands]))
    bounded = _UNSIGNED[term.op](term, *[operand.unsigned for operand in operands])
    return _either(all_of(operand.is_point for operand in operands), Span(exact, exact), bounded)


def _either(condition: Term, a: Span, b: Span) -> Span:
    return Span(ite(condition, a.first, b.first), ite(condition, a.last, b.last))


def _least(a: Term, b: Term) -> Term:
    return ite(a.ult(b), a, b)


def _most(a: Term, b: Term) -> Term:
    return ite(a.ult(b), b, a)


def _add(_: Term, a: Span, b: Span) -> Span:
    return Span(a.first + b.first, a.last + b.last).only_if(a.length.ule(~b.length))


def _subtract(_: Term, a: Span, b: Span) -> Span:
    return Span(a.first - b.last, a.last - b.first).only_if(a.length.ule(~b.length))


def _extract(term: Term, a: Span) -> Span:
    above = Span(*[end.bits(end.width - 1, term.low) for end in a])
    fits = above.length.ule(op.ones(term.width)) & a.length.ule(op.ones(a.first.width) - op.ones(term.low))
    return Span(*[end.bits(term.width - 1, 0) for end in above]).only_if(fits)


def _choose(_: Term, condition: Span, a: Span, b: Span) -> Span:
    low, high = a.unsigned, b.unsigned
    hull = Span(_least(low.first, high.first), _most(low.last, high.last))
    return _either(condition.is_point, _either(condition.first, a, b), hull)


def _less(_: Term, a: Span, b: Span) -> Span:
    return Span(a.last.ult(b.first), a.first.ult(b.last))


def _signed_less(term: Term, *pair: Span) -> Span:
    sign = 1 << pair[0].first.width - 1
    return _less(term, *[Span(each.first ^ sign, each.last ^ sign).unsigned for each in pair])


def _multiply(term: Term, a: Span, b: Span) -> Span:
    fits = (a.last.leading_zeros() + b.last.leading_zeros()).uge(term.width)
    return Span(a.first * b.first, a.last * b.last).only_if(fits)


def _and(_: Term, a: Span, b: Span) -> Span:
    possible = (a.last | a.free_bits) & (b.last | b.free_bits)
    return Span(a.first & b.first & ~(a.free_bits | b.free_bits), _least(possible, _least(a.last, b.last)))


def _or(_: Term, a: Span, b: Span) -> Span:
    certain = a.first & ~a.free_bits | b.first & ~b.free_bits
    return Span(_most(certain, _most(a.first, b.first)), a.last | b.last | a.free_bits | b.free_bits)


def _xor(_: Term, a: Span, b: Span) -> Span:
    free, value = a.free_bits | b.free_bits, a.first ^ b.first
    return Span(value & ~free, value | free)


def _shift_left(term: Term, a: Span, amount: Span) -> Span:
    is_zero = a.last.eq(0) | amount.first.uge(term.width)
    return Span(a.first << amount.first, a.last << amount.last).only_if(
        is_zero | amount.last.ule(a.last.leading_zeros())
    )


def _shift_right(_: Term, a: Span, amount: Span) -> Span:
    return Span(a.first >> amount.last, a.last >> amount.first)


def _shift_signed(term: Term, a: Span, amount: Span) -> Span:
    negative = Span(a.first.ashr(amount.first), a.last.ashr(amount.last))
    return _either(a.first.sign, negative, _shift_right(term, a, amount).only_if(~a.last.sign))


_WRAPPING: dict[object, Callable[..., Span]] = {
    op.NOT: lambda _, a: Span(~a.last, ~a.first),
    op.ADD: _add,
    op.SUB: _subtract,
    op.EXTRACT: _extract,
    op.ITE: _choose,
    op.SLT: _signed_less,
}
_UNSIGNED: dict[object, Callable[..., Span]] = {
    op.AND: _and,
    op.OR: _or,
    op.XOR: _xor,
    op.MUL: _multiply,
    op.SHL: _shift_left,
    op.LSHR: _shift_right,
    op.ASHR: _shift_signed,
    op.ULT: _less,
    op.EQ: lambda _, a, b: Span(const(0, 1), a.first.ule(b.last) & b.first.ule(a.last)),
    op.CLZ: lambda _, a: Span(a.last.leading_zeros(), a.first.leading_zeros()),
    op.CONCAT: lambda _, *parts: Span(concat(*[part.first for part in parts]), concat(*[part.last for part in parts])),
}
