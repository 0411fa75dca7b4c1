"""Merges terms that are the same polynomial, such as a product and the sum of its partial products.

Each term gets a polynomial over the integers whose value is exactly the term's, read as unsigned. Its unknowns are
terms that are not arithmetic, and quotients floor(p / 2^k), which express slices and wrapping around.
"""

from collections import Counter
from collections.abc import Hashable
from itertools import accumulate, product

from verifier.solve.bounds import Bounds
from verifier.terms import Term, const, rewrite, walk
from verifier.terms import operators as op
from verifier.terms.operators import ones

Polynomial = dict[tuple[int, ...], int]  # Sorted numbers of unknowns -> a coefficient that is not zero.
_MOST_MONOMIALS, _HIGHEST_DEGREE = 2048, 8


def merge_equal_polynomials(root: Term) -> Term:
    """A term that equals the root for every input."""
    algebra, first = _Algebra(), dict[Hashable, Term]()

    def merged(_: Term, term: Term) -> Term:
        residue = _residue(algebra.polynomial(term), term.width)
        simplest = const(residue.get((), 0), term.width) if residue.keys() <= {()} else term
        return first.setdefault((term.width, frozenset(residue.items())), simplest)

    return rewrite([root], merged)[0]


def _sum(*scaled: tuple[int, Polynomial]) -> Polynomial:
    total: Counter[tuple[int, ...]] = Counter()
    for scale, polynomial in scaled:
        for monomial, coefficient in polynomial.items():
            total[monomial] += scale * coefficient
    return {monomial: coefficient for monomial, coefficient in total.items() if coefficient}


def _product(a: Polynomial, b: Polynomial) -> Polynomial:
    return _sum(*[(j * k, {tuple(sorted(x + y)): 1}) for (x, j), (y, k) in product(a.items(), b.items())])


def _residue(polynomial: Polynomial, bits: int) -> Polynomial:
    return {monomial: low for monomial, coefficient in polynomial.items() if (low := coefficient & ones(bits))}


class _Algebra:
    def __init__(self) -> None:
        self._bounds = Bounds()
        self._unknowns: dict[Hashable, int] = {}
        self._quotients: dict[Hashable, tuple[Polynomial, int]] = {}  # So that a quotient of one is one quotient.
        self._known: dict[Term, Polynomial] = {}

    def polynomial(self, root: Term) -> Polynomial:
        for term in walk([root], self._known):
            found = self._translate(term, [self._known[arg] for arg in term.args])
            self._known[term] = self._unknown(term) if found is None or len(found) > _MOST_MONOMIALS else found
        return self._known[root]

    def _translate(self, term: Term, args: list[Polynomial]) -> Polynomial | None:
        if term.value is not None:
            return _sum((term.value, {(): 1}))
        if term.op is op.NOT:
            return _sum((ones(term.width), {(): 1}), (-1, args[0]))
        if term.op is op.CONCAT:
            ends = accumulate(part.width for part in term.args)
            return _sum(*zip([1 << term.width - end for end in ends], args, strict=True))
        if term.op is op.EXTRACT:
            above = [self._bits_from(term.args[0], low) for low in (term.low, term.low + term.width)]
            return _sum((1, above[0]), (-1 << term.width, above[1]))
        if term.op is op.AND and (mask := term.args[1].value) and mask == ones(mask.bit_length()):
            return _sum((1, args[0]), (-(mask + 1), self._bits_from(term.args[0], mask.bit_length())))
        if term.op in (op.ADD, op.SUB):
            whole = _sum((1, args[0]), (1 if term.op is op.ADD else -1, args[1]))
        elif term.op is op.MUL and _small_product(*args):
            whole = _product(*args)
        else:
            return None
        if term.op is not op.SUB and self._bounds.unwrapped(term)[1] <= ones(term.width):
            return whole
        return _sum((1, whole), (-1 << term.width, self._quotient(whole, term.width)))

    def _bits_from(self, term: Term, low: int) -> Polynomial:
        least, most = (bound >> low for bound in self._bounds[term])
        return _sum((least, {(): 1})) if least == most else self._quotient(self._known[term], low)

    def _quotient(self, polynomial: Polynomial, bits: int) -> Polynomial:
        """floor(polynomial / 2^bits). Whole multiples move out, so that equal remainders share one unknown."""
        whole, rest = {m: c >> bits for m, c in polynomial.items()}, _residue(polynomial, bits)
        if rest.keys() <= {()}:
            return _sum((1, whole))
        if inner := self._quotients.get(frozenset(rest.items())):
            rest, bits = inner[0], inner[1] + bits
        unknown = self._unknown((bits, frozenset(rest.items())))
        self._quotients[frozenset(unknown.items())] = rest, bits
        return _sum((1, whole), (1, unknown))

    def _unknown(self, key: Hashable) -> Polynomial:
        return {(self._unknowns.setdefault(key, len(self._unknowns)),): 1}


def _small_product(a: Polynomial, b: Polynomial) -> bool:
    degree = sum(max(map(len, factor), default=0) for factor in (a, b))
    return len(a) * len(b) <= _MOST_MONOMIALS and degree <= _HIGHEST_DEGREE
