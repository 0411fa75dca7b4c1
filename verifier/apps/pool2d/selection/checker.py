"""Decides the three properties of a selection."""

from collections.abc import Sequence
from functools import partial

from msgspec.structs import replace

from verifier.apps.pool2d import reference
from verifier.apps.pool2d.arithmetic import Truth, every, implies
from verifier.apps.pool2d.checker import check_pooling
from verifier.apps.pool2d.prover import Obligation, ShapeProver
from verifier.apps.pool2d.selection.choice import NONE, Candidate, cheapest, compatible
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.variant import Pooling, Selection, Variant
from verifier.base.formats import format_named
from verifier.base.options import Options
from verifier.base.results import SEVERITY, Result
from verifier.checking.job import Job
from verifier.decide.evidence import Evidence, EvidenceByProperty


def _choice_is_claimed(enabled: Sequence[Candidate], shape: Shape) -> Truth:
    choice = cheapest(enabled, shape)
    claimed = (implies(choice == position, each.variant.claims(shape)) for position, each in enumerate(enabled))
    return (choice != NONE) & every(claimed)


_CLAIMS_ALL = Obligation(Variant.claims, "the fallback does not claim this shape")
_CHOOSES_WELL = Obligation(_choice_is_claimed, "no proved variant claims this shape")


def check_selection(job: Job, selection: Selection, options: Options) -> list[Result]:
    candidates, off, unmodelled = compatible(selection, job.subjects)
    if (fallback := selection.fallback) in off:
        reason = f"the fallback '{fallback}' cannot run: {off[fallback]}"
        return [job.result("fallback", "unsupported", reason=reason, notes=selection.remarks(off))]

    evidence, worst, assumptions = EvidenceByProperty(), {}, dict[str, None]()
    supported = evidence["supported"][""]
    for name in unmodelled:
        supported.leave_open(f"'{name}': {off[name]}", "unsupported")
    with evidence.timed("supported"):
        for name, (variant, kernel) in candidates.items():
            results = check_pooling(replace(job, known={}), Pooling(variant, draws_shapes=False), kernel, options)
            worst[name] = max(results, key=lambda result: SEVERITY.index(result.verdict))
            _adopt(supported, name, worst[name])
            supported.cases += min(result.cases for result in results if result.property in reference.PROPERTIES)
            assumptions |= dict.fromkeys(results[0].assumptions)

    trusted = "tested" if options.only == "replay" else "proved"
    off |= {name: f"it is {own.verdict}" for name, own in worst.items() if own.verdict != trusted and name != fallback}
    enabled = tuple(candidate for name, candidate in candidates.items() if name not in off)
    prover = ShapeProver(partial(Shape.fits, format=format_named(job.format)), None, job.regressions, options)
    questions = [("fallback", candidates[fallback].variant, _CLAIMS_ALL), ("default-supports", enabled, _CHOOSES_WELL)]
    for property, about, obligation in questions if options.only != "fuzz" else ():
        with evidence.timed(property):
            prover.decide(evidence[property][""], about, [obligation])
        # A claim is worth as much as its proof. Of the enabled variants, only the fallback may lack one.
        _adopt(evidence[property][""], fallback, worst[fallback])

    results = [job.result(name, assumptions=list(assumptions), **evidence.summary(name)) for name in evidence]
    results[0].notes = [f"{each.variant.kernel} needs {each.needs()}" for each in enabled] + selection.remarks(off)
    return results


def _adopt(evidence: Evidence, kernel: str, result: Result) -> None:
    if result.reason:
        evidence.leave_open(result.reason, result.verdict)
    else:
        example = result.counterexample
        named = example and replace(example, summary=f"{kernel}: {example.summary}")
        evidence.record(result.verdict, result.method, named)
