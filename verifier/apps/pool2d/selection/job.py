"""Plans the jobs of a `[selection.NAME]` table."""

from typing import Annotated, Any

from msgspec import Meta, Struct

from verifier.apps.pool2d.variant import Selection, Variant, formats_of, kernels_of, lemma, subject_on
from verifier.base.errors import UnsupportedError, blaming, require_known
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.job import Job
from verifier.chip.description import Chip
from verifier.run.manifest import Manifest, convert
from verifier.run.wanted import Wanted

_PROPERTIES = ("supported", "fallback", "default-supports")


class SelectionTable(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    chips: Annotated[tuple[str, ...], Meta(min_length=1)]
    variants: dict[str, dict[str, Any]]
    fallback: str
    kernels: str = ""
    formats: tuple[str, ...] = ()
    known: dict[str, str] = {}


class SelectionJob(Job, frozen=True, kw_only=True):
    """Its subjects are its variants' kernels, by name."""

    selection: Selection
    origin: str

    def run(self, options: Options) -> list[Result]:
        from verifier.apps.pool2d.selection.checker import check_selection  # A cached run needs none of the engine.

        with blaming(self.origin):
            return check_selection(self, self.selection, options)


def jobs(manifest: Manifest, name: str, wanted: Wanted) -> list[Job]:
    table = convert(manifest.sections["selection"][name], SelectionTable)
    chips = map(manifest.chip, dict.fromkeys(table.chips))
    return [job_on(manifest, name, chip, format) for chip in chips for format in formats_of(chip, table.formats)]


def job_on(manifest: Manifest, name: str, chip: Chip, format: str) -> SelectionJob:
    """The chip need not be one that the table lists."""
    table = convert(manifest.sections["selection"][name], SelectionTable)
    require_known("variant", [table.fallback], table.variants, "`fallback`")
    require_known("property", table.known, _PROPERTIES, "`known`")
    kernels, variants, subjects, no_source = kernels_of(manifest, table.kernels), [], {}, {}
    for kernel, keys in table.variants.items():
        with blaming(f"variant '{kernel}'"):
            variant = convert(keys | {"kernel": kernel}, Variant)
        try:
            subjects[kernel] = subject_on(kernels, kernel, chip, format)
            variants.append(variant)
        except UnsupportedError as error:
            no_source[kernel] = str(error)
    return SelectionJob(
        kernel=name,
        chip=chip.name,
        format=format,
        known=table.known,
        subjects=subjects,
        lemmas=tuple(map(lemma, subjects.values())),
        origin=manifest.place(name, "selection"),
        selection=Selection(tuple(variants), table.fallback, no_source, chip.latency_notes),
    )
