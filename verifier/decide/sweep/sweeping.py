"""Decides the claims that a result is within a bound, each distinct lane once."""

import math
import time
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np
from msgspec import structs

from verifier.base.grouping import grouped
from verifier.base.options import Options
from verifier.base.profiles import ACCURACY, Profile, show_error
from verifier.base.results import Value
from verifier.decide.components import Component, Goal, components
from verifier.decide.evidence import Evidence, EvidenceByProperty
from verifier.decide.explain import Failure
from verifier.decide.sweep import describe
from verifier.decide.sweep.findings import Findings, Inputs
from verifier.decide.sweep.judge import MAY_EXCEED, MAY_FAULT, Fault
from verifier.decide.sweep.lanes import Lane, lane_of
from verifier.decide.sweep.scanner import scanner_for
from verifier.decide.sweep.search import search
from verifier.decide.sweep.space import BLOCK
from verifier.decide.sweep.sweep import Sweep, delegated
from verifier.solve.prove import find_witness
from verifier.solve.solver import UndecidedError
from verifier.spec.bounds import WithinBound
from verifier.spec.claims import Problem
from verifier.terms import Term, all_of, outline, substitute, variables

MOST_INPUTS = 1 << 32
_MOST_DRAWS = 4  # Values of all else together that may still multiply so many inputs, as two roundings at random do.
_LONGEST_IN_A_JOB = 1 << 22
_SEARCHED_FOR_A_CASE = 256
_SEARCHED_FIRST = 1 << 15  # Before a long sweep, so that running out of time hides no plain fault.


def _check_of(goal: Goal) -> tuple[WithinBound, Term, list[Term]]:
    """The check, the result and the operands."""
    condition = goal.component.conditions[goal.position]
    assert isinstance(condition.op, WithinBound)
    return condition.op, condition.args[0], list(condition.args[1:])


def _distinct_lanes(problem: Problem, component: Component) -> list[list[Goal]]:
    """The goals of each, one for a property. A lane that differs from another only in its variables is left out."""
    premises = grouped(component.premises, lambda premise: frozenset(variables([premise])))

    def shape(goal: Goal) -> Hashable:
        check, result, operands = _check_of(goal)
        subsets = [frozenset(chosen) for size in (1, 2) for chosen in combinations(operands, size)]
        own = [premise for subset in subsets for premise in premises.get(subset, [])]
        return goal.claim.property, check, outline([result, *operands, *own], lambda variable: variable.origin)[0]

    goals = [Goal(problem, component, position) for position in range(len(component.claims))]
    firsts = [alike[0] for alike in grouped(goals, shape).values()]
    return list(
        grouped(firsts, lambda goal: (_check_of(goal)[0].bound, component.conditions[goal.position].args)).values()
    )


class Sweeping:
    def __init__(self, evidence: EvidenceByProperty, regressions: Sequence[Sequence[Value]]) -> None:
        self._evidence, self._regressions = evidence, regressions
        self._found: dict[tuple[Sweep, Options], Findings] = {}

    def decide(self, problem: Problem, options: Options) -> None:
        """The problem has only such claims, and some input meets its assumptions."""
        for component in components(problem):
            for goals in _distinct_lanes(problem, component):
                with self._evidence.timed(*[goal.claim.property for goal in goals]):
                    self._decide_lane(goals, options)

    def _decide_lane(self, goals: list[Goal], options: Options) -> None:
        check, result, operands = _check_of(goals[0])
        if len({operand for operand in operands if operand.name}) < len(operands):
            for goal in goals:
                self._evidence.of(goal.claim).leave_open("a function's operands must be distinct, arbitrary inputs")
            return
        lane = lane_of(check.bound, result, operands, goals[0].component.premises, options.timeout)
        replayed = self._replayed(lane)
        findings = replayed if options.only == "replay" else self._findings(lane.sweep, options, goals)
        for goal in goals:
            part = self._evidence.of(goal.claim)
            is_accuracy = _check_of(goal)[0].property == ACCURACY
            if options.only != "replay" or (findings.checked and not part.profile):
                part.add_profile(_profile(goal, lane, findings, options))
            method = _method(lane.sweep, findings)
            for found, how in ((replayed, "saved counterexample"), (findings, method)):
                if failing := _failing(lane.sweep, found, is_accuracy):
                    _refute(part, goal, lane, failing, how, options.timeout)
            doubt = findings.doubts.get(MAY_EXCEED if is_accuracy else MAY_FAULT)
            _conclude(part, lane, findings, doubt, options)
            if findings.covered < lane.sweep.space.size:
                part.cases = max(part.cases, findings.checked // _SEARCHED_FOR_A_CASE)

    def _findings(self, sweep: Sweep, options: Options, goals: list[Goal]) -> Findings:
        if (sweep, options) in self._found:
            return self._found[sweep, options]
        deadline = time.time() + options.sweep_timeout
        if _is_searched(sweep, options):
            findings = search(sweep, options.cases * _SEARCHED_FOR_A_CASE, options.seed, deadline)
        else:
            start = search(sweep, _SEARCHED_FIRST, options.seed, deadline) if sweep.space.size > BLOCK else Findings()
            findings = (sweep.space.size > _LONGEST_IN_A_JOB and delegated(sweep, start)) or _swept(
                sweep, start, deadline
            )
            self._evidence.add_seconds(findings.seconds, *[goal.claim.property for goal in goals])
        return self._found.setdefault((sweep, options), findings)

    def _replayed(self, lane: Lane) -> Findings:
        """Saved operands are tried in this lane, whichever they were saved from."""
        findings = Findings()
        for values in self._regressions:
            saved = {key: int(value.bits, 16) for value in values for key in (value.name, value.label)}
            named = {v: saved.get(v.name, saved.get(v.name.partition("[")[0], 0)) for v in lane.forms}
            scanner = scanner_for(lane.sweep)
            scanner.scan(scanner.columns(lane.inputs(named)), findings)
        return findings


def _has_too_many_inputs(sweep: Sweep) -> bool:
    operands = math.prod(axis.size for axis in sweep.space.axes[: len(sweep.bound.operand_formats)])
    return operands > MOST_INPUTS or sweep.space.size > max(MOST_INPUTS, operands * _MOST_DRAWS)


def _is_searched(sweep: Sweep, options: Options) -> bool:
    return sweep.bound.tested or options.only == "fuzz" or _has_too_many_inputs(sweep)


def _swept(sweep: Sweep, start: Findings, deadline: float) -> Findings:
    findings = start.examples()
    for shard in sweep.space.shards():
        findings.merge(scanner_for(sweep).run(shard, findings, deadline))
    return findings


def _count(number: int) -> str:
    return f"2^{number.bit_length() - 1}" if number.bit_count() == 1 and number >= BLOCK else f"{number:,}"


def _method(sweep: Sweep, findings: Findings) -> str:
    if findings.covered == sweep.space.size:
        return f"sweep of all {_count(findings.checked)} inputs"
    return "search for the worst input"


def _profile(goal: Goal, lane: Lane, findings: Findings, options: Options) -> Profile:
    (check, _, operands), sweep = _check_of(goal), lane.sweep
    is_whole = findings.covered == sweep.space.size or _is_searched(sweep, options) or options.only == "replay"
    if check.property != ACCURACY:
        return structs.replace(describe.faults_profile(sweep, findings), ran_out_of_time=not is_whole)
    worst = dict(zip(operands, findings.worst.inputs, strict=False)) if findings.worst else {}
    return structs.replace(
        describe.accuracy_profile(sweep, findings),
        ran_out_of_time=not is_whole,
        worst_bits={place.name: bits for v, bits in worst.items() if (place := goal.problem.inputs.get(v))},
        outputs=describe.all_outputs(sweep) if options.keep_outputs else b"",
    )


def _failing(sweep: Sweep, findings: Findings, is_accuracy: bool) -> tuple[Inputs, str] | None:
    """The input to show, and what is wrong there."""
    if is_accuracy and findings.violation:
        inputs = findings.violation.inputs
        return inputs, f"the error is {show_error(describe.error_at(sweep, inputs))}"
    if not is_accuracy and findings.faults:
        kind = min(findings.faults)
        return findings.faults[kind].inputs, Fault(kind).label
    return None


def _refute(part: Evidence, goal: Goal, lane: Lane, failing: tuple[Inputs, str], method: str, seconds: float) -> None:
    """Restates the failure as a plain claim: that on these operands, the kernel does not give this result."""
    (inputs, fault), (check, result, operands) = failing, _check_of(goal)
    witness, premises = lane.witness(inputs), goal.component.premises
    try:
        known = {variable: variable.like(value) for variable, value in witness.items()}
        rest = find_witness(substitute([all_of(premises)], known)[0], seconds).witness
    except UndecidedError:
        rest = None
    if rest is None:
        part.leave_open(f"{describe.sample(lane.sweep, inputs)}, but the assumptions on other inputs may rule that out")
        return
    pairs = zip([result, *operands], [scanner_for(lane.sweep).result(inputs), *inputs], strict=False)
    with np.errstate(over="ignore"):
        exact = np.float32(describe.exact_value(lane.sweep, inputs))
    expected = result.like(_nearest(exact, result.width))
    claim = goal.claim._replace(holds=~all_of(term.eq(bits) for term, bits in pairs), expected=expected)
    circumstances = [f"{check.bound.expression} is {describe.sample(lane.sweep, inputs).exact}; {fault}"]
    problem = replace(goal.problem, circumstances=circumstances + goal.problem.circumstances)
    component = Component([claim], goal.component.assumptions, goal.component.instances)
    part.refute(Failure(Goal(problem, component, 0), rest | witness, {*operands, *lane.others}), method)


def _nearest(value: np.float32, width: int) -> int:
    dropped = 32 - width
    return int(value.view(np.uint32)) + (1 << dropped >> 1) >> dropped


def _conclude(part: Evidence, lane: Lane, findings: Findings, doubt: Inputs | None, options: Options) -> None:
    """What holds unless it has been refuted."""
    sweep = lane.sweep
    if doubt is not None:
        part.leave_open(f"Arb cannot tell whether this is right: {describe.sample(sweep, doubt)}")
    elif findings.covered == sweep.space.size:
        part.record("proved", _method(sweep, findings))
    elif options.only == "replay":
        part.record("tested")
    elif not _is_searched(sweep, options):
        done = f"{findings.covered / sweep.space.size:.0%} of {_count(sweep.space.size)} inputs"
        part.leave_open(f"the sweep ran out of time after {done} (--sweep-timeout is {options.sweep_timeout:g} s)")
    elif not findings.checked:
        part.leave_open("the search found no input that meets the assumptions")
    elif sweep.bound.tested or options.only == "fuzz":
        part.record("tested")
    else:
        others = f" (the result also depends on `{lane.others[0].name}`)" if lane.others else ""
        part.leave_open(
            f"{_count(sweep.space.size)} inputs are too many to sweep{others}, and a search found no fault."
            " Narrow them with `assume`, or accept a search with `tested = true` in the spec"
        )
