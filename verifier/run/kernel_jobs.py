"""Plans the jobs of a `[kernel.NAME]` table."""

from msgspec.structs import replace

from verifier.base.errors import InputError
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.job import Job, Subject
from verifier.checking.readings import under_each_reading
from verifier.frontend import Build
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted


class KernelJob(Job, frozen=True, kw_only=True):
    """Its subjects are "kernel", and those that the properties "equivalent" and "chips-agree" compare it with."""

    comparison_only: bool = False  # For `diff`: leave the spec's claims out, and look at scratch rows too.

    def run(self, options: Options) -> list[Result]:
        from verifier.checking.checker import check_kernel  # A cached run needs none of the engine.
        from verifier.checking.error_diff import judged_by_error

        def check(job: KernelJob) -> list[Result]:
            if not job.comparison_only:
                return check_kernel(job, options, False)
            known = {name: note for name, note in job.known.items() if name == "frame"}
            results = check_kernel(replace(job, known=known), options, True)
            return judged_by_error(replace(job, comparison_only=False), options, results)

        return under_each_reading(self, check)


def jobs(manifest: Manifest, name: str, wanted: Wanted) -> list[Job]:
    planned: list[Job] = []
    first_with_format: dict[str, Subject] = {}
    for chip in dict.fromkeys(manifest.entry(name).chips):
        entry = manifest.entry(name, chip)
        _refuse_cycle(manifest, [name], chip)
        for format in dict.fromkeys(entry.formats):
            subject = manifest.subject(name, chip, format)
            subjects = {"kernel": subject}
            if entry.equivalent_to:
                subjects["equivalent"] = as_reference(manifest.subject(entry.equivalent_to, chip, format), subject)
            if subject.spec and entry.chips_agree and wanted.chip(subject.chip.name):
                first = first_with_format.setdefault(format, subject)
                if first is not subject:
                    subjects["chips-agree"] = first
            planned.append(
                KernelJob(
                    kernel=name,
                    chip=subject.chip.name,
                    format=format,
                    known={name: why if isinstance(why, str) else why.why for name, why in entry.known.items()},
                    subjects=same_chunks(subjects),
                )
            )
    return planned


def as_reference(other: Subject, subject: Subject) -> Subject:
    """The other kernel in the subject's place: the same inputs, outputs and assumptions."""
    faces = other.faces or subject.faces
    return replace(subject, kernel=other.kernel, build=other.build, faces=faces, debug_bit_11=other.debug_bit_11)


def same_chunks(subjects: dict[str, Subject]) -> dict[str, Subject]:
    """Compared kernels run for as many chunks as any of them does, and never less often than the checked one."""
    kernel = subjects["kernel"].build
    chunks = max(subject.build.chunks for subject in subjects.values())
    chunks = max(chunks, kernel.repeats) if chunks > 1 else 1

    def in_step(build: Build) -> Build:
        init_each_call = build.init_each_call or (chunks == 1 and kernel.init_each_call)
        return replace(build, chunks=chunks, repeats=kernel.repeats, init_each_call=init_each_call)

    return {role: replace(subject, build=in_step(subject.build)) for role, subject in subjects.items()}


def _refuse_cycle(manifest: Manifest, chain: list[str], chip: str) -> None:
    while other := manifest.entry(chain[-1], chip).equivalent_to:
        if other in chain:
            raise InputError(f"`equivalent_to` leads in a cycle: {' -> '.join([*chain, other])}")
        chain.append(other)
