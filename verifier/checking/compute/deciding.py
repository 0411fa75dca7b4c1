"""Decides claims about compute kernels, and says of a wrong element which thread and line wrote it."""

from typing import Any

from msgspec.structs import replace

from verifier.base.options import Options
from verifier.base.results import Counterexample, Value
from verifier.checking.compute.alike import one_of_each
from verifier.checking.compute.conduct import point_at
from verifier.checking.compute.execution import ComputeExecution
from verifier.decide.decider import Decider
from verifier.spec.buffers import NOWHERE
from verifier.spec.claims import Problem


class BufferDecider:
    def __init__(self, options: Options, regressions: list[list[Value]]) -> None:
        self._options = options
        self._decider = Decider(options, regressions)
        self._saved = {value.label for inputs in regressions for value in inputs}
        self.evidence = self._decider.evidence

    def decide(self, problem: Problem) -> None:
        """Fuzzing alone has no proof to lean on, so it runs every element."""
        self._decider.decide(problem if self._options.only == "fuzz" else one_of_each(problem, self._saved))

    def sample(self, problem: Problem) -> None:
        if self._options.only == "prove":
            for claim in problem.claims[:1]:
                self.evidence.of(claim).leave_open("it can be fuzzed, but not proved")
            return
        self._decider.options = replace(self._options, only=self._options.only or "fuzz")
        self._decider.decide(one_of_each(problem, self._saved))
        self._decider.options = self._options

    def summary(self, property: str, run: ComputeExecution) -> dict[str, Any]:
        """As arguments for `Job.result`."""
        details = self.evidence.summary(property)
        if example := details["counterexample"]:
            _place_in_l1(example, run)
        return details


def _place_in_l1(example: Counterexample, run: ComputeExecution) -> None:
    for value in filter(None, (*example.inputs, example.expected, example.actual)):
        if value.cell and value.cell != NOWHERE:
            value.buffer, value.address = value.cell
        value.cell = None
    if example.actual is None or example.actual.address is None:
        return
    if site := run.writer(example.actual.address):
        example.summary += f"; the {site.thread} thread wrote it to buffer {example.actual.buffer}"
        point_at(example, site)
    else:
        example.summary = f"nothing writes {example.actual.label}, at {example.actual.address:#x} in L1"
