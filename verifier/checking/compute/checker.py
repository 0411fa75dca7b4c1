"""Poses all the properties of one compute kernel on one chip, and gathers their results."""

from dataclasses import replace
from itertools import chain

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.grouping import grouped
from verifier.base.options import Options
from verifier.base.paths import trees_folder
from verifier.base.results import Result
from verifier.checking.compute import conduct
from verifier.checking.compute.capacity import doubts_about_capacity
from verifier.checking.compute.comparison import doubts_about_the_rest, equalities, same_conduct
from verifier.checking.compute.deciding import BufferDecider
from verifier.checking.compute.execution import ComputeExecution
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.job import Job
from verifier.frontend.compute.build import ComputeProgram
from verifier.spec.claims import Claim
from verifier.terms import TRUE

ENTRY_STATE = (
    "the kernel starts as the firmware leaves the core; Dst, the data registers and the rest of L1 are arbitrary"
)
BOUNDS = "it is checked with these arguments and buffers, each of which holds all pages of the run"
_WHATEVER_THE_DATA = {"terminates": conduct.unfinished, "race-free": conduct.races, "frame": conduct.stray_writes}
_COMPARISONS = ("equivalent", "chips-agree")
_BUILT_IN = (*_WHATEVER_THE_DATA, "hazard-free", *_COMPARISONS)
_ONLY_FUZZED = "no fuzzed input breaks it, but it cannot be proved; to accept that, set `tested = true`"
_METHOD = "one run, since no wait or address depends on the data"


def check_compute(job: Job, options: Options, is_diff: bool) -> list[Result]:
    with blaming(job.subjects["kernel"].build.origin):
        return _Check(job, options, is_diff).results()


def subjects_of(job: Job) -> dict[str, ComputeSubject]:
    return {role: subject for role, subject in job.subjects.items() if isinstance(subject, ComputeSubject)}


def doubts(run: ComputeExecution) -> dict[str, str]:
    """Why the run's L1 may not be the chip's, by the property that says so."""
    outcome = run.outcome
    found = {
        "terminates": [each.message for each in outcome.unfinished if outcome.deadlocked],
        "race-free": [message for message, _ in conduct.races(run)],
        "hazard-free": [f"{hazard.word.where}: {hazard.message}" for _, hazard in outcome.hazards if hazard.blinding],
    }
    return {property: messages[0] for property, messages in found.items() if messages}


class _Check:
    def __init__(self, job: Job, options: Options, is_diff: bool) -> None:
        self._job, self._subjects, self._is_diff = job, subjects_of(job), is_diff
        self._decider = BufferDecider(options, job.regressions)
        self._evidence, self._only = self._decider.evidence, options.only
        self._own = ComputeExecution(self._subjects["kernel"])
        self._claims = grouped(self._own.kernel.problem.claims, lambda claim: claim.property)
        self._shared_assumptions = [ENTRY_STATE, BOUNDS, *self._own.assumptions, *self._own.subject.chip.assumptions]
        self._assumptions: dict[str, list[str]] = {}
        self._against: dict[str, str] = {}

    def results(self) -> list[Result]:
        if reserved := self._claims.keys() & _BUILT_IN:
            raise InputError(f"a spec may not claim '{min(reserved)}', which is checked for it")
        compared = [role for role in _COMPARISONS if role in self._subjects]
        on_data = [*([] if self._is_diff else self._claims), *compared]
        properties = [*on_data, *_WHATEVER_THE_DATA, "hazard-free"]
        require_known("property", self._job.known, {*properties, *self._claims, "chips-agree"}, "`known`")
        if self._own.unsupported:
            for property in properties:
                self._evidence[property][""].leave_open(self._own.unsupported, "unsupported")
        else:
            self._decide_conduct()
            self._decide_data(on_data)
        return [self._result(property) for property in properties]

    def _decide_conduct(self) -> None:
        own = self._own
        for property, findings in _WHATEVER_THE_DATA.items():
            example = conduct.counterexample(list(findings(own)))
            self._evidence[property][""].record("refuted" if example else "proved", _METHOD, example)
        hazards = [
            Claim("hazard-free", ~h.condition, message=f"{h.rule}: in the {thread} thread, {h.message}", word=h.word)
            for thread, h in own.outcome.hazards
        ]
        self._decider.decide(replace(own.kernel.problem, claims=[Claim("hazard-free", TRUE), *hazards]))
        if stuck := doubts(own).get("terminates"):
            self._evidence.leave_open(f"the run stops short: {stuck}", ["race-free", "frame", "hazard-free"])
        elif reason := conduct.unwritten(own) or conduct.unjudged(own, is_compared="equivalent" in self._subjects):
            self._evidence.leave_open(reason, ["frame"])
        if reason := conduct.unclaimed(own):
            self._evidence.leave_open(reason, ["race-free"])

    def _decide_data(self, properties: list[str]) -> None:
        own, problem = self._own, self._own.kernel.problem
        if stuck := doubts(own).get("terminates"):
            for property in properties:
                self._evidence[property][""].leave_open(f"the run stops short: {stuck}")
            return
        exact = [name for name in properties if name in self._claims and name not in own.kernel.sampled]
        self._decider.decide(replace(problem, claims=[claim for name in exact for claim in self._claims[name]]))
        for property in properties:
            if property in _COMPARISONS:
                self._compare(property)
            elif sampling := own.kernel.sampled.get(property):
                assumptions = problem.assumptions + sampling.assumptions
                self._decider.sample(replace(problem, claims=self._claims[property], assumptions=assumptions))
                self._assumptions[property] = [sampling.text] if sampling.text else []
                if not (own.subject.tested or self._only):
                    self._evidence.leave_open(_ONLY_FUZZED, [property])
            self._weigh_doubts(own, property)

    def _compare(self, property: str) -> None:
        own, subject = self._own, self._subjects[property]
        of_kernels = property == "equivalent"
        sides = (subject.kernel, own.subject.kernel) if of_kernels else (subject.chip.name, own.subject.chip.name)
        # What the core held before is another for each side, so that no result can rest on it.
        other = ComputeExecution(subject, state=f"{sides[0]}'s ")
        self._against[property] = sides[0]
        self._assumptions[property] = [*other.assumptions, *subject.chip.assumptions]
        if reason := other.unsupported:
            self._evidence[property][""].leave_open(reason, "unsupported")
        elif stuck := doubts(other).get("terminates"):
            self._evidence[property][""].leave_open(f"the run of {sides[0]} stops short: {stuck}")
        else:
            problem = equalities(property, own, other, sides)
            if self._is_diff:
                problem.claims += same_conduct(property, own, other)
            self._decider.decide(problem)
            rest = doubts_about_the_rest(own, other) if own.subject.build.call else ()
            if self._is_diff and (doubt := next(chain(doubts_about_capacity(own, other), rest), "")):
                self._evidence.leave_open(doubt, [property])
            if not any(map(own.written, own.results)) and not own.kernel.outputs:
                self._evidence.leave_open("the kernel writes no buffer that is compared", [property])
            if not self._is_diff:  # A change may well be the cure for the old version's race.
                self._weigh_doubts(other, property)

    def _weigh_doubts(self, run: ComputeExecution, property: str) -> None:
        for cause, message in doubts(run).items():
            if cause in self._job.known:
                self._assumptions.setdefault(property, []).append(f"the known fault of `{cause}` does not strike")
            else:
                self._evidence.leave_open(f"it holds only if this does no harm: {message}", [property])

    def _result(self, property: str) -> Result:
        assumptions = dict.fromkeys([*self._shared_assumptions, *self._assumptions.get(property, [])])
        details = self._decider.summary(property, self._own)
        details["against"] = self._against.get(property, "")
        if property == "hazard-free" and not self._own.unsupported:
            details["leaves"] = list(self._own.outcome.left_changed)
        notes = self._notes() if property == "terminates" else []
        return self._job.result(property, assumptions=list(assumptions), notes=notes, **details)

    def _notes(self) -> list[str]:
        notes, subject = [], self._own.subject
        if isinstance(subject.program, ComputeProgram) and subject.program.source not in subject.program.files:
            notes.append(f"its source is the tree's {subject.program.source.removeprefix(f'{trees_folder()}/')}")
        if not self._claims and "equivalent" not in self._subjects:
            notes.append("it has no `spec` and no `equivalent_to`, so nothing says that its results are right")
        return notes
