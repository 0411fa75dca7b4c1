"""From one shape on one chip to the job that checks it, by way of a selection."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from verifier.apps.pool2d.job import PoolJob
from verifier.apps.pool2d.selection.job import job_on
from verifier.apps.pool2d.shape import ShapeText
from verifier.apps.pool2d.ttnn_kernels import ttnn_job
from verifier.apps.pool2d.variant import Pooling, Variant, lemma
from verifier.base.errors import InputError, blaming, choose
from verifier.base.paths import KERNELS
from verifier.base.results import worst
from verifier.checking.job import Job
from verifier.chip.loading import load_chip
from verifier.run.manifest import NAME, Manifest
from verifier.run.runner import Runner


class Request(Struct, frozen=True, kw_only=True):
    """Saved with counterexamples: add fields with defaults, and change none."""

    chip: str
    shape: ShapeText
    selection: str = ""  # A manifest with one selection. Without it, the bundled one.
    variant: str = ""
    ttnn: bool = False  # Through ttnn's own compute kernel, with no selection.

    def job(self) -> Job:
        """For the variant that it names."""
        return ttnn_job(self.shape.parse(), self.chip) if self.ttnn else Selector(self).job()


class Selector:
    """Raises InputError at once for a shape or a chip that will not do."""

    def __init__(self, request: Request) -> None:
        self._shape, self._asked = request.shape.parse(), request.variant
        chip = load_chip(request.chip, [Path()])
        manifest = Manifest(Path(request.selection) if request.selection else KERNELS / "pool2d" / NAME)
        names = list(manifest.sections.get("selection", {}))
        if len(names) != 1:
            raise InputError(f"{manifest.path}: it needs one [selection.NAME] table, and has {len(names)}")
        with blaming(manifest.place(names[0], "selection")):
            self._job = job = job_on(manifest, names[0], chip, self._shape.narrowest_format)
        variants, no_source = job.selection.variants, job.selection.no_source
        if self._asked in no_source:
            raise self._refusal({self._asked: no_source[self._asked]})
        if self._asked:
            variants = (choose("variant", self._asked, {variant.kernel: variant for variant in variants}),)
            variants[0].require_fit(self._shape, job.format)
        self._selection = replace(job.selection, variants=tuple(each for each in variants if each.claims(self._shape)))
        if not self._selection.variants:
            raise self._refusal(no_source)

    def _refusal(self, reasons: dict[str, str]) -> InputError:
        why = [f"\n  {name}: {reason}" for name, reason in reasons.items()] or [" none claims it"]
        return InputError(f"no kernel can do {self._shape} on {self._job.chip}:{''.join(why)}")

    def job(self, variant: Variant | None = None) -> PoolJob:
        """For that variant, or for the one that was asked for."""
        variant = variant or self._selection.variants[0]
        subject = self._job.subjects[variant.kernel]
        return PoolJob(
            kernel=self._job.kernel,
            chip=self._job.chip,
            format=self._job.format,
            subjects={"kernel": subject},
            lemmas=(lemma(subject),),
            pooling=Pooling(variant, self._shape),
            origin=self._job.origin,
        )

    def select(self, runner: Runner) -> PoolJob:
        """Proves the variants cheapest first, and no more of them than it takes to find one that holds."""
        from verifier.apps.pool2d.selection.choice import NONE, cheapest, compatible  # Planning needs no engine.

        wanted = {variant.kernel: self._job.subjects[variant.kernel] for variant in self._selection.variants}
        (compiled,) = runner.compile([replace(self._job, subjects=wanted)])
        runnable, off, _ = compatible(self._selection, compiled.subjects)
        candidates = list(runnable.values())
        while (position := cheapest(candidates, self._shape)) != NONE:
            chosen = candidates.pop(position)
            name, job = chosen.variant.kernel, self.job(chosen.variant)
            given = [result.timeless() for result in runner.run(job.lemmas)]
            job = replace(job, subjects={"kernel": compiled.subjects[name]}, lemmas=(), given=given)
            if name not in (self._asked, self._selection.fallback):
                verdict = worst(result.verdict for result in job.run(replace(runner.options, only="prove")))
                if verdict != "proved":
                    off[name] = f"it is {'not proved' if runner.options.only == 'fuzz' else verdict}"
                    continue
            choice = f"{name} is chosen, at {chosen.cycles(self._shape):,} cycles a window; it needs {chosen.needs()}"
            return replace(job, notes=(choice, *self._selection.remarks(off)))
        raise self._refusal(off)
