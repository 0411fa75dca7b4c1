"""Checks each mutant against the properties that the unchanged kernel has."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from verifier.apps.mutate.mutants import mutants
from verifier.base.errors import InputError
from verifier.base.options import Options
from verifier.base.program import Location
from verifier.base.results import Result, Verdict
from verifier.checking.job import Job
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner

# A plain random test compares values, accepts any order among ties, and sees no other tile and no hazard.
_BEYOND_A_PLAIN_TEST = {"lowest-index", "stable", "frame", "hazard-free"}
PLAIN_TEST_TILES = 16
_PLAIN_TEST = "plain test"

Fate = Literal["caught", "keeps the spec", "undecided", "not modelled", "contradiction"]


class Outcome(Struct):
    kernel: str
    chip: str
    format: str
    change: str
    location: Location | None
    fate: Fate
    caught_by: list[str]
    plain_test_misses: bool  # Caught here, but not by normally distributed values.
    reason: str


class MutantJob(KernelJob, frozen=True, kw_only=True):
    properties: tuple[str, ...]
    cross_check: bool  # Ask the prover even about mutants that the fuzzer has caught.

    def run(self, options: Options) -> list[Result]:
        def check(**changes: object) -> list[Result]:
            results = KernelJob.run(self, replace(options, **changes))
            return [replace(r, counterexample=None) for r in results if r.property in self.properties]

        results = check(only="fuzz") if options.only != "prove" else []
        if options.only != "fuzz" and (self.cross_check or not _with("refuted", results)):
            results += check(only="prove")
        if _with("refuted", results) - _BEYOND_A_PLAIN_TEST:
            plain = check(only="fuzz", cases=PLAIN_TEST_TILES, plain_inputs=True)
            if _with("refuted", plain) - _BEYOND_A_PLAIN_TEST:
                results.append(self.result(_PLAIN_TEST, "refuted"))
        return results


def _with(verdict: Verdict, results: Sequence[Result]) -> set[str]:
    return {result.property for result in results if result.verdict == verdict}


def score(jobs: Sequence[Job], runner: Runner, count: int, *, cross_check: bool = False) -> list[Outcome]:
    """Tries up to `count` mutants of each kernel that has a spec, on each chip and in each format."""
    originals = [
        replace(job, subjects={"kernel": job.subjects["kernel"]}, known={}, regressions=[])
        for job in jobs
        if isinstance(job, KernelJob) and job.subjects["kernel"].spec
    ]
    if not originals:
        raise InputError("no selected `[kernel.NAME]` table has a `spec`, and only those can be mutated")
    if count < 1:
        raise InputError(f"mutants must be at least 1, not {count}")
    compiled, trials = runner.compile(originals), []
    for job, results in zip(compiled, runner.run_each(compiled), strict=True):
        subject, holding = job.subjects["kernel"], _with("proved", results) | _with("tested", results)
        if not subject.program or not holding - {"frame", "hazard-free"}:
            raise InputError(f"{subject.build.origin}: {job} has no property of its spec to lose; run `check` first")
        for mutant in mutants(subject.program, subject.chip, count, runner.options.seed):
            fields: dict[str, Any] = asdict(job) | {"subjects": {"kernel": replace(subject, program=mutant.program)}}
            trials.append((mutant, MutantJob(**fields, properties=tuple(sorted(holding)), cross_check=cross_check)))
    outcomes = []
    for (mutant, job), results in zip(trials, runner.run_each([job for _, job in trials]), strict=True):
        caught_by = _with("refuted", results) - {_PLAIN_TEST}
        outcomes.append(
            Outcome(
                job.kernel,
                job.chip,
                job.format,
                mutant.change,
                mutant.word.location,
                _fate(results),
                sorted(caught_by),
                plain_test_misses=bool(caught_by) and _PLAIN_TEST not in _with("refuted", results),
                reason="" if caught_by else next((result.reason for result in results if result.reason), ""),
            )
        )
    return outcomes


def _fate(results: Sequence[Result]) -> Fate:
    if _with("refuted", results) & _with("proved", results):
        return "contradiction"
    if _with("refuted", results):
        return "caught"
    if _with("unsupported", results):
        return "not modelled"
    return "keeps the spec" if _with("proved", results) and not _with("unknown", results) else "undecided"
