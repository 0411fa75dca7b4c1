"""What is known so far of each property."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from verifier.base.profiles import ACCURACY, Profile
from verifier.base.results import Counterexample, Verdict, worst
from verifier.decide.components import Goal
from verifier.decide.explain import Failure
from verifier.spec.claims import Claim

SCRATCH = "scratch"  # Not a property: its claims are shown as parts of `equivalent`, and do not count.
_MOST_PROBLEMS = 8  # Those whose goals are kept for one part, so that memory stays flat over many calls.
_UNSPECIFIED = "it fails only for some results that the chip's sources leave unspecified"


@dataclass
class Evidence:
    """What is known of one part of one property. Each of its claims adds a verdict."""

    verdicts: list[Verdict] = field(default_factory=list)
    methods: dict[str, None] = field(default_factory=dict)
    reason: str = ""
    cases: int = 0
    failure: Failure | None = None
    goals: list[Goal] = field(default_factory=list)  # Those that may fail,
    has_all_goals: bool = True  # unless they were too many to keep.
    doubted_call: int | None = None  # The first that fails from a state which earlier calls may be unable to leave.
    example: Counterexample | None = None  # Of a refutation that has no goal.
    profile: Profile | None = None  # Of the lane that is worst.

    @property
    def verdict(self) -> Verdict:
        return worst(self.verdicts)

    def refute(self, failure: Failure, method: str) -> None:
        if self.failure:
            return
        if carried := failure.carried_variable():
            self.leave_open(
                f"it fails for some values of `{carried}`, which earlier calls hand on, but no run was found that"
                " leaves those. A Dst row that one call hands to the next belongs in the spec or in `outputs`"
            )
            self.doubted_call = self.doubted_call or failure.goal.problem.chunk or 0
        elif failure.rests_on_the_unspecified():
            self.leave_open(_UNSPECIFIED)
        else:
            self.verdicts.append("refuted")
            self.failure, self.methods = failure, {method: None}

    def add_profile(self, new: Profile) -> None:
        old = self.profile or new
        worse = max(old, new, key=lambda one: (one.max_ulp, len(one.exceeding), len(one.faults)))
        curve = {at: max(old.curve.get(at, 0), new.curve.get(at, 0)) for at in sorted({*old.curve, *new.curve})}
        complete, late = old.complete and new.complete, old.ran_out_of_time or new.ran_out_of_time
        self.profile = replace(worse, complete=complete, ran_out_of_time=late, curve=curve, outputs=old.outputs)

    def keep_goals(self, goals: list[Goal]) -> None:
        """Of one problem, once it is decided."""
        self.verdicts = [self.verdict]
        if self.verdict in ("proved", "tested"):
            return
        self.has_all_goals &= len({id(goal.problem) for goal in self.goals}) < _MOST_PROBLEMS
        if self.has_all_goals:
            self.goals += goals

    def record(self, verdict: Verdict, method: str = "", example: Counterexample | None = None) -> None:
        """Adds a verdict on something that is no goal, such as a lemma or a whole run. The first refutation stands."""
        if "refuted" in self.verdicts:
            return
        if verdict == "refuted":
            self.methods, self.example = {}, example
        self.verdicts.append(verdict)
        self.methods[method] = None

    def leave_open(self, reason: str, verdict: Verdict = "unknown") -> None:
        self.verdicts.append(verdict)
        self.reason = self.reason or reason


class EvidenceByProperty(defaultdict[str, dict[str, Evidence]]):
    """By property, then by part."""

    def __init__(self) -> None:
        super().__init__(lambda: defaultdict(Evidence))
        self._seconds: dict[str, float] = defaultdict(float)

    def of(self, claim: Claim) -> Evidence:
        return self[claim.property][claim.part]

    def leave_open(self, reason: str, properties: Iterable[str]) -> None:
        for property in properties:
            for part in self[property].values():
                part.leave_open(reason)

    def first_doubted_call(self) -> int | None:
        """Among the properties that are not refuted."""
        undecided = [
            parts.values()
            for property, parts in self.items()
            if property != SCRATCH and not any(part.failure for part in parts.values())
        ]
        return min((p.doubted_call for parts in undecided for p in parts if p.doubted_call is not None), default=None)

    @contextmanager
    def timed(self, *properties: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self.add_seconds(time.monotonic() - start, *properties)

    def add_seconds(self, seconds: float, *properties: str) -> None:
        for property in properties:
            self._seconds[property] += seconds / len(properties)

    def summary(self, property: str) -> dict[str, Any]:
        """The verdict on a property and its details, as arguments for `Job.result`."""
        parts = self[property].values()
        verdict = worst(part.verdict for part in parts)
        deciding = [part for part in parts if part.verdict == verdict]
        methods = dict.fromkeys(method for part in deciding for method in part.methods)
        if len(methods) > 1:
            methods.pop("simplification", None)
        # An error that rests on a made-up result is no measurement.
        profile = next((part.profile for part in parts if part.profile and part.reason != _UNSPECIFIED), None)
        return {
            "verdict": verdict,
            "seconds": self._seconds[property],
            "cases": min(part.cases for part in parts),
            "method": "; ".join(methods) if verdict in ("proved", "refuted") else "",
            "reason": "" if verdict == "refuted" else deciding[0].reason,
            "counterexample": deciding[0].failure.counterexample if deciding[0].failure else deciding[0].example,
            "profile": profile,
            "max_ulp": profile.max_ulp if profile and property.startswith(ACCURACY) else None,
        }
