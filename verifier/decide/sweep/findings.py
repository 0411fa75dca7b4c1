"""What a sweep has found so far. Its size does not grow with the number of inputs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from verifier.base.profiles import BUCKET_BITS
from verifier.decide.sweep.judge import EXCEEDS, FAULT_SHIFT, MAY_EXCEED, MAY_FAULT
from verifier.terms.operators import Batch

Inputs = tuple[int, ...]  # The operands' bits, then those of whatever else the result depends on.
_BITS_COST = 4  # In choosing a plain example, one more bit of mantissa weighs as much as so many binades away from 1.


class Case(NamedTuple):
    """The greater is the one to show."""

    score: float
    inputs: Inputs


class Stretch(NamedTuple):
    first: int
    last: int
    inputs: int


class Findings(Struct):
    covered: int = 0  # Inputs that were run, or that the assumptions leave out.
    checked: int = 0  # Those that were run.
    seconds: float = 0
    worst: Case | None = None  # Scored by its error,
    violation: Case | None = None  # as is the worst that exceeds the bound.
    exceeding: dict[int, Stretch] = {}  # By bucket of the first operand.
    curve: dict[int, float] = {}
    faults: dict[int, Case] = {}  # By `Fault`, scored by plainness.
    fault_counts: dict[int, int] = {}
    doubts: dict[int, Inputs] = {}  # By MAY_EXCEED and MAY_FAULT: an input that could not be judged.

    @property
    def max_error(self) -> float:
        return self.worst.score if self.worst else 0

    def examples(self) -> "Findings":
        """Without the counts, so that a sweep can start from what a search has found."""
        return Findings(worst=self.worst, violation=self.violation, faults=dict(self.faults))

    def merge(self, other: "Findings") -> None:
        self.covered += other.covered
        self.checked += other.checked
        self.worst, self.violation = _greater(self.worst, other.worst), _greater(self.violation, other.violation)
        for bucket, stretch in other.exceeding.items():
            self._add_stretch(bucket, stretch)
        for bucket, error in other.curve.items():
            self.curve[bucket] = max(error, self.curve.get(bucket, 0))
        for kind, case in other.faults.items():
            self._add_fault(kind, case, other.fault_counts.get(kind, 0))
        self.doubts = other.doubts | self.doubts

    def add(self, columns: Sequence[Batch], operands: int, errors: Batch, states: Batch, seen: int) -> None:
        """`seen` has every bit that any of the states has."""

        def case(score: float, at: int | np.integer) -> Case:
            return Case(float(score), tuple([int(column[at]) for column in columns]))

        self.checked += len(errors)
        top = errors.argmax()
        first, shift = columns[0], 8 * columns[0].itemsize - BUCKET_BITS
        if errors[top] > 0:
            self.worst = _greater(self.worst, case(errors[top], top))
            for bucket, error in _largest_by_bucket(first, shift, errors).items():
                self.curve[bucket] = max(error, self.curve.get(bucket, 0))
        if seen & EXCEEDS:
            exceeds = (states & EXCEEDS).view(bool)
            top = top if exceeds[top] else np.where(exceeds, errors, -1).argmax()
            self.violation = _greater(self.violation, case(errors[top], top))
            for run in _runs_by_bucket(first[exceeds], shift):
                self._add_stretch(int(run[0]) >> shift, Stretch(int(run.min()), int(run.max()), len(run)))
        for kind in range(1, (seen >> FAULT_SHIFT) + 1):
            if count := int(np.count_nonzero(has_fault := states >> FAULT_SHIFT == kind)):
                # An example is on hand already if a long sweep goes on finding the fault.
                places = has_fault.argmax(keepdims=True) if kind in self.faults else np.flatnonzero(has_fault)
                scores = sum(_plainness(column[places]) for column in columns[:operands])
                self._add_fault(kind, case(np.max(scores), places[np.argmax(scores)]), count)
        for doubt in (MAY_EXCEED, MAY_FAULT):
            if seen & doubt:
                self.doubts.setdefault(doubt, case(0, (states & doubt).argmax()).inputs)

    def _add_stretch(self, bucket: int, new: Stretch) -> None:
        old = self.exceeding.get(bucket, new._replace(inputs=0))
        self.exceeding[bucket] = Stretch(min(old.first, new.first), max(old.last, new.last), old.inputs + new.inputs)

    def _add_fault(self, kind: int, case: Case, count: int) -> None:
        self.faults[kind] = max(case, self.faults.get(kind, case))
        self.fault_counts[kind] = self.fault_counts.get(kind, 0) + count


def _greater(old: Case | None, new: Case | None) -> Case | None:
    return max(filter(None, (old, new)), default=None)


def _plainness(bits: Batch) -> Batch:
    """Greater for floats that are nearer to 1 and have fewer digits."""
    wide = bits.astype(np.int64) << 32 - 8 * bits.itemsize
    significand = wide & 0x7FFFFF | 0x800000
    trailing_zeros = np.bitwise_count((significand & -significand) - 1).astype(np.int64)
    scores: Batch = _BITS_COST * trailing_zeros - abs((wide >> 23 & 0xFF) - 127) - (wide >> 31) / 2
    return scores


def _largest_by_bucket(bits: Batch, shift: int, errors: Batch) -> dict[int, float]:
    if (bucket := int(bits.min()) >> shift) == int(bits.max()) >> shift:
        return {bucket: float(errors.max())}
    largest = np.zeros(1 << BUCKET_BITS)
    np.maximum.at(largest, bits >> shift, errors)
    return {int(bucket): float(largest[bucket]) for bucket in np.flatnonzero(largest)}


def _runs_by_bucket(bits: Batch, shift: int) -> list[Batch]:
    if bits.min() >> shift == bits.max() >> shift:
        return [bits]
    bits = np.sort(bits)
    return np.split(bits, np.flatnonzero(np.diff(bits >> shift)) + 1)
