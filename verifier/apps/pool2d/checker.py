"""Decides the properties of one kernel under a schedule, on one shape or on all that it claims.

A property is proved only if the kernel's own proof and all of the schedule's hold.
"""

from collections.abc import Iterator
from functools import lru_cache

from verifier.apps.pool2d import reference, strategies
from verifier.apps.pool2d.arithmetic import Truth, divide_up
from verifier.apps.pool2d.counterexamples import BACKGROUND, saved_cases, saved_input
from verifier.apps.pool2d.inner_kernel import InnerKernel
from verifier.apps.pool2d.inputs import Domain, lifted
from verifier.apps.pool2d.obligations import OBLIGATIONS
from verifier.apps.pool2d.prover import METHOD, ShapeProver
from verifier.apps.pool2d.runs import Runs
from verifier.apps.pool2d.schedule import Schedule, TtnnSchedule
from verifier.apps.pool2d.shape import BOUNDS, LARGEST_16_BIT_IMAGE, Shape
from verifier.apps.pool2d.variant import Pooling
from verifier.base.errors import InputError, require_known
from verifier.base.formats import BF16
from verifier.base.options import Options
from verifier.base.results import Counterexample, Result, Verdict
from verifier.checking.job import Job
from verifier.decide.evidence import EvidenceByProperty
from verifier.solve.solver import UndecidedError

_MOVES = "copies into Dst and out of it are exact; each group of each window gets the kernel's `init`, then its chunks"
_CASES_PER_SHAPE = 256
_SHAPES_KEPT = 4096  # Each kernel's edges are sought among much the same shapes.
_refusal = lru_cache(_SHAPES_KEPT)(Shape.refusal)


def check_pooling(job: Job, pooling: Pooling, kernel: InnerKernel, options: Options) -> list[Result]:
    """The job's `given` has the results of the kernel's own check."""
    return _Check(job, pooling, kernel, options).results()


def schedule_of(pooling: Pooling, kernel: InnerKernel) -> Schedule:
    kind = TtnnSchedule if pooling.schedule == "ttnn" else Schedule
    return kind(
        rows=kernel.rows,
        most_chunks=kernel.most_chunks,
        lanes=kernel.lanes,
        footprint=kernel.footprint,
        dst_tiles=kernel.dst_tiles,
        movable=kernel.movable,
        index_bits=kernel.format.width,
        whole_groups=pooling.variant.whole_groups,
    )


class _Check:
    def __init__(self, job: Job, pooling: Pooling, kernel: InnerKernel, options: Options) -> None:
        self._job, self._pooling, self._kernel, self._options = job, pooling, kernel, options
        self._name, self._shape = pooling.variant.kernel, pooling.shape
        self._lemmas = {result.property: result for result in job.given if result.kernel == self._name}
        self._schedule, self._domain = schedule_of(pooling, kernel), Domain(kernel.format, pooling.assume)
        self._chunks = self._schedule.chunks(self._shape) if self._shape else self._schedule.most_chunks
        if self._chunks > self._schedule.most_chunks:
            raise InputError(f"{self._shape} takes more chunks than '{self._name}' has")
        self._prover = ShapeProver(self._admits, self._shape, job.regressions, options)
        self._evidence = EvidenceByProperty()

        of_outputs = ["max-value"] if self._shape and not self._shape.indices else reference.PROPERTIES
        self._runs = Runs(kernel, self._schedule, self._domain, of_outputs, self._can_run, options.seed)
        self._of_kernel, self._of_schedule = list(of_outputs), []
        if pooling.schedule == "default":
            self._of_kernel += ["chunk-invariant"] if self._chunks > 1 else []
            self._of_kernel += ["frame", "hazard-free"]
            self._of_schedule = [] if options.only == "fuzz" else list(OBLIGATIONS)
        require_known("property", [*job.known, *pooling.properties], {*self._of_kernel, *OBLIGATIONS})
        possible = [*self._of_kernel, *self._of_schedule]
        by_default = self._of_kernel if self._shape else possible
        self._shown = [name for name in possible if name in (pooling.properties or by_default)]
        if not self._shown:
            raise InputError(f"`properties` leaves nothing to check, of {', '.join(possible)}")

    def results(self) -> list[Result]:
        with self._evidence.timed(*self._shown):
            self._search()
        for property in self._of_kernel:
            self._decide(property)
        assumptions = list(dict.fromkeys(self._assumptions()))
        return [self._job.result(name, assumptions=assumptions, **self._evidence.summary(name)) for name in self._shown]

    def _can_run(self, shape: Shape) -> bool:
        return self._shape in (None, shape) and self._admits(shape) and not _refusal(shape)

    def _admits(self, shape: Shape) -> Truth:
        return shape.fits(self._kernel.format) & self._pooling.variant.claims(shape)

    def _search(self) -> None:
        """Small shapes go first, since the first counterexample to each property stands."""
        runs, options = self._runs, self._options
        for case in saved_cases(self._job.regressions):
            if BACKGROUND in case and self._can_run(shape := Shape.of(case)):
                runs.replay(shape, saved_input(shape, self._kernel.format, case))
        faults = [
            self._prover.decide(self._evidence[name][""], self._schedule, OBLIGATIONS[name])
            for name in self._of_schedule
        ]
        if options.only == "replay":
            return
        base, fuzzes = self._smallest_shape(), options.only != "prove"
        edges = strategies.edges(self._schedule, self._can_run, base) if fuzzes and not self._shape else []
        for shape in filter(self._can_run, [*filter(None, faults), *edges]):
            runs.probe(shape)
        for lemma in self._lemmas.values():
            if lemma.counterexample and lemma.property in (*reference.PROPERTIES, "chunk-invariant"):
                self._run_as_window(lemma.counterexample)
        if fuzzes and self._shape:
            runs.fuzz_one(self._shape, options.cases)
        elif fuzzes and self._pooling.draws_shapes:
            count = divide_up(options.cases, _CASES_PER_SHAPE)
            runs.fuzz(strategies.shapes(self._schedule, self._can_run), count)

    def _smallest_shape(self) -> Shape:
        """Shows that the question is not empty."""
        try:
            shape = self._prover.smallest_shape()
        except UndecidedError as error:
            raise InputError(f"cannot tell whether '{self._name}' supports any shape: {error}") from None
        if not shape:
            raise InputError(f"'{self._name}' supports no shape, so nothing would be checked")
        return shape

    def _run_as_window(self, example: Counterexample) -> None:
        """Tries a counterexample to the kernel in a whole pooling."""
        rows = self._kernel.rows
        width = ((example.chunk or 0) + 1) * rows
        shape = self._shape or Shape(indices=1, width=width, window_width=width, channels=self._kernel.lanes)
        if self._can_run(shape):
            input = lifted(example, rows, shape, self._kernel.format)
            self._runs.run(shape, input if self._domain.allows(input).all() else None)

    def _decide(self, property: str) -> None:
        evidence, lemma = self._evidence[property][""], self._lemmas.get(property)
        evidence.cases = self._runs.calls.get(property, lemma.cases if lemma else 0)
        if example := self._runs.found.get(property):
            evidence.record("refuted", "a run of the whole pooling", example)
        elif lemma and property not in reference.PROPERTIES and self._makes_the_call(lemma.counterexample):
            evidence.record("refuted", lemma.method, lemma.counterexample)
        elif self._options.only != "replay" and (gap := next(self._gaps(property), "")):
            evidence.leave_open(gap)
        elif lemma and self._options.only in (None, "prove"):
            evidence.record("proved", f"the kernel's proof ({lemma.method}) and the schedule's ({METHOD})")
        else:
            evidence.record("tested")

    def _makes_the_call(self, example: Counterexample | None) -> bool:
        return bool(example and (not self._shape or (example.chunk or 0) < self._chunks))

    def _gaps(self, property: str) -> Iterator[str]:
        """Why runs that found nothing amount to no verdict."""
        needed = "tested" if self._options.only == "fuzz" else "proved"
        if needed == "tested" and self._runs.calls.get(property) == 0:
            yield "the fuzzer found no input that meets the assumptions"
        if self._pooling.schedule != "default":
            yield "" if needed == "tested" else "no run failed, but this schedule has no proof"
        # Groups of channels lie side by side in Dst, so their results need `frame` too.
        lemmas = [property] if property == "hazard-free" else [property, "frame"]
        if "hazard-free" not in self._shown:  # Or `properties` would hide that the chip may not do what the model does.
            lemmas.append("hazard-free")
        for name in lemmas:
            if not (lemma := self._lemmas.get(name)):
                yield f"'{self._name}' has no verdict on {name}"
            elif lemma.verdict != needed:
                yield _unmet(f"{name} of '{self._name}'", lemma.verdict, lemma.counterexample, lemma.reason)
        for name in self._of_schedule:
            if (own := self._evidence[name][""]).verdict != "proved":
                yield _unmet(f"{name} of the schedule", own.verdict, own.example, own.reason)
        if self._kernel.leaks:
            yield f"'{self._name}' changes state that its next launch may read: {', '.join(self._kernel.leaks)}"

    def _assumptions(self) -> Iterator[str]:
        yield str(self._shape or f"all shapes that the kernel claims, with {BOUNDS}")
        if not self._shape and self._kernel.format is BF16:
            yield f"in a 16-bit Dst, an image with indices has up to {LARGEST_16_BIT_IMAGE:,} elements"
        yield from (*self._pooling.assume, _MOVES)
        for name in self._of_kernel:
            yield from self._lemmas[name].assumptions if name in self._lemmas else ()
        yield from self._kernel.chip.assumptions


def _unmet(premise: str, verdict: Verdict, example: Counterexample | None, reason: str) -> str:
    return f"no run failed, but {premise} is {verdict}: {example.summary if example else reason}"
