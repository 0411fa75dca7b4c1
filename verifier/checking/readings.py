"""Checks vector code under each thing that the vendor's compiler may make of it."""

from collections.abc import Callable, Iterator
from itertools import product
from typing import TypeVar

from msgspec.structs import replace

from verifier.base.grouping import grouped
from verifier.base.program import Program
from verifier.base.results import Result
from verifier.checking.job import Job

AnyJob = TypeVar("AnyJob", bound=Job)


def under_each_reading(job: AnyJob, check: Callable[[AnyJob], list[Result]]) -> list[Result]:
    """A property keeps its verdict only if every reading gives it."""
    (_, first), *others = [(reading, check(variant)) for reading, variant in _variants(job)]
    merged = {result.property: result for result in first}
    for reading, results in others:
        for result in results:
            main = merged.setdefault(result.property, result)
            if (main.verdict, main.known) != (result.verdict, result.known) and main.verdict != "unknown":
                merged[result.property] = _undecided(main, result, reading)
            elif main.verdict == result.verdict and (result.max_ulp or 0) > (main.max_ulp or 0):
                merged[result.property] = result  # The worst error is that of the worst reading.
    return list(merged.values())


def _variants(job: AnyJob) -> Iterator[tuple[str, AnyJob]]:
    """Kernels that leave the same questions open get the same answers, since one compiler builds them."""
    programs = {role: s.program for role, s in job.subjects.items() if s.program and s.program.alternatives}
    alike = grouped(programs, lambda role: tuple(other.reading for other in programs[role].alternatives))
    for choice in product(*[range(1 + len(readings)) for readings in alike]):
        chosen: dict[str, Program] = {}
        for roles, number in zip(alike.values(), choice, strict=True):
            chosen |= {role: (programs[role], *programs[role].alternatives)[number] for role in roles}
        subjects = job.subjects | {role: replace(job.subjects[role], program=chosen[role]) for role in chosen}
        variant = replace(job, subjects=subjects)
        held = {name: variant.fingerprint(name) for name, pin in job.accepted.items() if pin == job.fingerprint(name)}
        reading = " and ".join(dict.fromkeys(program.reading for program in chosen.values() if program.reading))
        yield reading, replace(variant, accepted=job.accepted | held)


def _undecided(main: Result, other: Result, reading: str) -> Result:
    shown = other.counterexample or main.counterexample
    reason = f"it is {other.verdict} if {reading}, and otherwise {main.verdict}"
    reason += f": {shown.summary if shown else other.reason}\nSet `compiler` or `elf` to check the real instructions"
    return replace(main, verdict="unknown", reason=reason, method="", counterexample=None, parts=[])
