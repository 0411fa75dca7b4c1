"""Decides the three properties of a selection."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from verifier.apps.pool2d.inputs import saved_numbers, saved_shape, shape_example
from verifier.apps.pool2d.integers import Truth, every, implies, negate, smallest
from verifier.apps.pool2d.selection.choice import NONE, cheapest, compatible
from verifier.apps.pool2d.shape import ANY_SHAPE, Shape
from verifier.apps.pool2d.trial import Finding, Trial
from verifier.base.formats import format_named
from verifier.base.options import Options
from verifier.base.results import SEVERITY, Result
from verifier.solve.solver import UndecidedError

if TYPE_CHECKING:
    from verifier.apps.pool2d.selection.job import SelectionJob


def check_selection(job: "SelectionJob", options: Options) -> list[Result]:
    start = time.monotonic()
    candidates, unusable = compatible(job.variants, job.subjects)
    unusable = job.unusable | unusable
    if job.fallback in unusable:
        reason = f"the fallback '{job.fallback}' cannot run: {unusable[job.fallback]}"
        return [job.result("fallback", "unsupported", reason=reason, notes=job.remarks(unusable))]

    trials = {c.variant.kernel: Trial(c.variant, c.routine, job.given, options) for c in candidates}
    for trial in trials.values():
        trial.run(job.regressions, draw_shapes=False)
    own = {name: _naming(name, trial.overall()) for name, trial in trials.items()}
    findings = {"supported": _worst(*own.values())}
    trusted = "tested" if options.only == "replay" else "proved"
    off = {name: f"it is {f.verdict}" for name, f in own.items() if f.verdict != trusted and name != job.fallback}
    enabled = [candidate for candidate in candidates if candidate.variant.kernel not in off]

    def choice_is_claimed(shape: Shape) -> Truth:
        choice = cheapest(enabled, shape)
        return (choice != NONE) & every(implies(choice == n, c.variant.claims(shape)) for n, c in enumerate(enabled))

    if options.only != "fuzz":
        # A claim is worth as much as its proof. Of the enabled variants, only the fallback may lack one.
        general = _for_all(job, options, trials[job.fallback].variant.claims, "the fallback does not claim this shape")
        findings["fallback"] = _worst(general, own[job.fallback])
        chosen = _for_all(job, options, choice_is_claimed, "no proved variant claims this shape")
        findings["default-supports"] = _worst(chosen, own[job.fallback])

    seconds = (time.monotonic() - start) / len(findings)
    assumptions = list(dict.fromkeys(text for trial in trials.values() for text in trial.assumptions))
    results = [job.result(p, seconds=seconds, assumptions=assumptions, **f._asdict()) for p, f in findings.items()]
    results[0].cases = sum(min(trial.fuzzer.cases.values()) for trial in trials.values())
    results[0].notes = [f"{c.variant.kernel} needs {c.needs()}" for c in enabled] + job.remarks(unusable | off)
    return results


def _worst(*findings: Finding) -> Finding:
    worst = max(findings, key=lambda finding: SEVERITY.index(finding.verdict))
    return worst._replace(counterexample=worst.counterexample and replace(worst.counterexample))  # Each is saved.


def _naming(kernel: str, finding: Finding) -> Finding:
    example = finding.counterexample
    return finding._replace(counterexample=example and replace(example, summary=f"{kernel}: {example.summary}"))


def _for_all(job: "SelectionJob", options: Options, holds: Callable[[Shape], Truth], fault: str) -> Finding:
    def fails(shape: Shape) -> Truth:
        return shape.legal & (shape.dst_bits <= format_named(job.format).width) & negate(holds(shape))

    for inputs in job.regressions:
        if (shape := saved_shape(saved_numbers(inputs))) and fails(shape):
            return Finding("refuted", "saved counterexample", counterexample=shape_example(fault, shape._asdict()))
    if options.only == "replay":
        return Finding("tested")
    try:
        found = smallest(fails(ANY_SHAPE), Shape()._asdict(), options.timeout)
    except UndecidedError as error:
        return Finding("unknown", reason=f"{error} (the limit is {options.timeout:g} s)")
    if found is None:
        return Finding("proved", "z3, integers")
    assert fails(Shape.of(found)), "a counterexample must fail when it is run"
    return Finding("refuted", "z3, integers", counterexample=shape_example(fault, found))
