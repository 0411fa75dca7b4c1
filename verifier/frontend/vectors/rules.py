"""The changes to the vendor's compiler that alter results, and what we cannot tell. See docs/vectors.md."""

from typing import NamedTuple

from verifier.frontend.vectors.release import Release, Version


class Change(NamedTuple):
    """It came in a release from `earliest` to `latest`."""

    earliest: Version
    latest: Version
    text: str  # Follows "the compiler".


STORES_CONSTANTS = Change((6, 13), (7, 15), "can store a programmable constant")
UNSIGNED_BITS = Change((7, 14), (7, 14), "moves a vUInt to and from Dst unconverted")
SWAP_RESULTS = Change((7, 21), (7, 21), "knows that a swap changes its operands")
DROPS_DEAD_CODE = Change((7, 43), (7, 43), "drops unused values before it fuses")
FIXED_CONSTANTS = Change((7, 46), (7, 46), "takes 0, 1 and -1 from their registers")
UNSET_VALUES = Change((7, 49), (7, 49), "lets a variable begin where it is declared")
KEEPS_ZERO_COUNTS = Change((7, 62), (7, 62), "never tests the operand of lz in place of its result")
MERGING_IMMEDIATES = Change((7, 63), (7, 68), "uses SFPMULI and SFPADDI for any assignment under v_if")
FREE_IMMEDIATES = Change((7, 67), (7, 68), "uses SFPMULI and SFPADDI wherever the constant was loaded")
LEFT_PRODUCT = Change((7, 67), (7, 68), "fuses the left of two products")
MERGED_PRODUCTS = Change((7, 67), (7, 68), "fuses a product that was assigned under v_if")
IDENTITIES = Change((7, 67), (7, 68), "folds a*1, a*-1 and their like")
EXCHANGED_SIDES = Change((7, 70), (7, 75), "exchanges the sides of > and <=")
TOTAL_ORDER = Change((7, 75), (7, 75), "compares the bits of floats")
FUSING_FIRST = Change((7, 79), (7, 79), "prefers a multiply-add to SFPMULI and SFPADDI")

# What a trace does not show.
RUN_TIME_SCALARS = "does not know the value of a scalar argument"
ROLLED_LOOPS = "keeps a loop that it could unroll"
RUN_TIME_BRANCHES = "keeps a branch between a product and a sum"
NO_WAIT_FOR_RAW = "leaves no gap before a raw instruction"
TESTS_OPERAND = "tests the operand of lz in place of its result"


class Rules:
    """One reading of all that is in doubt. It notes which doubts arise, so that the other readings can be tried."""

    def __init__(self, release: Release, supposed: frozenset[str]) -> None:
        self._release, self._supposed = release, supposed
        self.doubts: set[str] = set()

    def suppose(self, text: str) -> bool:
        self.doubts.add(text)
        return text in self._supposed

    def has(self, change: Change) -> bool:
        if self._release.pinned >= change.latest:
            return True
        return self._release.latest >= change.earliest and self.suppose(change.text)

    @property
    def ignores_signed_zeros(self) -> bool:
        return "-fsigned-zeros" not in self._release.math_options

    @property
    def assumes_finite_values(self) -> bool:
        return "-fno-finite-math-only" not in self._release.math_options
