"""Compiles the kernels of some jobs, then runs those whose results are not in the cache."""

from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass, field
from functools import partial
from itertools import zip_longest
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from verifier.base import store
from verifier.base.errors import InputError
from verifier.base.options import Options
from verifier.base.program import IDLE
from verifier.base.results import Result, Value
from verifier.checking.job import Job, Subject
from verifier.run.batches import batches
from verifier.run.settings import checked
from verifier.run.tasks import Outcome, Work, compile_subject, engine_digest, load_engine, run_jobs
from verifier.run.workers import Submit, cluster_workers, default_count, is_lost, local_workers

if TYPE_CHECKING:  # A cached run needs none of the engine.
    from verifier.decide.sweep.findings import Findings
    from verifier.decide.sweep.sweep import SweepNeededError

Progress = Callable[[str, int, int], None]  # What is going on, how much of it is done, how much there is.
Built = dict[bytes, dict[str, Any]]  # For each build, the fields of a subject that it fills in.
_BUILD_SECONDS = 3600  # The front end has tighter limits of its own, but a first build may download a wheel.
_ENCODER = msgspec.msgpack.Encoder()
_SET_UP_SECONDS = 600
_PROOFS_IN_A_JOB = 50
_SLOWEST_CASES_A_SECOND = 100
_LONG_EXHAUSTION_SECONDS = 7200


def _build_key(subject: Subject) -> bytes:
    return _ENCODER.encode((subject.build, subject.chip))


def _unbuilt(jobs: Sequence[Job], built: Built) -> dict[bytes, Subject]:
    subjects = {_build_key(s): s for job in jobs for s in job.subjects.values() if not (s.program or s.unsupported)}
    return {key: subject for key, subject in subjects.items() if key not in built}


def _job_seconds(options: Options) -> float:
    """When a job is given up. Solvers have their own limits: this one is for a spec that never returns."""
    proofs = _PROOFS_IN_A_JOB * options.timeout
    fuzzing = options.cases / _SLOWEST_CASES_A_SECOND
    exhaustion = _LONG_EXHAUSTION_SECONDS if options.exhaust > Options().exhaust else 0
    return _SET_UP_SECONDS + proofs + fuzzing + exhaustion + options.sweep_timeout


def _silent(*_: object) -> None:
    pass


@dataclass(frozen=True, kw_only=True)
class Runner:
    options: Options = field(default_factory=Options)
    workers: int | None = None
    use_cache: bool = True
    scheduler: str | None = None
    progress: Progress = _silent
    deadline: float | None = None  # By `time.monotonic`. Builds that may fail are given up then.

    @classmethod
    def of(cls, given: Mapping[str, Any], progress: Progress = _silent) -> "Runner":
        settings = checked(given)
        return cls(
            options=settings.options,
            workers=settings.jobs,
            use_cache=settings.cache,
            scheduler=settings.scheduler,
            progress=progress,
        )

    def run(self, jobs: Sequence[Job]) -> list[Result]:
        return [result for found in self.run_each(jobs) for result in found]

    def run_buildable(self, jobs: Sequence[Job]) -> tuple[list[Result], str]:
        """The results of the jobs whose kernels compile, and the errors of the others."""
        built: Built = {}
        errors = list(self._build([each for job in jobs for each in (job, *job.lemmas)], built))
        whole = [job for job in jobs if not (errors and _unbuilt([job, *job.lemmas], built))]
        message = "\n".join(sorted(set(map(str, errors))))
        if errors and not whole:
            raise InputError(message)
        return [result for found in self.run_each(whole, built) for result in found], message

    def run_each(self, jobs: Sequence[Job], built: Built | None = None) -> list[list[Result]]:
        """Lemmas run first, and once: a selected job that covers one stands in for it."""
        first = [job for job in jobs if not job.lemmas]

        def place(lemma: Job, regressions: list[list[Value]]) -> int:
            if not any(_covers(job, lemma) for job in first):
                first.append(replace(lemma, regressions=regressions))
            return next(number for number, job in enumerate(first) if _covers(job, lemma))

        builders = [(job, [place(lemma, job.regressions) for lemma in job.lemmas]) for job in jobs if job.lemmas]
        built = {} if built is None else built
        found = self._run_independent(self.compile(first, built))
        second = [replace(job, lemmas=(), given=[r.timeless() for n in at for r in found[n]]) for job, at in builders]
        early, late = iter(found), iter(self._run_independent(self.compile(second, built)))
        return [next(late if job.lemmas else early) for job in jobs]

    def _run_independent(self, jobs: Sequence[Job]) -> list[list[Result]]:
        keys = [store.digest(engine_digest().encode(), _ENCODER.encode((job, self.options))) for job in jobs]
        results = {number: self._recall(job, key) for number, (job, key) in enumerate(zip(jobs, keys, strict=True))}
        todo = {number: jobs[number] for number, found in results.items() if not found}
        if todo and self.use_cache:
            store.prune()
        for number, found in self._execute(todo):
            results[number] = found
            if self._cacheable(jobs[number]) and all(result.verdict != "unknown" for result in found):
                store.save("results", keys[number], _ENCODER.encode(found))
        return list(results.values())

    def compile(self, jobs: Sequence[Job], built: Built | None = None) -> list[Job]:
        """The jobs with a program, or the reason why there is none, in each subject."""
        built = {} if built is None else built
        with closing(self._build(jobs, built)) as errors:
            if error := next(errors, None):
                raise error
        return [
            replace(
                job, subjects={role: replace(s, **built.get(_build_key(s), {})) for role, s in job.subjects.items()}
            )
            for job in jobs
        ]

    def _build(self, jobs: Sequence[Job], built: Built) -> Generator[InputError, None, None]:
        """Fills `built`, and yields the error of each kernel that does not compile."""
        subjects = _unbuilt(jobs, built)
        with local_workers(self._count(len(subjects))) as submit:
            futures = {
                submit(compile_subject, (s.build, s.chip, self.use_cache), _BUILD_SECONDS): k
                for k, s in subjects.items()
            }
            for future, name in self._finished("compiling", futures):
                error = future.exception()
                if error and is_lost(error):
                    yield InputError(f"{subjects[name].build.origin}: the front end crashed: {error}")
                elif isinstance(error, InputError):
                    yield error
                elif "program" in future.result() and future.result()["program"].is_idle:
                    yield InputError(f"{subjects[name].build.origin}: {IDLE}")
                else:
                    built[name] = future.result()

    def _count(self, tasks: int) -> int:
        return max(1, min(self.workers or default_count(), tasks))

    def _workers(self, tasks: int) -> AbstractContextManager[Submit]:
        return cluster_workers(self.scheduler, load_engine) if self.scheduler else local_workers(self._count(tasks))

    def _cacheable(self, job: Job) -> bool:
        return self.use_cache and all(subject.spec.pure for subject in job.subjects.values() if subject.spec)

    def _recall(self, job: Job, key: str) -> list[Result]:
        data = store.load("results", key) if self._cacheable(job) else None
        return [replace(r, cached=True) for r in msgspec.msgpack.decode(data, type=list[Result])] if data else []

    def _execute(self, jobs: dict[int, Job]) -> Iterator[tuple[int, list[Result]]]:
        """In rounds: a job goes again if its worker died, or once the sweep for which it has stopped is done."""
        if not jobs:
            return
        load_engine()
        from verifier.decide.sweep.sweep import SweepNeededError

        sweeps: dict[int, dict[str, Any]] = {number: {} for number in jobs}
        swept: dict[str, Any] = {}
        lost_once: set[int] = set()
        pending, alone = list(jobs), bool(self.scheduler)  # A cluster starts a new process for each task.
        while pending:
            needs: dict[int, SweepNeededError] = {}
            outcomes = self._round({number: (jobs[number], sweeps[number]) for number in pending}, alone)
            pending = []
            for number, outcome in outcomes:
                if isinstance(outcome, SweepNeededError):
                    needs[number] = outcome
                elif isinstance(outcome, list):
                    yield number, outcome
                elif outcome is None:
                    pending.append(number)
                elif number in lost_once or isinstance(outcome, TimeoutError):
                    yield number, [jobs[number].result("all", "unknown", reason=f"its worker was lost: {outcome}")]
                else:
                    lost_once.add(number)
                    pending.append(number)
            alone = True
            for number, need in sorted(needs.items()):
                key = need.sweep.key
                sweeps[number][key] = swept[key] = swept.get(key) or self._sweep(jobs[number], need)
                pending.append(number)

    def _round(self, work: dict[int, Work], alone: bool) -> Iterator[tuple[int, Outcome | BaseException | None]]:
        """Each job's outcome, or why its worker was lost. None if its batch was slow, or another may be at fault."""
        jobs = {number: job for number, (job, _) in work.items()}
        groups = [[number] for number in jobs] if alone else batches(jobs, self._count(len(jobs)))
        with self._workers(len(groups)) as submit:
            futures = {}
            for numbers in groups:
                arguments = [work[number] for number in numbers], self.options, engine_digest()
                futures[submit(run_jobs, arguments, _job_seconds(self.options))] = numbers
            for future, numbers in self._finished("checking", futures):
                error = future.exception()
                if error and is_lost(error):
                    yield from ((number, None if numbers[1:] else error) for number in numbers)
                else:
                    yield from zip_longest(numbers, future.result())

    def _sweep(self, job: Job, need: "SweepNeededError") -> "Findings":
        from verifier.run import sweeps

        def run() -> "Findings":
            with self._workers(len(need.sweep.space.shards())) as submit:
                finished = partial(self._finished, f"sweeping {job}")
                return sweeps.spread(need.sweep, need.start, self.options.sweep_timeout, submit, finished)

        return sweeps.cached(need.sweep, run) if self.use_cache else run()

    def _finished(self, activity: str, futures: dict[Future[Any], Any]) -> Iterator[tuple[Future[Any], Any]]:
        pending = set(futures)
        while pending:
            self.progress(activity, len(futures) - len(pending), len(futures))
            done, pending = wait(pending, timeout=1, return_when=FIRST_COMPLETED)
            yield from ((future, futures[future]) for future in done)


def _covers(job: Job, lemma: Job) -> bool:
    """Whether the job is the lemma, perhaps with more comparisons."""
    subjects = {role: job.subjects.get(role) for role in lemma.subjects}
    bare = replace(job, subjects=subjects, manifest=lemma.manifest, known=lemma.known)
    return replace(bare, accepted={}, regressions=[], saved_calls=0) == lemma
