"""Decides `isolated`: each kernel of a sequence against itself after reset."""

import time
from collections.abc import Iterator
from itertools import chain, pairwise, product

from msgspec.structs import replace

from verifier.base.errors import UnsupportedError, blaming
from verifier.base.options import Options
from verifier.base.results import ISOLATED, Result
from verifier.checking.execution import with_faces
from verifier.checking.job import Job, Subject
from verifier.checking.launcher import Launcher, entry_machine, program_of
from verifier.checking.sequences.blame import explain
from verifier.checking.sequences.earlier import Leftovers, leftovers
from verifier.checking.sequences.later import CallPair, call_pairs
from verifier.decide.decider import Decider
from verifier.machine import addressing


def check_sequence(job: Job, places: list[list[Subject]], options: Options) -> Result:
    """Each place has its kernel in the format that is checked, then in the others from which it may leak."""
    with blaming(f"{job.manifest}: [sequence.{job.kernel}]"):
        return _Check(job, places, options).result()


def _in_each_half(subject: Subject) -> list[Subject]:
    return [subject, replace(subject, other_half=True)] if program_of(subject).other_half else [subject]


class _Check:
    def __init__(self, job: Job, places: list[list[Subject]], options: Options) -> None:
        self._job, self._places, self._subjects = job, places, [first for first, *_ in places]
        self._decider = Decider(options, job.regressions)
        self._exact = self._decider.evidence[ISOLATED][""]
        self._decided: set[object] = set()
        chip = self._subjects[0].chip
        self._assumptions = dict.fromkeys(
            [
                f"between kernels the launch code resets only: {', '.join(addressing.kernel_settings(chip))}",
                "each kernel of a sequence is a program of its own, so its C++ variables start afresh",
                *chip.assumptions,
            ]
        )

    def result(self) -> Result:
        started = time.monotonic()
        try:
            self._search(started + 4 * self._decider.options.timeout)
        except UnsupportedError as error:
            self._exact.leave_open(str(error), "unsupported")
        details = self._decider.evidence.summary(ISOLATED)
        details["seconds"] = time.monotonic() - started
        against = ", ".join(subject.kernel for subject in self._subjects)
        return self._job.result(ISOLATED, assumptions=list(self._assumptions), against=against, **details)

    def _search(self, deadline: float) -> None:
        for done, (left, call) in enumerate(self._calls()):
            if done > 2 and time.monotonic() > deadline:
                self._exact.leave_open(f"time ran out after {done} calls from distinct states")
                return
            self._decide(call)
            if self._exact.failure:
                explain(self._exact.failure, call, left.writers)
                return

    def _calls(self) -> Iterator[tuple[Leftovers, CallPair]]:
        """Each later kernel's calls, after each state that the kernels before it can leave."""
        if reason := next((subject.unsupported for subject in chain(*self._places) if subject.unsupported), ""):
            raise UnsupportedError(reason)
        reset = entry_machine(self._subjects[0])
        entries = [Leftovers(reset, {})]
        places = [list(map(with_faces, place)) for place in self._places]
        bounds = " or ".join(map(str, sorted({Launcher(subject).calls for subject in chain(*places)})))
        self._assumptions[f"each kernel of a sequence is called 1 to {bounds} times, and has its own Dst"] = None
        for position, (earlier, (later, *_)) in enumerate(pairwise(places), 1):
            found: dict[object, Leftovers] = {}
            for entry, launched in product(entries, chain(*map(_in_each_half, earlier))):
                for left in leftovers(launched, entry, f"{launched.kernel} (kernel {position}) "):
                    if found.setdefault(left.likeness(), left) is left:
                        self._assumptions |= left.machine.assumptions
                        for subject in _in_each_half(later):
                            yield from ((left, call) for call in call_pairs(subject, reset, left.machine))
            entries = list(found.values())

    def _decide(self, call: CallPair) -> None:
        problem = call.problem()
        self._assumptions |= dict.fromkeys(call.dirty.assumptions)
        if (question := problem.question()) not in self._decided:
            self._decided.add(question)
            self._decider.decide(problem)
