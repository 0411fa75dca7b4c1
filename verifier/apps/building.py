"""Builds that may fail without ending the run."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any, TypeVar

from msgspec.structs import replace

import verifier.frontend.streams  # noqa: F401 (once, and not in the workers of each round)
from verifier.base.errors import InputError
from verifier.checking.job import Subject
from verifier.frontend.preludes import with_news
from verifier.run.runner import Runner
from verifier.run.tasks import compile_subject
from verifier.run.workers import default_count, is_lost, local_workers

Outcome = TypeVar("Outcome")
_SECONDS = 3600  # The front end has tighter limits of its own.


class LateError(InputError):
    """The runner's deadline came first."""


def is_late(runner: Runner) -> bool:
    return runner.deadline is not None and time.monotonic() >= runner.deadline


def worker_count(runner: Runner) -> int:
    return runner.workers or default_count()


def each(
    function: Callable[..., Outcome], tasks: Sequence[tuple[Any, ...]], runner: Runner
) -> list[Outcome | InputError]:
    late = LateError("the time was up, which grows with --timeout")
    if not tasks or is_late(runner):
        return [late] * len(tasks)
    outcomes: list[Outcome | InputError] = []
    with local_workers(min(worker_count(runner), len(tasks))) as submit:
        for future in [submit(with_news, (function, *task), _SECONDS) for task in tasks]:
            runner.progress("compiling", len(outcomes), len(tasks))
            if wait([future], runner.deadline and max(runner.deadline - time.monotonic(), 0)).not_done:
                outcomes.append(late)
                continue
            if (error := future.exception()) and is_lost(error):
                error = InputError(f"the front end crashed: {error}")
            if isinstance(error, InputError):
                outcomes.append(error)
                continue
            outcome, news = future.result()
            outcomes.append(outcome)
            news.adopt()
    return outcomes


def built(subjects: Sequence[Subject], runner: Runner) -> list[Subject | InputError]:
    outcomes = each(compile_subject, [(s.build, s.chip, runner.use_cache) for s in subjects], runner)
    return [
        outcome if isinstance(outcome, InputError) else replace(subject, **outcome)
        for subject, outcome in zip(subjects, outcomes, strict=True)
    ]


def differ(old: Subject, new: Subject) -> bool:
    """Whether they issue other instructions."""
    return not (old.program and new.program) or old.behaviour() != replace(old, program=new.program).behaviour()
