"""Counterexample files: plain input values, and where the kernel that fails on them comes from."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from verifier.base.errors import InputError
from verifier.base.results import FORMAT, Report, Result, Value
from verifier.base.store import digest

REGRESSIONS = "regressions"
LARGEST_BYTES = 32 << 20
Record = TypeVar("Record", bound=Struct)


class Saved(Struct, omit_defaults=True, kw_only=True):
    format: int
    kernel: str
    chip: str
    number_format: str
    property: str
    summary: str = ""
    manifest: str = ""
    # The same from the folder in which the check ran, for a checkout that lies elsewhere.
    relative_manifest: str = ""
    # For a command other than `check`: its name, and what it needs to pose the same job again.
    command: str = "check"
    arguments: dict[str, Any] = {}
    chunk: int | None = None
    expected: Value | None = None
    actual: Value | None = None
    inputs: list[Value]

    def calls(self) -> int:
        """How many calls it takes to reach the failure."""
        return (self.chunk or 0) + 1


class Run(Struct):
    """A report, and what its counterexamples need to pose their jobs again."""

    report: Report
    command: str = "check"
    arguments: dict[str, Any] = {}


def save(result: Result, folder: Path, run: Run) -> Path:
    example = result.counterexample
    assert example
    saved = Saved(
        format=FORMAT,
        kernel=result.kernel,
        chip=result.chip,
        number_format=result.format,
        property=result.property,
        summary=example.summary,
        manifest=result.manifest,
        relative_manifest=result.manifest and os.path.relpath(result.manifest),
        command=run.command,
        arguments=run.arguments,
        chunk=example.chunk,
        expected=example.expected,
        actual=example.actual,
        inputs=example.inputs,
    )
    text = msgspec.json.format(msgspec.json.encode(saved), indent=1) + b"\n"
    name = re.sub(r"[^\w-]+", "_", f"{result.kernel[:60]}-{result.chip}-{result.format}-{result.property}", flags=re.A)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{name[:150]}-{digest(text)[:8]}.json"
    path.write_bytes(text)
    return path


class _Version(Struct):
    format: int


def read_record(path: Path, kind: type[Record], format: int, what: str) -> Record:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"a {what} may have {LARGEST_BYTES:,} bytes at most")
        text = path.read_text("utf-8-sig")
        if (version := msgspec.json.decode(text, type=_Version).format) != format:
            raise InputError(f"it has format {version}, and this release reads format {format}")
        return msgspec.json.decode(text, type=kind)
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError, InputError) as error:
        raise InputError(f"{path}: not a readable {what}: {error}") from None


def load(path: Path) -> Saved:
    return read_record(path, Saved, FORMAT, "counterexample")


def regressions(folder: Path) -> dict[Path, Saved]:
    return {path: load(path) for path in sorted((folder / REGRESSIONS).glob("*.json"))}
