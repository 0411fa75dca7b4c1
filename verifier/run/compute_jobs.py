"""Plans the jobs of a `[compute.NAME]` table, and of a sequence of such kernels."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from verifier.base.errors import InputError, blaming, require_known
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.job import Job, Subject
from verifier.checking.readings import under_each_reading
from verifier.frontend.compute.buffers import MOST_BUFFERS, CircularBuffer, addresses
from verifier.frontend.compute.build import FIDELITIES, ComputeBuild
from verifier.run.manifest import Manifest, convert, defines_of
from verifier.run.wanted import Wanted

SECTION = "compute"
_Number = Annotated[int, Meta(ge=-(1 << 31), lt=1 << 32)]
_Name = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*\Z")]
_Arguments = Annotated[tuple[_Number, ...], Meta(max_length=4096)] | dict[_Name, _Number]


class ComputeEntry(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A `[compute.NAME]` table as it applies to one chip."""

    chips: Annotated[tuple[str, ...], Meta(min_length=1)]
    tree: str
    source: Annotated[str, Meta(min_length=1)]
    buffers: Annotated[dict[str, dict[str, Any]], Meta(min_length=1)]
    startup: str = ""
    init: str = ""
    call: str = ""
    defines: dict[str, str | int | bool] | list[str] = {}
    includes: tuple[str, ...] = ()
    compiler: str = ""
    compile_args: _Arguments = ()
    runtime_args: _Arguments = ()
    common_args: _Arguments = ()
    dst_bits: Literal[16, 32] = 16
    dst: Literal["half", "full"] = "half"
    fidelity: str = "HiFi4"
    approximate: bool = False
    precise_bfp: bool = False
    spec: dict[str, Any] | None = None
    assume: tuple[str, ...] = ()
    tested: bool = False
    known: dict[str, str] = {}
    equivalent_to: str = ""
    chips_agree: bool = True


class ComputeJob(Job, frozen=True, kw_only=True):
    """Its subjects are "kernel", and those that the properties "equivalent" and "chips-agree" compare it with."""

    comparison_only: bool = False  # For `diff`: leave the spec's claims out.

    def run(self, options: Options) -> list[Result]:
        from verifier.checking.compute.checker import check_compute  # A cached run needs none of the engine.

        return under_each_reading(self, lambda job: check_compute(job, options, self.comparison_only))


def jobs(manifest: Manifest, name: str, wanted: Wanted) -> list[Job]:
    if name in manifest.sections.get("kernel", {}):
        raise InputError("a [kernel] table has this name too")
    planned: list[Job] = []
    first: ComputeSubject | None = None
    for chip in dict.fromkeys(entry_of(manifest, name).chips):
        entry, subject = entry_of(manifest, name, chip), subject_of(manifest, name, chip)
        subjects: dict[str, Subject] = {"kernel": subject}
        if entry.equivalent_to:
            _refuse_cycle(manifest, [name], chip)
            subjects["equivalent"] = as_reference(subject_of(manifest, entry.equivalent_to, chip), subject)
        if entry.chips_agree and wanted.chip(subject.chip.name):
            if first:
                subjects["chips-agree"] = replace(as_reference(first, subject), chip=first.chip)
            first = first or subject
        planned.append(
            ComputeJob(kernel=name, chip=subject.chip.name, format=subject.format, known=entry.known, subjects=subjects)
        )
    return planned


def entry_of(manifest: Manifest, name: str, chip: str = "") -> ComputeEntry:
    return manifest.table(SECTION, name, chip, ComputeEntry)


def subject_of(manifest: Manifest, name: str, chip: str) -> ComputeSubject:
    entry = entry_of(manifest, name, chip)
    require_known("fidelity", [entry.fidelity], FIDELITIES)
    buffers, arguments = _buffers(entry.buffers), dict(entry.spec or {})
    spec = None if entry.spec is None else manifest.spec(arguments.pop("name", None), arguments)
    if spec and spec.chunked:
        raise InputError(f"the chunked spec '{spec.name}' is for [kernel] tables")
    same_keys = "source startup init call tree includes compiler dst_bits fidelity approximate precise_bfp"
    same_keys += " compile_args runtime_args common_args"
    build = ComputeBuild(
        origin=manifest.place(name, SECTION),
        folder=str(manifest.folder),
        defines=defines_of(entry.defines),
        whole_dst=entry.dst == "full",
        buffers=buffers,
        **{key: getattr(entry, key) for key in same_keys.split()},
    )
    first_input = min(buffers, key=lambda number: (not buffers[number].input, number))
    return ComputeSubject(
        kernel=name,
        chip=manifest.chip(chip),
        format=buffers[first_input].format,
        build=build,
        spec=spec,
        arguments=arguments,
        assume=entry.assume,
        tested=entry.tested,
    )


def as_reference(other: ComputeSubject, subject: ComputeSubject) -> ComputeSubject:
    """The other kernel in the subject's place: the same inputs, outputs and assumptions."""
    ours, theirs = subject.build.buffers, other.build.buffers
    for number in sorted({*ours, *theirs}):
        pair = [buffers.get(number) for buffers in (ours, theirs)]
        seen = [_as_compared(buffer, by_pages=not subject.spec) for buffer in pair]
        # A buffer of constants that only one of the two needs is part of how that one works.
        if seen[0] != seen[1] and not (None in pair and any(b and b.fill is not None for b in pair)):
            raise InputError(
                f"buffer {number} is not the same in {other.build.origin}; "
                "give one that only one of the two needs `scratch = true`"
            )
    return replace(subject, kernel=other.kernel, build=other.build)


def _as_compared(buffer: CircularBuffer | None, *, by_pages: bool) -> object:
    """A spec says where each element lies. Without one, the two kernels must agree on that."""
    if buffer is None or (buffer.scratch and not buffer.input):
        return None
    return buffer.input, buffer.format, buffer.fill, by_pages and (buffer.page_size, buffer.tile_shape)


def _buffers(tables: dict[str, dict[str, Any]]) -> dict[int, CircularBuffer]:
    buffers = {}
    for key, table in tables.items():
        with blaming(f"buffers.{key}"):
            if key not in map(str, range(MOST_BUFFERS)):
                raise InputError(f"a buffer's key is its number, from 0 to {MOST_BUFFERS - 1}")
            buffers[int(key)] = convert(table, CircularBuffer).checked()
    for number, buffer in buffers.items():
        base = buffer if buffer.shares is None else buffers.get(buffer.shares)
        if base is None or base.shares is not None or base.size < buffer.size:
            raise InputError(f"buffers.{number}: `shares` must name a buffer with memory of its own, and no less of it")
    addresses(buffers)
    return dict(sorted(buffers.items()))


def _refuse_cycle(manifest: Manifest, chain: list[str], chip: str) -> None:
    while other := entry_of(manifest, chain[-1], chip).equivalent_to:
        if other in chain:
            raise InputError(f"`equivalent_to` leads in a cycle: {' -> '.join([*chain, other])}")
        chain.append(other)
