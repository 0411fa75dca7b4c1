"""Decides `isolated` for compute kernels: each one after those before it, against itself on a fresh core."""

import time
from collections.abc import Iterable, Sequence

from verifier.base.errors import blaming
from verifier.base.options import Options
from verifier.base.results import ISOLATED, Result
from verifier.checking.compute import conduct
from verifier.checking.compute.checker import BOUNDS, ENTRY_STATE, doubts, subjects_of
from verifier.checking.compute.comparison import equalities, same_as_alone
from verifier.checking.compute.deciding import BufferDecider
from verifier.checking.compute.execution import ComputeExecution
from verifier.checking.job import Job

_IN_TURN = ("on a fresh core", "in the sequence")
_INTERLEAVED = ("with `init` before each call", "with each `init` once")


def check_sequence(job: Job, options: Options, order: Sequence[str], interleaved: bool) -> Result:
    started = time.monotonic()
    with blaming(f"{job.manifest}: [sequence.{job.kernel}]"):
        check = _Check(job, options)
        last = check.interleaved() if interleaved else check.in_turn()
        details = check.decider.summary(ISOLATED, last)
    if check.left_changed and (example := details["counterexample"]):
        example.summary += f"; {check.left_changed}"
    details["seconds"] = time.monotonic() - started
    return job.result(ISOLATED, assumptions=list(check.assumptions), against=", ".join(order), **details)


class _Check:
    def __init__(self, job: Job, options: Options) -> None:
        self._subjects = list(subjects_of(job).values())
        self.decider = BufferDecider(options, job.regressions)
        self._evidence = self.decider.evidence[ISOLATED][""]
        self.left_changed = ""  # By the kernel before the one that was compared last.
        self.assumptions = dict.fromkeys([ENTRY_STATE, BOUNDS, *self._subjects[0].chip.assumptions])

    def interleaved(self) -> ComputeExecution:
        reference, subject, *members = self._subjects
        run = ComputeExecution(subject)
        self._compare(run, ComputeExecution(reference, state="the reference's "), _INTERLEAVED)
        earlier: list[ComputeExecution] = []
        for member in members if self._evidence.verdict == "proved" else ():  # The reference may have a leak too.
            alone = ComputeExecution(member, state="a fresh core's ")
            if not self._is_usable(alone):
                break
            self.decider.decide(same_as_alone(ISOLATED, run, alone, earlier, (f"{member.kernel} alone", "interleaved")))
            earlier.append(alone)
        return run

    def in_turn(self) -> ComputeExecution:
        """Returns the run that was compared last."""
        run = ComputeExecution(self._subjects[0], inputs=self._prefix(0))
        for position, subject in enumerate(self._subjects[1:], 1):
            if "refuted" in self._evidence.verdicts or not self._is_usable(run):
                break
            changed = ", ".join(run.outcome.left_changed)
            self.left_changed = changed and f"{run.subject.kernel} leaves changed: {changed}"
            earlier, prefix = run.kernel.problem, self._prefix(position)
            run = ComputeExecution(subject, inputs=prefix, core=run.core)
            run.kernel.problem.inputs |= earlier.inputs
            run.kernel.problem.assumptions += earlier.assumptions
            self._compare(run, ComputeExecution(subject, state="a fresh core's ", inputs=prefix), _IN_TURN)
        return run

    def _prefix(self, position: int) -> str:
        is_last = position + 1 == len(self._subjects)
        return "" if is_last else f"{self._subjects[position].kernel} (kernel {position + 1}) "

    def _is_usable(self, run: ComputeExecution) -> bool:
        self.assumptions |= dict.fromkeys(run.assumptions)
        if run.unsupported:
            self._evidence.leave_open(run.unsupported, "unsupported")
        elif doubt := next(iter(doubts(run).values()), ""):
            self._evidence.leave_open(f"{run.subject.kernel} has a fault of its own: {doubt}")
        else:
            return True
        return False

    def _compare(self, run: ComputeExecution, alone: ComputeExecution, sides: tuple[str, str]) -> None:
        if not self._is_usable(alone) or (run.unsupported and not self._is_usable(run)):
            return
        findings = [*conduct.races(run), *_new(conduct.unfinished(run), conduct.unfinished(alone))]
        findings += _new(conduct.stray_writes(run), conduct.stray_writes(alone))
        if findings:
            self._evidence.record("refuted", "one run", conduct.counterexample(findings))
        elif self._is_usable(run):
            self.decider.decide(equalities(ISOLATED, run, alone, sides))
            own = {(hazard.rule, hazard.word) for _, hazard in alone.outcome.hazards}
            for _, hazard in run.outcome.hazards:
                if (hazard.rule, hazard.word) not in own:
                    self._evidence.leave_open(f"{hazard.word.where}: {sides[1]}, {hazard.message}")
            if reason := conduct.unwritten(alone):
                self._evidence.leave_open(f"{run.subject.kernel}: {reason}")


def _new(findings: Iterable[conduct.Finding], before: Iterable[conduct.Finding]) -> list[conduct.Finding]:
    old = set(before)
    return [finding for finding in findings if finding not in old]
