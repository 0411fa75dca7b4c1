"""Reads `verify.toml` files."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from verifier.base.errors import InputError, blaming, choose, require_known
from verifier.base.formats import format_named
from verifier.base.spellings import our_spelling
from verifier.checking.job import Output, Subject
from verifier.chip.description import Chip
from verifier.chip.loading import load_chip
from verifier.frontend.build import FALSE, Build
from verifier.spec.library import Spec, spec_named

NAME = "verify.toml"
LARGEST_BYTES = 1 << 20
DEFAULT_CHUNKS, MOST_CHUNKS = 4096, 1 << 16
SECTIONS = ("kernel", "compute", "sequence", "pool", "selection")
_LISTS = ("assume", "chips", "defines", "formats", "includes", "properties", "waive")

Keys = TypeVar("Keys", bound=Struct)


class KnownInputs(Struct, frozen=True, forbid_unknown_fields=True):
    """A known finding that names the inputs on which it shows."""

    why: str
    inputs: str


class Entry(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A `[kernel.NAME]` table as it applies to one chip."""

    chips: Annotated[tuple[str, ...], Meta(min_length=1)]
    formats: Annotated[tuple[str, ...], Meta(min_length=1)] = ("bf16",)
    source: str = ""
    call: str = ""
    init: str = ""
    tree: str = ""
    defines: dict[str, str | int | bool] | list[str] = {}
    includes: tuple[str, ...] = ()
    compiler: str = ""
    elf: str = ""
    chunks: Annotated[int, Meta(ge=1, le=MOST_CHUNKS)] = DEFAULT_CHUNKS
    faces: Literal[1, 4] | None = None
    dst: Literal["half", "full"] | None = None
    debug_bit_11: bool | None = None
    spec: dict[str, Any] | None = None
    outputs: dict[str, Output] = {}
    assume: tuple[str, ...] = ()
    known: dict[str, str | KnownInputs] = {}
    equivalent_to: str = ""
    chips_agree: bool = True


class DiffTable(Struct, frozen=True, forbid_unknown_fields=True):
    waive: tuple[str, ...] = ()  # Paths or globs whose changes `diff` need not account for.


def convert(table: dict[str, Any], kind: type[Keys]) -> Keys:
    require_known("key", table, kind.__struct_fields__)
    return msgspec.convert({key: _as_meant(key, value) for key, value in table.items()}, kind)


def _as_meant(key: str, value: Any) -> Any:
    """A lone string stands for a list of one, and chips and formats may have the vendor's names."""
    value = [value] if key in _LISTS and isinstance(value, str) else value
    return list(map(our_spelling, value)) if key in ("chips", "formats") and isinstance(value, list) else value


class Manifest:
    def __init__(self, path: Path, tables: dict[str, Any] | None = None) -> None:
        """Reads the file, unless its tables are given."""
        self.path, self.folder = path, path.parent
        self._chips: dict[str, Chip] = {}
        self._spec_named = cache(partial(spec_named, folder=self.folder))
        with blaming(path):
            tables = _read(path) if tables is None else dict(tables)
            self._defaults = msgspec.convert(tables.pop("defaults", {}), dict[str, Any])
            with blaming("[diff]"):
                self.diff = convert(msgspec.convert(tables.pop("diff", {}), dict[str, Any]), DiffTable)
            require_known("table", tables, [*SECTIONS, "defaults", "diff"])
            self.sections = msgspec.convert(tables, dict[str, dict[str, dict[str, Any]]])
            if not any(self.sections.values()):
                raise InputError("it has no [kernel.NAME] table")
            with blaming("[defaults.on]"):
                for name in _per_chip(self._defaults):
                    self.chip(name)

    def place(self, name: str, section: str = "kernel") -> str:
        return f"{self.path}: [{section}.{name}]"

    def chip(self, name: str) -> Chip:
        """By its name or its file. Results tell chips apart by their names alone."""
        if name not in self._chips:
            chip = load_chip(name, [self.folder])
            for other, known in self._chips.items():
                if known.name == chip.name and known != chip:
                    raise InputError(f"the chips {other} and {name} are both named '{chip.name}': give one a `name`")
            self._chips[name] = chip
        return self._chips[name]

    def entry(self, name: str, chip: str = "") -> Entry:
        return self.table("kernel", name, chip, Entry)

    def table(self, section: str, name: str, chip: str, kind: type[Keys]) -> Keys:
        """The defaults, then the kernel's table, then its `on` table for the chip."""
        merged: dict[str, Any] = {}
        only_for_kernels = set(Entry.__struct_fields__) - set(kind.__struct_fields__)
        defaults = {key: value for key, value in self._defaults.items() if key not in only_for_kernels}
        for table in (defaults, choose("kernel", name, self.sections.get(section, {}))):
            per_chip = _per_chip(table)
            merged = _overlay(merged, {key: value for key, value in table.items() if key != "on"})
            for key in per_chip if chip else ():
                if self.chip(key) == self.chip(chip):
                    merged = _overlay(merged, per_chip[key])
        entry = convert(merged, kind)
        require_known("chip", map(our_spelling, per_chip), _as_meant("chips", merged["chips"]), "`on`")
        return entry

    def subject(self, name: str, chip: str, format: str) -> Subject:
        entry = self.entry(name, chip)
        if not (entry.call or entry.elf):
            raise InputError("the key `call` is missing")
        arguments = dict(entry.spec or {})
        spec = None if entry.spec is None else self.spec(arguments.pop("name", None), arguments)
        if spec and entry.outputs:
            raise InputError("`outputs` is for kernels with no `spec`, which declares its own")
        model, width = self.chip(chip), format_named(format).width
        if width == 32 and "dst32" not in model.features:
            raise InputError(f"{format} needs the feature dst32, which {model.name} lacks")
        numbered = (spec and spec.chunked) or entry.elf or re.search(r"\bchunk\b", f"{entry.call} {entry.defines}")
        if numbered and entry.chunks == 1 and not entry.elf:
            raise InputError("`chunks` must be at least 2 for a kernel that is called for chunk after chunk")
        if entry.debug_bit_11 and width != 32:
            raise InputError(f"`debug_bit_11` needs a 32-bit Dst, which {format} does not select")
        defines = defines_of(entry.defines)
        build = Build(
            origin=self.place(name),
            folder=str(self.folder),
            source=entry.source,
            call=entry.call,
            init=entry.init,
            tree=entry.tree,
            defines=defines,
            includes=entry.includes,
            dst_bits=width,
            chunks=entry.chunks if numbered else 1,
            repeats=DEFAULT_CHUNKS if entry.chunks == 1 else entry.chunks,
            init_each_call=entry.chunks == 1,
            whole_dst=entry.dst == "full" if entry.dst else "SyncFull" in defines.get("DST_SYNC_MODE", ""),
            compiler=entry.compiler,
            elf=entry.elf,
        )
        return Subject(
            kernel=name,
            chip=model,
            format=format,
            build=build,
            spec=spec,
            arguments=arguments,
            outputs=entry.outputs,
            assume=entry.assume,
            known_inputs={name: known.inputs for name, known in entry.known.items() if isinstance(known, KnownInputs)},
            faces=entry.faces,
            debug_bit_11=entry.debug_bit_11,
        )

    def spec(self, name: object, arguments: dict[str, Any]) -> Spec:
        if not isinstance(name, str):
            raise InputError('`spec` needs a name, as in { name = "max_with_index", rows = 9 }')
        spec = self._spec_named(name)
        spec.check_arguments(arguments)
        return spec


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > LARGEST_BYTES:
            raise InputError(f"a manifest may have {LARGEST_BYTES:,} bytes at most")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(str(error)) from None


def _per_chip(table: dict[str, Any]) -> dict[str, dict[str, Any]]:
    return msgspec.convert(table.get("on", {}), dict[str, dict[str, Any]])


def _overlay(base: dict[str, Any], layer: dict[str, Any]) -> dict[str, Any]:
    """Keys replace, but a `spec` that gives no other name adds to the one below it, and C++ replaces an `elf`."""
    if layer.keys() & {"source", "init", "call"}:
        base = {key: value for key, value in base.items() if key != "elf"}
    below, above = base.get("spec"), layer.get("spec")
    if isinstance(above, str):
        layer = layer | {"spec": (above := {"name": above})}
    if isinstance(below, dict) and isinstance(above, dict) and above.get("name") in (None, below.get("name")):
        return base | layer | {"spec": below | above}
    return base | layer


def defines_of(defines: dict[str, str | int | bool] | Sequence[str]) -> dict[str, str]:
    if not isinstance(defines, dict):
        return {name: value if equals else "1" for name, equals, value in (text.partition("=") for text in defines)}
    return {
        name: ("1" if value else FALSE) if isinstance(value, bool) else str(value) for name, value in defines.items()
    }
