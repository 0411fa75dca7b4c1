"""Plans the jobs of a `[pool.NAME]` table."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from verifier.apps.pool2d.shape import ShapeText
from verifier.apps.pool2d.variant import Pooling, Variant, formats_of, kernels_of, lemma, subject_on
from verifier.base.errors import InputError, UnsupportedError, blaming
from verifier.base.options import Options
from verifier.base.results import Result
from verifier.checking.job import Job
from verifier.run.manifest import Manifest, convert
from verifier.run.wanted import Wanted


class PoolTable(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    kernel: str
    chips: Annotated[tuple[str, ...], Meta(min_length=1)]
    kernels: str = ""
    formats: tuple[str, ...] = ()
    supports: str = ""
    whole_groups: bool = False
    shape: ShapeText | None = None
    schedule: Literal["default", "ttnn"] = "default"
    assume: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()
    known: dict[str, str] = {}


class PoolJob(Job, frozen=True, kw_only=True):
    """Its one subject is "kernel"."""

    pooling: Pooling
    origin: str
    notes: tuple[str, ...] = ()

    def run(self, options: Options) -> list[Result]:
        from verifier.apps.pool2d.checker import check_pooling  # A cached run needs none of the engine.
        from verifier.apps.pool2d.inner_kernel import inner_kernel

        with blaming(self.origin):
            try:
                kernel = inner_kernel(self.subjects["kernel"])
            except UnsupportedError as error:
                return [self.result("max-value", "unsupported", reason=f"'{self.pooling.variant.kernel}': {error}")]
            results = check_pooling(self, self.pooling, kernel, options)
        results[0].notes = list(self.notes)
        return results


def jobs(manifest: Manifest, name: str, wanted: Wanted) -> list[Job]:
    table = convert(manifest.sections["pool"][name], PoolTable)
    variant = Variant(kernel=table.kernel, supports=table.supports, whole_groups=table.whole_groups)
    kernels, shape = kernels_of(manifest, table.kernels), table.shape.parse() if table.shape else None
    if table.schedule != "default" and not shape:
        raise InputError(f"the schedule '{table.schedule}' has no proof for all shapes, so it needs a `shape`")
    planned: list[Job] = []
    for chip in map(manifest.chip, dict.fromkeys(table.chips)):
        formats = table.formats or ((shape.narrowest_format,) if shape else ())
        for format in formats_of(chip, formats):
            if shape:
                variant.require_fit(shape, format)
            try:
                subject = subject_on(kernels, table.kernel, chip, format)
            except UnsupportedError as error:
                raise InputError(f"'{table.kernel}': {error}") from None
            job = PoolJob(
                kernel=name,
                chip=chip.name,
                format=format,
                known=table.known,
                subjects={"kernel": subject},
                lemmas=(lemma(subject),) if table.schedule == "default" else (),
                pooling=Pooling(variant, shape, table.schedule, table.assume, table.properties),
                origin=manifest.place(name, "pool"),
            )
            planned.append(job)
    return planned
