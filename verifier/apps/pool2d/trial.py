"""Checks one kernel under a schedule, on one shape or on all that it claims.

A property is proved only if the kernel's own proof and all of the schedule's hold. Runs can only refute.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple

from verifier.apps.pool2d.fuzz import Fuzzer
from verifier.apps.pool2d.inputs import BACKGROUND, Domain, Sparse, saved_numbers, saved_shape, shape_example
from verifier.apps.pool2d.integers import Truth, smallest
from verifier.apps.pool2d.proofs import CLAIMS, smallest_fault
from verifier.apps.pool2d.routine import Routine
from verifier.apps.pool2d.runs import Runs
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import ANY_SHAPE, BOUNDS, LARGEST_16_BIT_IMAGE, Shape
from verifier.apps.pool2d.ttnn_schedule import TtnnSchedule
from verifier.apps.pool2d.variant import Variant
from verifier.base.errors import InputError, UnsupportedError
from verifier.base.options import Options
from verifier.base.results import SEVERITY, Counterexample, Result, Value, Verdict
from verifier.solve.solver import UndecidedError

OUTPUT_PROPERTIES = ("max-value", "matching-index", "lowest-index")
_SCHEDULES = {"default": Schedule, "ttnn": TtnnSchedule}
_MOVES = "copies into Dst and out of it are exact; the kernel is launched afresh, with its `init`, for each window"


class Finding(NamedTuple):
    verdict: Verdict
    method: str = ""
    reason: str = ""
    counterexample: Counterexample | None = None


class Trial:
    def __init__(
        self,
        variant: Variant,
        routine: Routine,
        lemmas: Sequence[Result],
        options: Options,
        *,
        shape: Shape | None = None,
        schedule: str = "default",
        assume: Sequence[str] = (),
    ) -> None:
        self.variant, self.routine, self._options, self._shape = variant, routine, options, shape
        self._lemmas = {result.property: result for result in lemmas if result.kernel == variant.kernel}
        self.schedule = schedule_of(variant, routine, schedule)
        self._provable, self._assume = schedule == "default", assume
        checked = OUTPUT_PROPERTIES if not shape or shape.indices else OUTPUT_PROPERTIES[:1]
        self.fuzzer = Fuzzer(routine, self.schedule, Domain(routine.format, assume), checked)
        self._runs = Runs(self.fuzzer, self._can_run, options)
        self._proofs: dict[str, Finding] = {}
        self.schedule_properties = list(CLAIMS) if self._provable and options.only != "fuzz" else []
        self.properties = list(checked)
        if self._provable:
            chunked = len(routine.steps) > 1 and (not shape or self.schedule.chunks(shape) > 1)
            self.properties += ["chunk-invariant", "frame", "hazard-free"] if chunked else ["frame", "hazard-free"]

    def admits(self, shape: Shape) -> Truth:
        return (shape.dst_bits <= self.routine.format.width) & self.variant.claims(shape)

    def _can_run(self, shape: Shape) -> bool:
        return not shape.refusal() and self.admits(shape) and self._shape in (None, shape)

    def run(self, regressions: Sequence[Sequence[Value]], *, draw_shapes: bool) -> None:
        if self._shape and self.schedule.chunks(self._shape) > self.schedule.most_chunks:
            raise InputError(f"{self._shape} takes more chunks than '{self.variant.kernel}' has")
        for inputs in regressions:
            self._replay(saved_numbers(inputs))
        if self._options.only == "replay":
            return
        base = self._shape or self._smallest_shape()
        self._proofs |= {name: self._prove(name) for name in self.schedule_properties if name not in self._proofs}
        for lemma in self._lemmas.values():
            if lemma.property in (*OUTPUT_PROPERTIES, "chunk-invariant") and lemma.counterexample:
                self._runs.lift(lemma.counterexample, self._shape)
        if self._options.only == "prove":
            return
        if self._shape:
            self._runs.on_one_shape(self._shape)
        else:
            self._runs.on_all_shapes(base, draw_shapes)

    def _smallest_shape(self) -> Shape:
        """Shows that the question is not empty."""
        if self._can_run(Shape()):
            return Shape()
        try:
            found = smallest(ANY_SHAPE.legal & self.admits(ANY_SHAPE), Shape()._asdict(), self._options.timeout)
        except UndecidedError as error:
            raise UnsupportedError(f"cannot tell whether '{self.variant.kernel}' supports any shape: {error}") from None
        if found is None:
            raise InputError(f"'{self.variant.kernel}' supports no shape, so nothing would be checked")
        return Shape.of(found)

    def _replay(self, numbers: dict[str, int]) -> None:
        shape = Shape.of(numbers)
        if BACKGROUND in numbers and self._can_run(shape):
            self.fuzzer.run_as_it_is(Sparse.saved(shape, self.routine.format, numbers))
        elif (bare := saved_shape(numbers)) and self.admits(bare) and self._shape in (None, bare):
            for property in self.schedule_properties:
                for claim in CLAIMS[property]:
                    if claim.broken_at(self.schedule, numbers):
                        self._proofs[property] = _refuted_by_shape(claim.fault, numbers, "saved counterexample")

    def _prove(self, property: str) -> Finding:
        shape, deadline = self._shape or ANY_SHAPE, time.monotonic() + self._options.timeout
        for claim in CLAIMS[property]:
            try:
                admitted = shape.legal & self.admits(shape)
                fault = smallest_fault(claim, self.schedule, shape, admitted, deadline - time.monotonic())
            except UndecidedError as error:
                return Finding("unknown", reason=f"{error} (the limit is {self._options.timeout:g} s)")
            if fault:
                self._runs.probe(Shape.of(fault))
                return _refuted_by_shape(claim.fault, fault, "z3, integers")
        return Finding("proved", "z3, integers")

    def finding(self, property: str) -> Finding:
        if property in CLAIMS:
            return self._proofs.get(property, Finding("tested"))
        if example := self.fuzzer.found.get(property):
            return Finding("refuted", "a run of the whole pooling", counterexample=example)
        lemma = self._lemmas.get(property)
        if lemma and property not in OUTPUT_PROPERTIES and self._reaches(lemma.counterexample):
            return Finding("refuted", lemma.method, counterexample=lemma.counterexample)
        if self._options.only == "replay":
            return Finding("tested")
        if gap := self._gap(property):
            return Finding("unknown", reason=gap)
        if self._options.only == "fuzz":
            return Finding("tested")
        return Finding("proved", f"the kernel's proof ({lemma and lemma.method}) and the schedule's (z3, integers)")

    def _reaches(self, example: Counterexample | None) -> bool:
        """Whether the pooling makes the call that fails."""
        return bool(example and (not self._shape or (example.chunk or 0) < self.schedule.chunks(self._shape)))

    def _gap(self, property: str) -> str:
        """Why runs that found nothing amount to no verdict, if so."""
        kernel = self.variant.kernel
        if self._options.only == "fuzz" and self.fuzzer.cases.get(property) == 0:
            return "the fuzzer found no input that meets the assumptions"
        if not self._provable:
            return "" if self._options.only == "fuzz" else "no run failed, but this schedule has no proof"
        # Groups of channels lie side by side in Dst, so their results need `frame` too.
        for name in [property] if property == "hazard-free" else [property, "frame"]:
            if (lemma := self._lemmas.get(name)) is None:
                return f"'{kernel}' has no verdict on {name}"
            if lemma.verdict != ("tested" if self._options.only == "fuzz" else "proved"):
                return f"no run failed, but {name} of '{kernel}' is {lemma.verdict}: {_why(lemma)}"
        for name, finding in self._proofs.items():
            if finding.verdict != "proved":
                return f"no run failed, but {name} of the schedule is {finding.verdict}: {_why(finding)}"
        if leaks := self.routine.leaks:
            return f"'{kernel}' changes state that its next launch may read: {', '.join(leaks)}"
        return ""

    def overall(self) -> Finding:
        """The worst finding. Among refutations, one that shows a wrong output comes first."""
        findings = [self.finding(name) for name in (*self.properties, *self.schedule_properties)]
        return max(findings, key=lambda finding: SEVERITY.index(finding.verdict))

    def details(self, property: str) -> dict[str, Any]:
        """As arguments for `Job.result`."""
        cases = self.fuzzer.cases.get(property, self._lemmas[property].cases if property in self._lemmas else 0)
        return self.finding(property)._asdict() | {"cases": cases, "assumptions": self.assumptions}

    @property
    def assumptions(self) -> list[str]:
        bounds = [str(self._shape)] if self._shape else shape_bounds(self.routine.format.width)
        inherited = [
            text for name in self.properties if name in self._lemmas for text in self._lemmas[name].assumptions
        ]
        return list(dict.fromkeys([*bounds, *self._assume, _MOVES, *inherited, *self.routine.chip.assumptions]))


def schedule_of(variant: Variant, routine: Routine, kind: str = "default") -> Schedule:
    return _SCHEDULES[kind](
        rows=routine.rows,
        most_chunks=len(routine.steps),
        lanes=routine.lanes,
        footprint=routine.footprint,
        dst_tiles=routine.dst_tiles,
        index_bits=routine.format.width,
        whole_groups=variant.whole_groups,
    )


def shape_bounds(dst_bits: int) -> list[str]:
    narrow = f"in a 16-bit Dst, an image with indices has up to {LARGEST_16_BIT_IMAGE:,} elements"
    claimed = f"all shapes that the kernel claims, with {BOUNDS}"
    return [claimed, narrow] if dst_bits == 16 else [claimed]


def _refuted_by_shape(fault: str, numbers: dict[str, int], method: str) -> Finding:
    return Finding("refuted", method, counterexample=shape_example(fault, numbers))


def _why(finding: Finding | Result) -> str:
    return finding.counterexample.summary if finding.counterexample else finding.reason
