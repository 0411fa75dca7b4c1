"""Plans the jobs of a `[sequence.NAME]` table of compute kernels."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.options import Options
from verifier.base.results import ISOLATED, Result
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.job import Job, Subject
from verifier.checking.readings import under_each_reading
from verifier.frontend.compute.buffers import CircularBuffer
from verifier.run.compute_jobs import SECTION, entry_of, subject_of
from verifier.run.manifest import Manifest, convert

_MOST_KERNELS = 32


class _Table(Struct, frozen=True, forbid_unknown_fields=True):
    kernels: Annotated[tuple[str, ...], Meta(min_length=2, max_length=_MOST_KERNELS)]
    chips: Annotated[tuple[str, ...], Meta(min_length=1)] | None = None  # By default, all that the kernels share.
    interleave: bool = False
    known: dict[str, str] = {}


class ComputeSequenceJob(Job, frozen=True, kw_only=True):
    """Its subjects are the kernels in their order or, if interleaved, a reference, the one program, and each kernel."""

    order: tuple[str, ...]
    interleaved: bool

    def run(self, options: Options) -> list[Result]:
        from verifier.checking.compute.sequence import check_sequence  # A cached run needs none of the engine.

        return under_each_reading(self, lambda job: [check_sequence(job, options, self.order, self.interleaved)])


def takes(manifest: Manifest, name: str) -> bool:
    kernels = manifest.sections["sequence"][name].get("kernels")
    return isinstance(kernels, list) and any(str(kernel) in manifest.sections.get(SECTION, {}) for kernel in kernels)


def jobs(manifest: Manifest, name: str) -> list[Job]:
    table = convert(manifest.sections["sequence"][name], _Table)
    if any(name in manifest.sections.get(section, {}) for section in ("kernel", SECTION)):
        raise InputError("a kernel has this name too")
    require_known("compute kernel", table.kernels, manifest.sections[SECTION])
    require_known("property", table.known, [ISOLATED], "`known`")
    offered = [entry_of(manifest, kernel).chips for kernel in table.kernels]
    shared = [chip for chip in offered[0] if all(chip in chips for chips in offered)]
    if not shared:
        raise InputError("its kernels have no chip in common")
    require_known("chip", table.chips or (), shared, "not all of its kernels are for this chip")
    return [_job(manifest, name, table, chip) for chip in dict.fromkeys(table.chips or shared)]


def _job(manifest: Manifest, name: str, table: _Table, chip: str) -> Job:
    members = []
    for kernel in table.kernels:
        with blaming(f"[{SECTION}.{kernel}]"):
            members.append(subject_of(manifest, kernel, chip))
    if table.interleave:
        members = _interleaved(members, manifest.place(name, "sequence"))
    subjects: dict[str, Subject] = {str(position): member for position, member in enumerate(members)}
    return ComputeSequenceJob(
        kernel=name,
        chip=members[-1].chip.name,
        format=members[-1].format,
        known=table.known,
        subjects=subjects,
        order=table.kernels,
        interleaved=table.interleave,
    )


def _interleaved(members: list[ComputeSubject], origin: str) -> list[ComputeSubject]:
    """One program that runs each `init` before each call, one that runs them all once, and each kernel's own."""
    builds = [member.build for member in members]
    if len({repr(replace(build, origin="", init="", call="", buffers={})) for build in builds}) > 1:
        raise InputError(
            "interleaved kernels form one program, so they may differ only in `init`, `call` and `buffers`"
        )
    if not all(build.call for build in builds):
        raise InputError("interleaved kernels need a `call`")
    buffers: dict[int, CircularBuffer] = {}
    for number, buffer in (pair for build in builds for pair in build.buffers.items()):
        if buffers.setdefault(number, buffer) != buffer:
            raise InputError(f"its kernels disagree on buffer {number}")

    def program(inits: list[str], calls: list[str]) -> ComputeSubject:
        init, call = ("\n".join(f"{{ {text}; }}" for text in texts) for texts in (inits, calls))
        build = replace(builds[0], origin=origin, init=init, call=call, buffers=dict(sorted(buffers.items())))
        return replace(members[0], build=build, spec=None, arguments={}, assume=())

    return [
        program([], [text for build in builds for text in (build.init, build.call)]),
        program(list({member.kernel: member.build.init for member in members}.values()), [b.call for b in builds]),
        *(replace(program([each.build.init], [each.build.call]), kernel=each.kernel) for each in members),
    ]
