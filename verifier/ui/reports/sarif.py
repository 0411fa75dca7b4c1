"""report.sarif (SARIF 2.1.0): each finding that fails the gate, at its source line."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from verifier.base.paths import trees_folder
from verifier.base.program import Location
from verifier.base.results import Fault, Move, Report, Result
from verifier.base.text import printable_lines, shorten
from verifier.ui.reports import wording

Json = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_RUN = "run"  # The rule that a run breaks by not finishing.


def render(report: Report) -> str:
    # GitHub ignores suppressions, so a known finding would become an open alert.
    findings = [result for result in wording.findings(report) if result.status()]
    named = _named_manifest(report.error)
    manifest = next((result.manifest for result in findings if result.manifest), named.file if named else "")
    places = _Places({"%SRCROOT%": _repository(manifest), "VENDOR_TREES": trees_folder()})
    results = [entry for result in findings for entry in _entries(result, places)]
    invocation: Json = {"executionSuccessful": not report.error, "exitCode": report.status()}
    if report.error:
        failure = {"level": "error", "message": _message(shorten(report.error))}
        invocation["toolExecutionNotifications"] = [failure]
        where = places(_named_line(report.error) or _named_manifest(report.error)) or places.fallback()
        results.append({"ruleId": _RUN, "locations": where} | failure)  # For readers that only count results.
    rules = [
        {"id": name, "shortDescription": _message("The run finishes" if name == _RUN else f"{name} holds")}
        for name in dict.fromkeys(entry["ruleId"] for entry in results)
    ]
    run = {
        "tool": {"driver": {"name": "tensix-verify", "rules": rules}},
        "invocations": [invocation],
        "originalUriBaseIds": {
            name: {"uri": f"{root.as_uri().removesuffix('/')}/"} for name, root in places.roots.items()
        },
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}) + "\n"


def _repository(manifest: str) -> Path:
    """The checkout that holds the manifest; else the current folder, if that holds it; else its own folder."""
    folder = Path(manifest).parent.resolve()
    checkouts = (root for root in (folder, *folder.parents) if (root / ".git").exists())
    return next(checkouts, Path.cwd() if folder.is_relative_to(Path.cwd()) else folder)


class _Places:
    def __init__(self, roots: dict[str, Path]) -> None:
        self.roots = roots
        self._artifacts: dict[str, Json] = {}

    def __call__(self, location: Location | None, text: str = "") -> list[Json]:
        """The location as SARIF has it, or nothing if it is in no file, as the manifest's `<call>` is."""
        if not (location and Path(location.file).is_absolute()):
            return []
        if location.file not in self._artifacts:
            self._artifacts[location.file] = self._artifact(Path(location.file).resolve())
        place = {"artifactLocation": self._artifacts[location.file], "region": {"startLine": max(location.line, 1)}}
        return [{"physicalLocation": place} | ({"message": _message(text)} if text else {})]

    def fallback(self) -> list[Json]:
        """GitHub rejects a whole file in which one result has no location."""
        return self(Location(str(self.roots["%SRCROOT%"] / "verify.toml"), 1))

    def _artifact(self, path: Path) -> Json:
        for name, root in reversed(self.roots.items()):
            if path.is_relative_to(root):
                return {"uri": quote(bytes(path.relative_to(root))), "uriBaseId": name}
        return {"uri": path.as_uri()}


def _entries(result: Result, places: _Places) -> Iterator[Json]:
    """One for each broken rule of the chip, or else one for the result."""
    example = result.counterexample
    related = [place for caller in (example.callers if example else ()) for place in places(caller, "called from here")]
    related += places(_table(result), "the manifest's entry")
    whole = Fault(wording.cause(result), example.location if example else _named_line(result.reason))
    for fault in (example and example.faults) or [whole]:
        entry: Json = {
            "ruleId": printable_lines(result.property),
            "level": "error",
            "message": _message(f"{wording.title(result)}: {fault.message}"),
            "locations": (places(fault.location) or related or places.fallback())[:1],
            "relatedLocations": [place | {"id": number} for number, place in enumerate(related)],
            "properties": {name: getattr(result, name) for name in ("kernel", "chip", "format", "verdict")},
        }
        if steps := [step for move in (example.path if example else ()) for step in _step(move, places)]:
            entry["codeFlows"] = [{"threadFlows": [{"locations": steps}]}]
        yield entry


def _step(move: Move, places: _Places) -> list[Json]:
    text = f"{move.instruction} -> {move.target}" if move.target else move.instruction
    importance = "essential" if move.blamed else "important"
    return [{"location": place, "importance": importance} for place in places(move.location, text)]


def _named_line(reason: str) -> Location | None:
    """The source line with which the reason for `unsupported` begins, perhaps after the manifest's entry."""
    match = re.search(r"(?:^|: )(/[^:\n]+):(\d+):", reason)
    if match:
        return Location(match[1], int(match[2]))
    # `change-covered` lists lines, with paths from the current folder.
    listed = re.findall(r"^([^:\n]+):(\d+)[-,:]", reason, re.MULTILINE)
    return next(
        (Location(os.path.realpath(file), int(line)) for file, line in listed if os.access(file, os.R_OK)), None
    )


def _named_manifest(error: str) -> Location | None:
    match = re.match(r"/[^:\n]+\.toml(?=:)", error)
    return Location(match[0], 1) if match else None


def _table(result: Result) -> Location:
    header = re.compile(rf"""\s*\[\s*\w+\s*\.\s*["']?{re.escape(result.kernel)}["']?\s*\]""")
    with suppress(OSError, ValueError):
        for number, line in enumerate(Path(result.manifest).read_text("utf-8-sig").split("\n"), 1):
            if header.match(line):
                return Location(result.manifest, number)
    return Location(result.manifest, 1)


def _message(text: str) -> Json:
    """In SARIF, braces make placeholders and `[text](target)` makes a link."""
    return {"text": printable_lines(text).replace("{", "{{").replace("}", "}}").replace("](", "\\]\\(")}
