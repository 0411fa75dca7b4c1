"""Units of work. A job holds all that its results depend on, so it can be hashed for the cache or sent to a worker."""

import ast
import shlex
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from verifier.base import store
from verifier.base.options import Options
from verifier.base.paths import SPECS
from verifier.base.program import Program, instructions
from verifier.base.results import Result, Value, Verdict
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.spec.library import Spec

_COMPARED = ("equivalent", "chips-agree")  # The roles that matter only to the property of the same name.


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
    known_inputs: dict[str, str] = {}  # For some properties, the condition on the inputs that are known to fail.
    # How it is launched. None leaves it to what the kernel writes, and to its tree.
    faces: int | None = None
    debug_bit_11: bool | None = None
    other_half: bool = False
    # The runner compiles `build` and sets one of these two.
    program: Program | None = None
    unsupported: str = ""

    @property
    def launch(self) -> object:
        return self.faces, self.debug_bit_11, self.build.whole_dst, self.build.init_each_call, self.build.repeats

    def behaviour(self) -> object:
        """All that decides its verdicts, with no path, comment or line number."""
        own_spec = self.spec and Path(self.spec.file).parent != SPECS and ast.unparse(ast.parse(self.spec.text))
        claims = self.spec and self.spec.name, own_spec, self.arguments, self.outputs, self.assume
        return self.program and instructions(self.program), self.launch, claims


class Job(Struct, frozen=True, kw_only=True, tag=True):
    kernel: str
    chip: str
    format: str
    manifest: str = ""
    known: dict[str, str] = {}  # For some properties, why they are refuted,
    accepted: dict[str, str] = {}  # and the fingerprint of the code for which that was accepted.
    subjects: dict[str, Subject] = {}  # By their role in the job.
    regressions: list[list[Value]] = []  # Saved inputs, to run first.
    saved_calls: int = 0  # The most calls that one of those needs.
    lemmas: tuple[Any, ...] = ()  # Jobs that this one builds on. The runner runs them first,
    given: list[Result] = []  # and puts their results here.

    def __str__(self) -> str:
        return f"{self.kernel} on {self.chip} in {self.format}"

    def run(self, options: Options) -> list[Result]:
        raise NotImplementedError

    def fingerprint(self, property: str) -> str:
        """Of the compiled job. It changes with anything that could turn one fault into another."""
        subjects = [s.behaviour() for role, s in self.subjects.items() if role == property or role not in _COMPARED]
        left_out = {*Job.__struct_fields__, "origin", "notes"}
        own_keys = [getattr(self, name) for name in self.__struct_fields__ if name not in left_out]
        return store.digest(msgspec.msgpack.encode((subjects, own_keys), order="sorted"))[:32]

    def result(
        self,
        property: str,
        verdict: Verdict,
        *,
        seconds: float = 0,
        cases: int = 0,
        confined: bool = False,
        **details: Any,
    ) -> Result:
        """`confined` says that the caller shows a known fault to be the only one. Otherwise it must be accepted."""
        result = Result(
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
        return result if confined or result.known is None or verdict != "refuted" else self._if_accepted(result)

    def _if_accepted(self, result: Result) -> Result:
        command = shlex.join(["tensix-verify", "accept", self.manifest])
        if result.property not in self.accepted:
            found = result.counterexample.summary if result.counterexample else result.reason
            reason = f"{found}\nNothing says that this is the known fault, and no other. If it is, run: {command}"
            return replace(result, verdict="unknown", reason=reason, method="", counterexample=None, parts=[])
        if self.accepted[result.property] != self.fingerprint(result.property):
            note = (
                f"{result.property}: the known finding was accepted for other code. If it is still that, run: {command}"
            )
            return replace(result, known=None, notes=[*result.notes, note])
        return result
