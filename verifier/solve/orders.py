"""The orders in which kernels compare values, and what a formula of one or two values means in such an order."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise

import numpy as np

from verifier.solve.lemmas import LEMMA_SECONDS, always, example, operand
from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.terms import FALSE, TRUE, Evaluator, Term, const, ite, substitute
from verifier.terms.operators import Batch, dtype, ones

EXPONENT_BITS = 8
_REFINEMENTS = 8
_TABLES_KEPT = 512  # Most kernels compare in the same few ways.
_SOMETIMES_FALSE, _SOMETIMES_TRUE = 1, 2  # A table entry is the union of what was seen; 0 cannot occur.
_OPEN = _SOMETIMES_FALSE | _SOMETIMES_TRUE
Tree = int | list[tuple[int, "Tree"]]  # An entry, or the first cell and the subtree of each run of cells.


@dataclass(frozen=True)
class Order:
    """A total order on bit patterns, cut into cells: the zeros, the subnormals, the NaNs and so on."""

    width: int
    flips: tuple[int, int]  # A value's rank is the value XOR flips[its top bit].
    cuts: tuple[int, ...]  # The lowest rank of each cell; the first is 0.

    def rank(self, value: Term) -> Term:
        return value ^ ite(value.sign, value.like(self.flips[1]), self.flips[0])

    def rank_of(self, value: int) -> int:
        return value ^ self.flips[value >> (self.width - 1)]

    def value_of(self, rank: int) -> int:
        return next(rank ^ flip for flip in self.flips if self.rank_of(rank ^ flip) == rank)

    @property
    def cells(self) -> list[tuple[int, int]]:
        """The first rank of each cell, and the one after its last."""
        return list(pairwise((*self.cuts, 1 << self.width)))

    def within(self, value: Term, low: int, end: int) -> Term:
        return self.rank(value).uge(low) & self.rank(value).ule(end - 1)

    def samples(self, low: int, end: int) -> list[int]:
        ranks = {low, low + 1, low + (end - low) // 3, (low + end) // 2, end - 2, end - 1}
        return [self.value_of(rank) for rank in sorted(ranks) if low <= rank < end]

    @cached_property
    def all_samples(self) -> list[int]:
        return [value for cell in self.cells for value in self.samples(*cell)]


@cache
def sign_magnitude(width: int) -> Order:
    """The order of floats."""
    top = 1 << (width - 1)
    least_normal = top >> EXPONENT_BITS if width > EXPONENT_BITS + 2 else 1
    infinity = top - least_normal
    magnitudes = {0, 1, least_normal, infinity, infinity + 1}
    cuts = {0, *[top + sign * size for size in magnitudes for sign in (1, -1)]} - {1 << width}
    return Order(width, (top, ones(width)), tuple(sorted(cuts)))


@cache
def orders(width: int) -> tuple[Order, ...]:
    """Sign-magnitude, two's complement and unsigned."""
    top = 1 << (width - 1)
    cuts = tuple(sorted({0, 1, top, top + 1, ones(width)}))
    return sign_magnitude(width), Order(width, (top, top), cuts), Order(width, (0, 0), cuts)


def sampled(formula: Term, width: int, *values: list[int]) -> Batch:
    """The formula at every mix of these values, with an axis for each operand."""
    inputs = [operand(position, width) for position in range(len(values))]
    grids = np.meshgrid(*[np.array(axis, dtype(width)) for axis in values], indexing="ij", sparse=True)
    return np.broadcast_to(Evaluator(inputs, [formula])(grids)[0], [len(axis) for axis in values])


def fingerprint(view: Term, width: int) -> bytes:
    """Equal for formulas of one value that mean the same, and seldom for others."""
    return sampled(view, width, sign_magnitude(width).all_samples).tobytes()


class TruthTable:
    """A predicate of one or two values, as far as their cells and their order decide it."""

    def __init__(self, predicate: Term, order: Order) -> None:
        self._predicate, self._order = predicate, order
        # By relation (below, equal, above), cell of the first value, cell of the second.
        self.entries = np.zeros((3, len(order.cuts), len(order.cuts)), np.uint8)
        self._observe(order.all_samples)

    def _observe(self, values: list[int]) -> None:
        order = self._order
        ranks = np.array([order.rank_of(value) for value in values], np.uint64)
        cells = np.searchsorted(np.array(order.cuts, np.uint64), ranks, side="right") - 1
        relation = (ranks[:, None] >= ranks).astype(int) + (ranks[:, None] > ranks)
        outcomes = sampled(self._predicate, order.width, values, values)
        seen = np.where(outcomes, _SOMETIMES_TRUE, _SOMETIMES_FALSE)
        np.bitwise_or.at(self.entries, (relation, cells[:, None], cells), seen.astype(np.uint8))

    def confirm(self) -> None:
        """Samples only suggest the entries. Has z3 prove them, and leaves them all open if it cannot."""
        values = [operand(position, self._order.width) for position in (0, 1)]
        a, b = ranks = [self._order.rank(value) for value in values]
        for _ in range(_REFINEMENTS):
            explained = self.formula(a.ule(b), b.ule(a), lambda which, cut: ranks[which].uge(cut), self._predicate)
            try:
                miss = solve(explained ^ self._predicate, LEMMA_SECONDS)
            except UndecidedError:
                break
            if miss is None:
                return
            self._observe([miss.get(value, 0) for value in values])
        self.entries[:] = _OPEN

    def formula(self, at_most: Term, at_least: Term, reaches: Callable[[int, int], Term], otherwise: Term) -> Term:
        """The predicate, given how the values compare and which cuts each reaches; `otherwise` fills open entries."""
        leaves = (FALSE, FALSE, TRUE, otherwise)

        def by_cell(tree: Tree, which: int) -> Term:
            if isinstance(tree, int):
                return leaves[tree]
            (_, first), *runs = tree
            result = by_cell(first, which + 1)
            for cell, run in runs:
                result = ite(reaches(which, self._order.cuts[cell]), by_cell(run, which + 1), result)
            return result

        below, equal, above = [by_cell(tree, 0) for tree in _trees(self.entries.tobytes(), len(self._order.cuts))]
        return ite(at_most, ite(at_least, equal, below), above)


@lru_cache(_TABLES_KEPT)
def open_entries(predicate: Term, order: Order) -> int:
    """How much of the predicate the order leaves undecided, as far as samples show."""
    return int((TruthTable(predicate, order).entries == _OPEN).sum())


@lru_cache(_TABLES_KEPT)
def proved_table(predicate: Term, order: Order) -> TruthTable:
    table = TruthTable(predicate, order)
    table.confirm()
    return table


@cache
def _trees(entries: bytes, cells: int) -> list[Tree]:
    return [_tree(part) for part in np.frombuffer(entries, np.uint8).reshape(-1, cells, cells)]


def _tree(entries: Batch) -> Tree:
    """Merges neighbouring cells that differ only in entries that cannot occur."""
    if entries.ndim == 0:
        return int(entries)
    runs = [(0, entries[0])]
    for cell, entry in enumerate(entries):
        start, run = runs[-1]
        if ((run == entry) | (run == 0) | (entry == 0)).all():
            runs[-1] = start, run | entry
        else:
            runs.append((cell, entry))
    return [(cell, _tree(run)) for cell, run in runs]


def collapse(view: Term, base: Term, width: int) -> list[tuple[Term, Term]] | None:
    """How `view` is `base` after some cells, such as the subnormals, have each been replaced by one value.

    Gives each such cell's test and its replacement, or None if the two formulas are not related so.
    """
    order, value = sign_magnitude(width), operand(0, width)
    replaced, collapsed = [], value
    for cell in order.cells:
        points = order.samples(*cell)
        results = sampled(view, width, points)
        if (results != sampled(base, width, points)).any():
            replacement = example(base.eq(int(results[0])), width) if (results == results[0]).all() else None
            if replacement is None:
                return None
            replaced.append((order.within(value, *cell), const(replacement, width)))
            collapsed = ite(*replaced[-1], collapsed)
    return replaced if always(view.eq(substitute([base], {value: collapsed})[0])) else None
