"""Units of work. A job holds all that its results depend on, so it can be hashed for the cache or sent to a worker."""

from typing import Any

from msgspec import Struct

from verifier.base.options import Options
from verifier.base.program import Program
from verifier.base.results import Result, Value, Verdict
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.spec.library import Spec


class Output(Struct, frozen=True, forbid_unknown_fields=True):
    """An output of a kernel that has no spec."""

    tile: int
    rows: int = 32
    layout: str = "tile"
    format: str | None = None


class Subject(Struct, frozen=True, kw_only=True):
    """One kernel, on one chip, in one format."""

    kernel: str
    chip: Chip
    format: str
    build: Build
    spec: Spec | None = None
    arguments: dict[str, Any] = {}
    outputs: dict[str, Output] = {}
    assume: tuple[str, ...] = ()
    # The runner compiles `build` and sets one of these two.
    program: Program | None = None
    unsupported: str = ""


class Job(Struct, frozen=True, kw_only=True, tag=True):
    kernel: str
    chip: str
    format: str
    manifest: str = ""
    known: dict[str, str] = {}
    subjects: dict[str, Subject] = {}  # By their role in the job.
    regressions: list[list[Value]] = []  # Saved inputs, to run first.
    lemmas: tuple[Any, ...] = ()  # Jobs that this one builds on. The runner runs them first,
    given: list[Result] = []  # and puts their results here.

    def __str__(self) -> str:
        return f"{self.kernel} on {self.chip} in {self.format}"

    def run(self, options: Options) -> list[Result]:
        raise NotImplementedError

    def result(self, property: str, verdict: Verdict, *, seconds: float = 0, cases: int = 0, **details: Any) -> Result:
        return Result(
            kernel=self.kernel,
            chip=self.chip,
            format=self.format,
            property=property,
            verdict=verdict,
            seconds=round(seconds, 4),
            cases=cases,
            known=self.known.get(property),
            manifest=self.manifest,
            **details,
        )
