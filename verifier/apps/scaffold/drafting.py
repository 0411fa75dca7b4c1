"""Drafts a manifest for a header, or for all headers below a folder."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from verifier.apps.building import built, each
from verifier.apps.cpp.source import Sources
from verifier.apps.scaffold import places
from verifier.apps.scaffold.entries import Guess, guesses
from verifier.apps.scaffold.library import Library
from verifier.base.errors import InputError
from verifier.base.formats import format_named
from verifier.base.grouping import grouped
from verifier.base.program import IDLE
from verifier.base.text import printable, shorten
from verifier.checking.job import Subject
from verifier.chip.loading import load_chip
from verifier.frontend import Build
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner

_ADVICE = """\
# As it stands, this checks each kernel for hazards only. To check its results, add to its table:
#   spec = { name = "unary", op = "abs" }           # `tensix-verify list` shows the specs
#   equivalent_to = "another_kernel"                # the same outputs for every input
# The arguments are guesses. Each format sets the width of Dst, and the constant DST_32BIT."""
_PER_CHIP = ("formats", "defines", "init", "call")


@dataclass
class _Table:
    name: str
    source: str
    by_chip: dict[str, Guess] = field(default_factory=dict)
    objection: str = ""  # Why it is commented out.


@dataclass
class Draft:
    text: str
    remarks: list[str]


def draft_manifest(target: Path, manifest: Path, tree: str, chip_names: Sequence[str], runner: Runner) -> Draft:
    folder = manifest.parent.resolve()
    found = places.headers(target, folder, tree, chip_names)
    tasks = [(header.path, header.chip, found.tree, folder) for header in found.headers]
    tables: dict[tuple[str, str], _Table] = {}
    for header, own in zip(found.headers, each(_guesses, tasks, runner), strict=True):
        if isinstance(own, InputError):
            raise own
        for guess in own:
            source = (
                places.source_name(guess.includer, folder, found.tree, header.chip) if guess.includer else header.source
            )
            table = tables.setdefault((source, guess.name), _Table(guess.name, source))
            table.by_chip.setdefault(header.chip, guess)
    if not tables:
        raise InputError(f"{target}: it defines no `void` function outside a class that could be a kernel")
    for _, *namesakes in grouped(tables.values(), lambda table: table.name).values():
        for number, table in enumerate(namesakes, 2):
            table.name += f"_{number}"
    shown_tree = places.relative(Path(found.tree), folder) if Path(found.tree).is_absolute() else found.tree
    drafted = list(tables.values())
    failures = list(_try_out(drafted, manifest, _text(target, shown_tree, drafted), runner))
    return Draft(_text(target, shown_tree, drafted), [*found.remarks, *failures])


@cache
def _library(chip: str, tree: str, folder: Path) -> Library:
    return Library(
        Build(origin="", folder=str(folder), source="", call="", tree=tree), load_chip(chip, [folder]), Sources()
    )


def _guesses(header: Path, chip: str, tree: str, folder: Path) -> list[Guess]:
    library = _library(chip, tree, folder)
    found = list(guesses(header, library))
    for guess in found if "dst32" not in library.chip.features else ():
        guess.formats = [format for format in guess.formats if format_named(format).width < 32] or ["bf16"]
    return found


def _try_out(tables: list[_Table], path: Path, text: str, runner: Runner) -> Iterator[str]:
    """Builds each entry, which `check` then finds in the cache. What fails is set aside, so that the rest can run."""
    manifest = Manifest(path.absolute(), tomllib.loads(text))
    entries = [
        (t, chip, format) for t in tables for chip, g in t.by_chip.items() if not g.blanks for format in g.formats
    ]
    outcomes = built([manifest.subject(table.name, chip, format) for table, chip, format in entries], runner)
    failed = {
        (table.name, chip, format): _fault(outcome)
        for (table, chip, format), outcome in zip(entries, outcomes, strict=True)
    }
    has_survivor = not all(failed.values())
    for table in tables:
        if blanks := sorted({blank for guess in table.by_chip.values() for blank in guess.blanks}):
            table.objection = "Fill in the blanks." if entries else ""
            yield f"Fill in {', '.join(blanks)} in [kernel.{table.name}]"
            continue
        working = {chip: [f for f in g.formats if not failed[table.name, chip, f]] for chip, g in table.by_chip.items()}
        for (name, chip, format), error in failed.items():
            if name == table.name and error and (any(working.values()) or not table.objection):
                cause = _cause(error, manifest.place(name))
                yield f"[kernel.{name}] does not build on {chip} in {format}: {cause}"
                table.objection = "" if any(working.values()) else f"It does not build: {cause}"
        if any(working.values()):
            table.by_chip = {chip: guess for chip, guess in table.by_chip.items() if working[chip]}
            for chip, guess in table.by_chip.items():
                guess.formats = working[chip]
        table.objection *= has_survivor


def _fault(outcome: Subject | InputError) -> str:
    if isinstance(outcome, InputError):
        return str(outcome)
    return IDLE if outcome.program and outcome.program.is_idle else outcome.unsupported


def _cause(error: str, place: str) -> str:
    lines = error.removeprefix(f"{place}: ").splitlines()
    return shorten(next((line for line in lines if "error" in line), lines[0]))


def _text(target: Path, tree: str, tables: list[_Table]) -> str:
    sources = list(dict.fromkeys(table.source for table in tables))
    chips = list(dict.fromkeys(chip for table in tables for chip in table.by_chip))
    lines = [
        printable(f"# Checks {target.name}. Paths are relative to this file."),
        _ADVICE,
        "\n[defaults]",
        f"tree = {_toml(tree)}" if tree else '# tree = "ttnn==0.81.1"  # The vendor\'s headers: a release or a folder.',
        *([f"source = {_toml(sources[0])}"] if len(sources) == 1 else []),
        f"chips = {_toml(chips)}",
    ]
    for table in tables:
        own = list(_lines(table, chips, names_source=len(sources) > 1))
        if table.objection:
            own = [printable(f"# {table.objection}"), *(line if line.startswith("#") else f"# {line}" for line in own)]
        lines += ["", *own]
    return "\n".join(lines) + "\n"


def _lines(table: _Table, chips: list[str], *, names_source: bool) -> Iterator[str]:
    (_, first), *others = table.by_chip.items()
    yield f"[kernel.{_key(table.name)}]"
    yield printable(f"# {first.declaration}")
    if names_source:
        yield f"source = {_toml(table.source)}"
    if list(table.by_chip) != chips:
        yield f"chips = {_toml(list(table.by_chip))}"
    yield from (f"{key} = {_toml(getattr(first, key))}" for key in _PER_CHIP if getattr(first, key))
    if first.computes:
        yield f'# spec = {{ name = "function", of = {_toml(first.computes)}, ulp = 1, rows = 16, channels = 16 }}'
    for chip, guess in others:
        keys = [key for key in _PER_CHIP if getattr(guess, key) != getattr(first, key)]
        yield from (f"on.{_key(chip)}.{key} = {_toml(getattr(guess, key))}" for key in keys)


def _key(name: str) -> str:
    return name if name.isascii() and name.isidentifier() else _toml(name)


def _toml(value: str | list[str]) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
