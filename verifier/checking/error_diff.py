"""In a `diff`, an output with an error bound may change its bits, if the spec holds and the error is no worse."""

from collections import Counter

from msgspec.structs import replace

from verifier.base.options import Options
from verifier.base.profiles import ACCURACY, NO_WORSE, RESOLUTION, Profile, show_error
from verifier.base.results import Counterexample, Result, Value, worst
from verifier.checking.execution import Execution, with_faces
from verifier.checking.job import Job, Subject
from verifier.checking.launcher import entry_machine
from verifier.spec import Grid


def judged_by_error(job: Job, options: Options, results: list[Result]) -> list[Result]:
    """`job` checks the new version against its spec, and has the old one as "equivalent". `results` are the diff's."""
    new, old = job.subjects["kernel"], job.subjects["equivalent"]
    (compared,) = [result for result in results if result.property == "equivalent"]
    if not new.spec or compared.verdict in ("proved", "unsupported"):
        return results
    kernel = Execution(with_faces(new), entry_machine(new)).kernel
    bounded = {name for name, grid in kernel.outputs.items() if grid.is_approximate}
    if not bounded:
        return results

    # The bits are left open, so all that the spec claims of them must be shown anew.
    checked = replace(job, subjects={"kernel": new}).run(options)
    claimed = [result for result in checked if result.property not in {other.property for other in results}]
    (accuracy,) = [result for result in claimed if result.property == ACCURACY]
    claimed = [replace(result, profile=None) if result is accuracy else result for result in claimed]
    spread = _spread_of_known_faults(job, old, new, options)
    if excused := new.known_inputs.get(ACCURACY):  # The known fault's error would hide all others.
        new, old = (replace(side, assume=(*side.assume, f"not ({excused})")) for side in (new, old))
        accuracy = _measured(job, new, options)
    before = _measured(job, old, replace(options, only=None) if options.only == "replay" else options)
    others = [part for part in compared.parts if part.name not in bounded]
    kept = [result for result in results if result is not compared]
    if failing := [part for part in others if not part.scratch and part.verdict not in ("proved", "tested")]:
        example = next((part.counterexample for part in failing if part.counterexample), None)
        verdict = worst(part.verdict for part in failing)
        reason = "" if example else compared.reason or failing[0].note
        kept.append(replace(compared, verdict=verdict, parts=others, counterexample=example, reason=reason))
    elif not compared.parts:  # Nothing says that the doubt is about the bounded outputs.
        kept.append(compared)
    no_worse = job.result(
        NO_WORSE,
        "unknown",
        reason=before.reason or accuracy.reason,
        against=compared.against,
        assumptions=compared.assumptions,
        cost=compared.cost,
        reference_cost=compared.reference_cost,
    )
    if before.profile and accuracy.profile and "unknown" not in (before.verdict, accuracy.verdict):
        no_worse = _compared(no_worse, before.profile, accuracy.profile, kernel.inputs)
    if spread and no_worse.verdict != "refuted":
        no_worse = replace(no_worse, verdict="unknown", method="", reason=spread)
    return [*claimed, no_worse, *kept]


def _spread_of_known_faults(job: Job, old: Subject, new: Subject, options: Options) -> str:
    """The `inputs` of a known finding may cover more than was wrong, so the faults there must not become more."""
    if not new.known_inputs:
        return ""
    before, after = (_fault_counts(job, side, options) for side in (old, new))
    grown = next((kind for kind in after if after[kind] > before[kind]), None)
    return f"the inputs with the fault '{grown}' grow from {before[grown]:,} to {after[grown]:,}" if grown else ""


def _fault_counts(job: Job, subject: Subject, options: Options) -> Counter[str]:
    counts = Counter[str]()
    for result in _measurements(job, subject, replace(options, only=None) if options.only == "replay" else options):
        if result.profile and result.property in subject.known_inputs:
            counts.update({fault.kind: fault.inputs for fault in result.profile.faults})
            counts["beyond the bound"] += sum(span.inputs for span in result.profile.exceeding)
    return counts


def _measurements(job: Job, subject: Subject, options: Options) -> list[Result]:
    alone = replace(job, subjects={"kernel": replace(subject, known_inputs={})}, known={})
    return alone.run(replace(options, measure_only=True))


def _measured(job: Job, subject: Subject, options: Options) -> Result:
    return next(result for result in _measurements(job, subject, options) if result.property == ACCURACY)


def _compared(result: Result, old: Profile, new: Profile, inputs: dict[str, Grid]) -> Result:
    result = replace(result, max_ulp=new.max_ulp, profile=new, reference_profile=old, reason="")
    if new.max_ulp <= old.max_ulp + RESOLUTION:
        return replace(result, verdict="proved" if new.complete else "tested", method="sweeps of both versions")
    summary = f"the worst error grows from {show_error(old.max_ulp)} to {show_error(new.max_ulp)}: {new.worst}"
    if not old.complete:
        return replace(result, reason=f"{summary}. But not every input of the old version was run")
    values = []
    for name, bits in new.worst_bits.items():
        format, cell = inputs[name].format, inputs[name].places[0, 0].cell
        values.append(Value(name, format.hex(bits), format.show(bits), format.name, 0, 0, cell, deciding=True))
    example = Counterexample(summary=summary, inputs=values)
    return replace(result, verdict="refuted", method="sweeps of both versions", counterexample=example)
