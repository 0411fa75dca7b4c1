"""Plans the jobs of a `[pool.NAME]` table."""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct

from verifier.apps.pool2d.shape import Shape, ShapeText
from verifier.apps.pool2d.variant import Variant, formats_of, kernels_of, lemma, subject_on
from verifier.base.errors import InputError, UnsupportedError, blaming, require_known
from verifier.base.formats import format_named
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

    variant: Variant
    origin: str
    shape: Shape | None = None  # Without one, all shapes that the variant claims.
    schedule: str = "default"
    assume: tuple[str, ...] = ()
    properties: tuple[str, ...] = ()  # Those to report, if not all.
    notes: tuple[str, ...] = ()

    def run(self, options: Options) -> list[Result]:
        from verifier.apps.pool2d.proofs import CLAIMS  # A cached run needs none of the engine.
        from verifier.apps.pool2d.routine import routine_of
        from verifier.apps.pool2d.trial import Trial

        start = time.monotonic()
        with blaming(self.origin):
            try:
                routine = routine_of(self.subjects["kernel"])
            except UnsupportedError as error:
                return [self.result("max-value", "unsupported", reason=f"'{self.variant.kernel}': {error}")]
            trial = Trial(
                self.variant, routine, self.given, options, shape=self.shape, schedule=self.schedule, assume=self.assume
            )
            trial.run(self.regressions, draw_shapes=True)
            possible = trial.properties + ([] if self.shape else trial.schedule_properties)
            require_known("property", [*self.known, *self.properties], {*trial.properties, *CLAIMS})
            if not (shown := [name for name in possible if name in (self.properties or possible)]):
                raise InputError(f"`properties` leaves nothing to check, of {', '.join(possible)}")
        seconds = (time.monotonic() - start) / len(shown)
        results = [self.result(name, seconds=seconds, **trial.details(name)) for name in shown]
        results[0].notes = list(self.notes)
        return results


def format_for(shape: Shape) -> str:
    """32-bit indices need a 32-bit Dst, where the values are fp32."""
    return "fp32" if shape.dst_bits == 32 else "bf16"


def require_fit(variant: Variant, shape: Shape, format: str) -> None:
    if not variant.claims(shape):
        raise InputError(f"'{variant.kernel}' supports only shapes with {variant.supports}, not {shape}")
    if shape.dst_bits > format_named(format).width:
        raise InputError(f"{shape} has 32-bit indices, which need the format fp32")


def jobs(manifest: Manifest, name: str, wanted: Wanted) -> list[Job]:
    table = convert(manifest.sections["pool"][name], PoolTable)
    variant = Variant(kernel=table.kernel, supports=table.supports, whole_groups=table.whole_groups)
    kernels, shape = kernels_of(manifest, table.kernels), table.shape.parse() if table.shape else None
    if table.schedule != "default" and not shape:
        raise InputError(f"the schedule '{table.schedule}' has no proof for all shapes, so it needs a `shape`")
    planned: list[Job] = []
    for chip in map(manifest.chip, dict.fromkeys(table.chips)):
        formats = table.formats or ((format_for(shape),) if shape else ())
        for format in formats_of(chip, formats):
            if shape:
                require_fit(variant, shape, format)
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
                variant=variant,
                origin=manifest.place(name, "pool"),
                shape=shape,
                schedule=table.schedule,
                assume=table.assume,
                properties=table.properties,
            )
            planned.append(job)
    return planned
