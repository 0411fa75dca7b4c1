"""Poses all the properties of one kernel, on one chip and in one format, and gathers their results."""

import gc
import time
from dataclasses import replace

from msgspec import structs

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.calls import Calls, Runs
from verifier.checking.comparison import BESIDE_RESULTS, Comparison, same_words
from verifier.checking.execution import Execution
from verifier.checking.job import Job
from verifier.checking.old_hazards import has_only_old_hazards
from verifier.decide.decider import Decider
from verifier.decide.evidence import SCRATCH
from verifier.spec.claims import Claim, Problem, joined
from verifier.terms import FALSE, TRUE
from verifier.terms.term import forget_nodes

INVARIANT = "chunk-invariant"
ENTRY_STATE = "the kernel starts as the launch code leaves the chip; Dst and the data registers are arbitrary"
_BUILT_IN = ("frame", "hazard-free", "equivalent", "chips-agree")
_TIMEOUTS_FOR_ALL_CALLS = 4
_UNTIMED_CALLS = 6  # As many as most kernels need, in both halves of Dst.
_FEWEST_EXACT_CALLS, _MOST_EXACT_CALLS = 4, 16
_CALLS_KEPT = 16  # Those that share their graphs. Memory stays flat beyond that.


def check_kernel(job: Job, options: Options, is_diff: bool) -> list[Result]:
    with blaming(job.subjects["kernel"].build.origin):
        return _Check(job, options, is_diff).results()


def _otherwise(property: str) -> str:
    """The name under which a property is decided with its known fault left out."""
    return f"{property}, but for the known fault"


class _Check:
    def __init__(self, job: Job, options: Options, is_diff: bool) -> None:
        self._job, self._subject, self._is_diff = job, job.subjects["kernel"], is_diff
        self._decider = Decider(options, job.regressions)
        self._evidence = self._decider.evidence
        self._comparisons = {
            role: Comparison(role, self._subject, other, is_diff=is_diff)
            for role, other in job.subjects.items()
            if role != "kernel"
        }
        self._known_inputs = {} if is_diff else self._subject.known_inputs
        self._assumptions = dict.fromkeys([ENTRY_STATE])
        self._spec_properties: set[str] = set()
        self._leaves: dict[str, None] = {}
        self._inherits: dict[str, None] = {}
        self._asked: set[object] = set()
        self._ran_all_calls = True

    def results(self) -> list[Result]:
        self._decide_all_calls()
        self._require_invariant()
        for property, comparison in self._comparisons.items():
            if doubt := comparison.doubt():
                self._evidence.leave_open(doubt, [property])
                self._evidence[property][BESIDE_RESULTS].leave_open(doubt)  # For where the outputs' bits do not count.
        hidden = {SCRATCH, *map(_otherwise, self._job.known)}
        properties = [name for name in self._evidence if name not in hidden]
        require_known(
            "property", self._job.known, {*properties, *self._spec_properties, "chips-agree", "frame"}, "`known`"
        )
        return [self._result(name) for name in properties]

    def _decide_all_calls(self) -> None:
        options, calls = self._decider.options, Calls(self._job.subjects)
        deadline = time.monotonic() + _TIMEOUTS_FOR_ALL_CALLS * options.timeout
        cases = -(-options.cases // calls.expected)
        for runs in calls:
            is_timed = options.only != "fuzz" or runs["kernel"].chunk >= self._subject.build.chunks > 1  # Windows.
            if calls.made > _UNTIMED_CALLS and is_timed and time.monotonic() > deadline:
                reason = f"time ran out after {calls.made} calls that differ; lower `chunks`"
                self._evidence.leave_open(reason, self._evidence)
                self._ran_all_calls = False
                break
            self._decide(runs, cases)
            if calls.made % _CALLS_KEPT == 0:
                self._asked.clear()
                forget_nodes()
                gc.collect()  # It is switched off during a job, and each call leaves cycles.
        self._decide_real_runs(calls)
        if calls.doubt:
            self._evidence.leave_open(calls.doubt, self._evidence)
        self._assumptions |= dict.fromkeys([*calls.bounds, *self._subject.chip.assumptions])

    def _decide_real_runs(self, calls: Calls) -> None:
        """A failure from a state that earlier calls may be unable to leave counts only if a real run shows it."""
        options, doubted = self._decider.options, self._evidence.first_doubted_call()
        # With no doubt, only a saved input can fail here. With one, the earlier calls' inputs are searched for.
        only = "replay" if doubted is None else None if options.only == "replay" else options.only
        self._decider.options = structs.replace(options, only=only)
        count = max(self._job.saved_calls, 0 if doubted is None else doubted + _FEWEST_EXACT_CALLS - 1)
        for runs in calls.first_few(min(count, _MOST_EXACT_CALLS)) if count > 1 else ():
            self._decide(runs, options.cases)
            if doubted is not None and self._evidence.first_doubted_call() is None:
                break
        self._decider.options = options

    def _decide(self, runs: Runs, cases: int) -> None:
        own, chunks = runs["kernel"], self._subject.build.chunks
        if own.kernel.outputs and all(grid.is_approximate for grid in own.kernel.outputs.values()):
            self._comparisons.pop("chips-agree", None)  # Each chip is held to the bound, and may round in its own way.
            runs = {role: run for role, run in runs.items() if role != "chips-agree"}
        if own.chunk and chunks == 1:
            advice = (
                "" if self._subject.build.init_each_call else "; set `chunks = 1` if `init` comes before every call"
            )
            own.kernel.problem.circumstances.append(f"only in call {own.chunk + 1}{advice}")
        posed = [(self._own_problem(runs), own.unsupported)]
        for role, comparison in self._comparisons.items():
            posed.append((comparison.problem(own, runs[role]), own.unsupported or runs[role].unsupported))
        posed += [(other, stop) for problem, stop in posed for other in self._on_other_inputs(problem, own)]
        for problem in joined(self._despite_stops(problem, stop) for problem, stop in posed):
            # A repeated call mostly asks just what the first did. Each chunk has its share of the fuzzing, though.
            has_share = chunks > 1 and own.chunk < chunks and not own.subject.other_half
            if (question := problem.question()) not in self._asked or has_share:
                self._asked.add(question)
                self._decider.decide(problem, cases)
        for role, run in runs.items():
            if hazard := next((hazard for hazard in run.machine.hazards if hazard.blinding), None):
                affected = self._evidence.keys() - {"hazard-free"} if run is own else [role]
                self._evidence.leave_open(f"{hazard.word.where}: {hazard.message}; is `init` missing?", affected)
        self._assumptions |= dict.fromkeys(own.assumptions)
        if not own.subject.other_half:
            self._leaves |= dict.fromkeys(own.machine.changed())
            self._inherits |= dict.fromkeys(own.machine.inherited)

    def _own_problem(self, runs: Runs) -> Problem:
        run, spec = runs["kernel"], self._subject.spec
        kernel, problem = run.kernel, run.kernel.problem
        self._spec_properties.update(claim.property for claim in problem.claims)
        if reserved := self._spec_properties & {*_BUILT_IN, SCRATCH}:
            raise InputError(f"a spec may not claim '{min(reserved)}', which is checked for it")
        if self._is_diff:
            problem.claims.clear()
        elif spec and spec.chunked and all(claim.property != INVARIANT for claim in problem.claims):
            raise InputError(f"the chunked spec '{spec.name}' must claim '{INVARIANT}' for every chunk")
        if spec:
            frames = {"frame": kernel.guarded(kernel.changed)}
            if self._is_diff and "frame" in self._job.known:  # What is known is what the old version changes.
                frames[_otherwise("frame")] = sorted({*frames["frame"]} - {*runs["equivalent"].kernel.changed})
            for property, cells in frames.items():
                problem.claims.append(Claim(property, TRUE))
                kernel.claim_unchanged(property, cells)
        problem.claims += run.hazard_claims()
        return problem

    def _on_other_inputs(self, problem: Problem, run: Execution) -> list[Problem]:
        """For each known fault that names its inputs: the same claims, where no element is such an input."""
        others = []
        for property, text in self._known_inputs.items():
            if claims := [c._replace(property=_otherwise(property)) for c in problem.claims if c.property == property]:
                excluded = [~condition for condition in run.conditions(text, f"known.{property}.inputs")]
                sides = {_otherwise(name): pair for name, pair in problem.sides.items()}
                others.append(replace(problem, claims=claims, assumptions=problem.assumptions + excluded, sides=sides))
        return others

    def _despite_stops(self, problem: Problem, reason: str) -> Problem:
        """A run that stopped short, for that reason, shows only the hazards that it had certainly hit by then."""
        if not reason:
            return problem
        for claim in problem.claims:
            self._evidence.of(claim).leave_open(reason, "unsupported")
        return replace(problem, claims=[claim for claim in problem.claims if claim.word and claim.holds is FALSE])

    def _require_invariant(self) -> None:
        """A chunked spec's steps assume its invariant, so they prove nothing without it."""
        spec, evidence = self._subject.spec, self._evidence
        if not (spec and spec.chunked) or self._is_diff:
            return
        if (verdict := evidence[INVARIANT][""].verdict) != "proved":
            names = {*self._spec_properties, *map(_otherwise, self._spec_properties)} & evidence.keys()
            proved = [name for name in names if evidence[name][""].verdict == "proved"]
            evidence.leave_open(f"its induction rests on {INVARIANT}, which is {verdict}", proved)

    def _result(self, property: str) -> Result:
        details, assumptions = self._evidence.summary(property), self._assumptions
        if comparison := self._comparisons.get(property):
            details, assumptions = details | comparison.details(self._decider), assumptions | comparison.assumptions
        confined = _otherwise(property) in self._evidence
        result = self._job.result(property, assumptions=list(assumptions), confined=confined, **details)
        if confined and result.verdict == "refuted":
            return self._beyond_known_fault(result)
        if property == "hazard-free":
            result.leaves, result.inherits = list(self._leaves), list(self._inherits)
            if result.counterexample and self._has_only_old_hazards():
                result.known = "the old version has the same hazards, to the same effect"
        return result

    def _has_only_old_hazards(self) -> bool:
        subjects = self._job.subjects
        if not self._is_diff:
            return False
        if same_words(self._subject, old := subjects["equivalent"]) and self._subject.launch == old.launch:
            return True
        return self._ran_all_calls and has_only_old_hazards(Calls(subjects))

    def _beyond_known_fault(self, result: Result) -> Result:
        rest = self._evidence.summary(_otherwise(result.property))
        inputs = self._known_inputs.get(result.property)
        scope = f"where no element has `{inputs}`" if inputs else "in the cells that the old version leaves alone"
        if rest["verdict"] in ("proved", "tested"):
            return structs.replace(result, notes=[*result.notes, f"{result.property}: {rest['verdict']} {scope}"])
        note = f"{result.property}: the known finding does not excuse this, since it is {rest['verdict']} {scope}"
        return structs.replace(result, known=None, parts=[], notes=[*result.notes, note], **rest)
