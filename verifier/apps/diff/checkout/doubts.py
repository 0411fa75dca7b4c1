"""Findings that may be the fault of a guessed call, and not of the change. They become undecided, and never pass."""

import re

from msgspec.structs import replace

from verifier.base.results import Counterexample, Result
from verifier.checking.job import Job
from verifier.run.kernel_jobs import KernelJob
from verifier.run.runner import Runner

_REGISTER, _DATA_REGISTERS = re.compile(r"L(\d+)\b"), range(8)


def doubted(result: Result, job: Job, runner: Runner, lendable: range) -> Result:
    example = result.counterexample
    if result.status() != 1 or not example or "equivalent" not in job.subjects:
        return result
    if result.property == "equivalent" and (register := _handed_on(example, job)):
        reason = f"only its init has changed, and it reads {register}, which a call before it may be meant to set"
    elif result.property == "equivalent" and (register := _deciding(example, lendable)):
        reason = f"it reads {register}, which another changed function may be meant to set"
    elif result.property == "hazard-free" and _lacks_as_before(example, job, runner):
        reason = (
            f"both versions lack state that a launcher may set, and have the same hazards: {example.faults[0].message}"
        )
    else:
        return result
    return replace(result, verdict="unknown", reason=reason, method="", counterexample=None, parts=[])


def _handed_on(example: Counterexample, job: Job) -> str:
    """A part of a larger kernel takes registers from the part before it."""
    programs = [job.subjects[role].program for role in ("kernel", "equivalent")]
    new, old = ([[word.effect for word in call] for call in program.calls] if program else [] for program in programs)
    return _deciding(example, _DATA_REGISTERS) if new == old else ""


def _deciding(example: Counterexample, registers: range) -> str:
    found = (_REGISTER.match(value.name) for value in example.inputs if value.deciding)
    return next((match[0] for match in found if match and int(match[1]) in registers), "")


def _lacks_as_before(example: Counterexample, job: Job, runner: Runner) -> bool:
    """Unset state hides the results, so nothing shows that the old hazards have the same effect."""
    messages = {fault.message for fault in example.faults}
    if not any(message.startswith("unset-state") for message in messages):
        return False
    old = KernelJob(
        kernel=job.kernel, chip=job.chip, format=job.format, subjects={"kernel": job.subjects["equivalent"]}
    )
    examples = (result.counterexample for result in runner.run([old]) if result.property == "hazard-free")
    return messages <= {fault.message for own in examples if own for fault in own.faults}
