"""Pairs the entries of today's manifests with those of a git revision, and builds both."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.building import built, differ
from verifier.apps.diff import earlier
from verifier.apps.diff.accounting import Entries
from verifier.apps.diff.earlier import Key
from verifier.apps.diff.pairs import comparison
from verifier.apps.diff.reach import main_file
from verifier.apps.diff.revisions import Snapshot
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.run.runner import Runner

_Subjects = dict[Key, Subject]
_LAUNCH = ("chunks", "repeats", "init_each_call", "whole_dst", "buffers")
_ARGUMENTS = (
    "startup",
    "compile_args",
    "runtime_args",
    "common_args",
    "fidelity",
    "approximate",
    "precise_bfp",
    "dst_bits",
)


@dataclass
class Versions:
    """Each kernel's entries, before anything is built."""

    then: Snapshot
    revision: str
    jobs: dict[Key, Job]  # Today's.
    olds: _Subjects
    elsewhere: _Subjects  # Old ones outside the given paths, which count only if one of today's replaces them.
    is_waived: Callable[[Path], bool]


class Pairing:
    def __init__(self, versions: Versions, is_selected: Callable[[Key], bool], runner: Runner) -> None:
        self._versions, self._runner = versions, runner
        self.jobs: list[Job] = []
        self.entries = Entries()
        self.errors: list[str] = []
        self._remarks: list[tuple[str, Key]] = []
        todays = {key: job.subjects["kernel"] for key, job in versions.jobs.items()}
        self._olds = versions.olds | versions.elsewhere
        gone = {key: old for key, old in self._olds.items() if key not in todays}
        come = {key: new for key, new in todays.items() if key not in versions.olds}
        self._before = {key: key for key in todays if key in versions.olds}
        self._follow(gone, come, lambda key, subject: (key[1], type(subject)))
        self._follow(gone, come, lambda _, subject: (_source(subject), _calls(subject)))
        gone = {key: old for key, old in gone.items() if is_selected(key) and key in versions.olds}
        self._news = self._required({key: new for key, new in todays.items() if is_selected(key)}, runner)
        come = {key: self._news[key] for key in come if key in self._news}
        self._try_old_sources(come)
        self._try_todays_sources(gone)
        self._follow(gone, come, lambda key, subject: (key[0], _calls(subject), _claims(subject)))
        self._follow(gone, come, lambda _, subject: (_source(subject), _spec_name(subject)))
        self._follow(gone, come, lambda key, subject: (key[0], _claims(subject)))
        self._compare_kept()
        self.doubts = list(self._unpaired(gone, come))
        for key, new in come.items():
            self._check_in_full(key)
            self.entries.added.append(new)
        self.entries.removed += [old for old in self._built_then(gone).values() if isinstance(old, Subject)]
        self._remarks += [(f"removed since {versions.revision}", key) for key in gone]

    @property
    def notes(self) -> Iterator[str]:
        for (what, manifest, kernel), own in grouped(self._remarks, lambda remark: (remark[0], *remark[1][:2])).items():
            yield f"{what}: {kernel} ({', '.join(f'{key[2]} {key[3]}' for _, key in own)}) in {manifest}"

    def _follow(self, gone: _Subjects, come: _Subjects, likeness: Callable[[Key, Subject], object]) -> None:
        for key, old_key in earlier.successors(gone, come, likeness).items():
            self._before[key] = old_key
            del gone[old_key], come[key]

    def _unpaired(self, gone: _Subjects, come: _Subjects) -> Iterator[Result]:
        """A table that has come may be one of several that have gone, under a new name and with a new call."""
        for key, new in come.items():
            rivals = {at[1]: None for at, old in gone.items() if at[2] == key[2] and _may_replace(new, old)}
            if rivals:
                reason = f"it may replace {' or '.join(rivals)}; rename or remove tables in a commit of their own"
                yield self._versions.jobs[key].result("equivalent", "unknown", reason=reason)

    def _compare_kept(self) -> None:
        versions = self._versions
        olds = self._built_then({key: self._olds[self._before[key]] for key in self._news if key in self._before})
        for key, old in olds.items():
            if isinstance(old, InputError):
                self.errors.append(str(old))
                continue
            new, job = self._news[key], versions.jobs[key]
            self._compare(job, old, new)
            if old.kernel != new.kernel:
                self._remarks.append((f"compared with {old.kernel}, which it replaces", key))
            if self._promises_more(key, old, new):  # Neither version need keep that.
                self.jobs.append(replace(job, kernel=f"{job.kernel} (against its new table)"))
            if _terms(old) != _terms(new):
                # Narrower terms must not hide what the same change does to the kernel.
                build = replace(
                    new.build, **{key: getattr(old.build, key) for key in _LAUNCH if hasattr(new.build, key)}
                )
                [wider] = built([replace(old, build=build, program=None, unsupported="")], self._runner)
                if isinstance(wider, Subject):
                    newly_known = new.known_inputs.keys() - old.known_inputs.keys()
                    job = replace(job, known={name: why for name, why in job.known.items() if name not in newly_known})
                    self._compare_if_different(job, f"with its table of {versions.revision}", old, wider)

            if _calls(old) != _calls(new) or _arguments(old) != _arguments(new):
                self._try_old_call(job, old)

    def _promises_more(self, key: Key, old: Subject, new: Subject) -> bool:
        job = self._versions.jobs[key]
        known, reference = earlier.excuses_and_reference(self._versions.then, self._before[key])
        is_referred_anew = "equivalent" in job.subjects and job.subjects["equivalent"].kernel != reference
        return is_referred_anew or not known <= job.known.keys() or bool(new.spec and _terms(old) != _terms(new))

    def _try_old_call(self, job: Job, old: Subject) -> None:
        """Other code may still make the call that the table has given up."""
        then, revision = self._versions.then, self._versions.revision
        [new] = built([earlier.on_todays_sources(old, then, revision)], self._runner)
        if isinstance(new, Subject) and old.program:
            self._compare_if_different(replace(job, known={}), f"with its call of {revision}", old, new)

    def _try_old_sources(self, come: _Subjects) -> None:
        """A new table may be for a kernel that is not."""
        then, revision = self._versions.then, self._versions.revision
        for key, old in self._built_then({key: new for key, new in come.items() if not self._is_new(new)}).items():
            if isinstance(old, InputError):
                continue
            job, new, main = self._versions.jobs[key], come.pop(key), main_file(old)
            if old.unsupported or (main and main.is_relative_to(then.copy) and not then.then(key[0]).exists()):
                self._compare(job, old, new)
                self._remarks.append((f"no table at {revision}, so today's entry ran on the old sources", key))
            else:
                self._check_in_full(key)
                self._compare_if_different(job, f"against {revision}", old, new)

    def _try_todays_sources(self, gone: _Subjects) -> None:
        """A kernel may outlive its table."""
        then, revision = self._versions.then, self._versions.revision
        subjects = [earlier.on_todays_sources(old, then, revision) for old in gone.values()]
        news = dict(zip(gone, built(subjects, self._runner), strict=True))
        for key, old in self._built_then({key: gone[key] for key in gone if isinstance(news[key], Subject)}).items():
            if isinstance(old, Subject) and isinstance(new := news[key], Subject):
                job = Job(kernel=key[1], chip=key[2], format=key[3], manifest=str(key[0]))
                self._compare_if_different(job, f"with its table of {revision}", old, new)
                self._remarks.append((f"removed since {revision}", key))
                del gone[key]

    def _is_new(self, subject: Subject) -> bool:
        then, main = self._versions.then, main_file(subject)
        return bool(main and main.is_relative_to(then.top) and not then.then(main).exists() and not then.ignores(main))

    def _compare(self, job: Job, old: Subject, new: Subject) -> None:
        self.entries.compared.append((old, new))
        planned = comparison(job, old, new)
        # The two may now run for more chunks than they were built for, and the old files will soon be gone.
        if not ((reference := planned.subjects["equivalent"]).program or reference.unsupported):
            [planned] = changed(self._runner, use_cache=False).compile([planned])
        self.jobs.append(planned)

    def _compare_if_different(self, job: Job, label: str, old: Subject, new: Subject) -> None:
        if differ(old, new):
            self._compare(replace(job, kernel=f"{job.kernel} ({label})"), old, new)
        else:
            self.entries.compared.append((old, new))

    def _check_in_full(self, key: Key) -> None:
        self.jobs.append(self._versions.jobs[key])
        self._remarks.append((f"new since {self._versions.revision}, so checked in full", key))

    def _built_then(self, subjects: _Subjects) -> dict[Key, Subject | InputError]:
        """The copy of the old files is of no use to a later run, so nothing is cached."""
        then = self._versions.then
        olds = [earlier.on_old_sources(subject, then) for subject in subjects.values()]
        return {
            key: earlier.vetted(old, then, self._versions.is_waived) if isinstance(old, Subject) else old
            for key, old in zip(subjects, built(olds, changed(self._runner, use_cache=False)), strict=True)
        }

    def _required(self, subjects: _Subjects, runner: Runner) -> _Subjects:
        outcomes = dict(zip(subjects, built(list(subjects.values()), runner), strict=True))
        self.errors += [str(outcome) for outcome in outcomes.values() if isinstance(outcome, InputError)]
        return {key: outcome for key, outcome in outcomes.items() if isinstance(outcome, Subject)}


def _may_replace(new: Subject, old: Subject) -> bool:
    """Under another file's name too, if nothing else would check its results."""
    return _source(old) == _source(new) or not new.spec


def _source(subject: Subject) -> str:
    return Path(subject.build.source).name


def _calls(subject: Subject) -> Sequence[object]:
    return subject.build.init, subject.build.call, tuple(subject.build.defines.items())


def _arguments(subject: Subject) -> object:
    return [getattr(subject.build, key, None) for key in _ARGUMENTS]


def _spec_name(subject: Subject) -> str:
    return subject.spec.name if subject.spec else ""


def _claims(subject: Subject) -> object:
    return _spec_name(subject), repr(sorted(subject.arguments.items()))


def _terms(subject: Subject) -> object:
    """What decides which inputs and outputs a comparison covers."""
    return replace(subject, program=None).behaviour(), subject.known_inputs
