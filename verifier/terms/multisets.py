"""Claims about lists of unsigned keys, whatever their order. Each is one node, which the prover can reason about."""

from collections.abc import Iterator, Sequence
from functools import cache

from verifier.base.errors import InputError
from verifier.terms import FALSE, TRUE, Function, Term, all_of, ite


class Subset(Function):
    """Whether the first `size` operands are among the others, counting repeats; with `largest`, their largest."""

    def __init__(self, size: int, total: int, width: int, largest: bool) -> None:
        def subset(*keys: Term) -> Term:
            part, whole = _descending(keys[:size]), _descending(keys[size:])
            return all_of(map(Term.eq, part, whole)) if largest else _is_subsequence(part, whole)

        super().__init__(subset, *[width] * (size + total))
        self.size, self.largest = size, largest


_subset = cache(Subset)


def drawn_from(part: Sequence[Term], whole: Sequence[Term]) -> Term:
    """Whether no key is in `part` more often than in `whole`. Lists of one length are then permutations."""
    return _claim(part, whole, largest=False)


def largest_of(part: Sequence[Term], whole: Sequence[Term]) -> Term:
    """Whether `part` holds the largest keys of `whole`, in any order."""
    return _claim(part, whole, largest=True)


def _claim(part: Sequence[Term], whole: Sequence[Term], *, largest: bool) -> Term:
    if not 1 <= len(part) <= len(whole):
        raise InputError(f"a part of {len(whole)} elements has 1 to {len(whole)} of them, not {len(part)}")
    return _subset(len(part), len(whole), part[0].width, largest)(*part, *whole)


def _descending(keys: Sequence[Term]) -> list[Term]:
    keys = list(keys)
    for first, second in merge_exchange(len(keys)):
        a, b = keys[first], keys[second]
        keys[first], keys[second] = ite(a.ult(b), b, a), ite(a.ult(b), a, b)
    return keys


def merge_exchange(count: int) -> Iterator[tuple[int, int]]:
    """The comparators of Batcher's odd-even merge sort."""
    for level in range((count - 1).bit_length()):
        run = 1 << level  # The length of the sorted runs that this level merges in twos.
        for gap in (1 << shift for shift in range(level, -1, -1)):
            for first in range(count - gap):
                second = first + gap
                in_one_merge = first // (2 * run) == second // (2 * run)
                # A merge first pairs its two runs. Each later pass pairs an odd block of `gap` keys with the next.
                in_odd_block = bool(first & gap)
                if in_one_merge and in_odd_block == (gap < run):
                    yield first, second


def _is_subsequence(part: list[Term], whole: list[Term]) -> Term:
    # Whether the keys so far are found in `whole` with at most this many of its keys passed over.
    found = [TRUE] * (len(whole) - len(part) + 1)
    for position, key in enumerate(part):
        for passed, before in enumerate(found):
            found[passed] = before & key.eq(whole[position + passed]) | (found[passed - 1] if passed else FALSE)
    return found[-1]
