"""Plans the jobs of a `[sequence.NAME]` table."""

from collections.abc import Iterator, Sequence
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.grouping import grouped
from verifier.base.options import Options
from verifier.base.results import ISOLATED, Result
from verifier.checking.job import Job, Subject
from verifier.checking.readings import under_each_reading
from verifier.run import compute_sequences
from verifier.run.manifest import DEFAULT_CHUNKS, Manifest, convert
from verifier.run.wanted import Wanted

MOST_KERNELS = 32


class SequenceTable(Struct, frozen=True, forbid_unknown_fields=True):
    kernels: Annotated[tuple[str, ...], Meta(min_length=2, max_length=MOST_KERNELS)]
    chips: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None  # By default, all that the kernels share.
    known: dict[str, str] = {}


class SequenceJob(Job, frozen=True, kw_only=True):
    """Its subjects are the kernels by place, and the earlier ones by "PLACE FORMAT" in their other formats."""

    def run(self, options: Options) -> list[Result]:
        from verifier.checking.sequences.isolation import check_sequence  # A cached run needs none of the engine.

        def check(job: SequenceJob) -> list[Result]:
            places = grouped(job.subjects, lambda role: role.partition(" ")[0]).values()
            return [check_sequence(job, [[job.subjects[role] for role in roles] for roles in places], options)]

        return under_each_reading(self, check)


def jobs(manifest: Manifest, name: str, _: Wanted) -> list[Job]:
    if compute_sequences.takes(manifest, name):
        return compute_sequences.jobs(manifest, name)
    table = convert(manifest.sections["sequence"][name], SequenceTable)
    if name in manifest.sections.get("kernel", {}):
        raise InputError("a kernel has this name too")
    require_known("property", table.known, [ISOLATED], "`known`")
    return [
        SequenceJob(
            kernel=name,
            chip=manifest.chip(chip).name,
            format=format,
            known=table.known,
            subjects=dict(_subjects(manifest, table.kernels, chip, format)),
        )
        for chip in _chips(manifest, table)
        for format in dict.fromkeys(
            own for later in table.kernels[:0:-1] for own in manifest.entry(later, chip).formats
        )
    ]


def _chips(manifest: Manifest, table: SequenceTable) -> list[str]:
    offered = {kernel: manifest.entry(kernel).chips for kernel in table.kernels}
    shared = [chip for chip in offered[table.kernels[0]] if all(chip in chips for chips in offered.values())]
    if not shared:
        raise InputError("its kernels have no chip in common")
    require_known("chip", table.chips or (), shared, "not all of its kernels are for this chip")
    return list(dict.fromkeys(table.chips or shared))


def _subjects(manifest: Manifest, kernels: Sequence[str], chip: str, format: str) -> Iterator[tuple[str, Subject]]:
    for at, kernel in enumerate(kernels):
        yield str(at), (subject := _subject(manifest, kernel, chip, format))
        for other in manifest.entry(kernel, chip).formats:
            if other != subject.format and at + 1 < len(kernels):
                yield f"{at} {other}", _subject(manifest, kernel, chip, other)


def _subject(manifest: Manifest, kernel: str, chip: str, format: str) -> Subject:
    """A kernel that lacks the job's format runs in its own first."""
    with blaming(f"[kernel.{kernel}]"):
        formats = manifest.entry(kernel, chip).formats
        subject = manifest.subject(kernel, chip, format if format in formats else formats[0])
    build = subject.build
    if build.chunks > 1:
        return subject
    return replace(subject, build=replace(build, repeats=max(build.repeats, DEFAULT_CHUNKS)))
