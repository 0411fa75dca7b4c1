"""Finds a chip's description, lays it over the one that it is based on, and checks it."""

import tomllib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from verifier.base.errors import InputError, choose, require_known
from verifier.base.paths import ARCH
from verifier.base.spellings import our_spelling
from verifier.chip.description import Chip


def _descriptions(folders: Iterable[Path]) -> dict[str, Path]:
    """Each chip's file. A bundled name always means the bundled chip."""
    roots = [ARCH, *(root for folder in folders for root in (Path(folder), Path(folder) / "arch"))]
    return {path.parent.name: path for root in reversed(roots) for path in root.glob("*/chip.toml")}


def chip_names(folders: Iterable[Path] = ()) -> list[str]:
    return sorted(_descriptions(folders))


def load_chip(name_or_path: str | Path, folders: Sequence[Path] = ()) -> Chip:
    """The chip of that name, bundled or below one of the folders, or the one that a .toml file describes."""
    return _load(_find(str(name_or_path), folders), folders, ())


def _find(name: str, folders: Sequence[Path]) -> Path:
    if name.endswith(".toml"):
        return next((path for folder in folders if (path := Path(folder) / name).is_file()), Path(name))
    return choose("chip", our_spelling(name), _descriptions(folders))


class _Changes(Struct):
    """The keys that say how a description differs from another."""

    based_on: str = ""
    add_features: tuple[str, ...] = ()
    drop_features: tuple[str, ...] = ()
    add_errata: tuple[str, ...] = ()
    drop_errata: tuple[str, ...] = ()


def _load(path: Path, folders: Sequence[Path], heirs: tuple[Path, ...]) -> Chip:
    path = path.resolve()
    try:
        if path in heirs:
            raise InputError("`based_on` leads in a circle")
        own = tomllib.loads(path.read_text("utf-8-sig"))
        require_known("key", own, Chip.__struct_fields__ + _Changes.__struct_fields__)
        changes = msgspec.convert(own, _Changes)
        table = {key: value for key, value in own.items() if key in Chip.__struct_fields__}
        table.setdefault("name", path.parent.name if path.name == "chip.toml" else path.stem)
        base = None
        if changes.based_on:
            base = _load(_find(changes.based_on, [path.parent, *folders]), folders, (*heirs, path))
            table = _overlay(msgspec.to_builtins(base, str_keys=True) | {"latencies_from": ""}, table)
        chip = _changed(msgspec.convert(table, Chip, str_keys=True), changes)
        if not path.is_relative_to(ARCH):
            _check_names(chip)
            _check_fit(chip)
        if "timing" not in table:
            chip = msgspec.structs.replace(chip, timing=_nearest(chip).timing)
        if "latencies" in own:
            return chip
        lender = base or _nearest(chip)
        source = lender.latencies_from or lender.name
        return msgspec.structs.replace(chip, latencies=lender.latencies, latencies_from=source)
    except (OSError, ValueError, msgspec.ValidationError, InputError) as error:
        raise InputError(f"{path}: {error}") from None


def _overlay(base: dict[str, Any], own: dict[str, Any]) -> dict[str, Any]:
    """Tables merge key by key, at any depth; other values replace."""
    tables = [key for key in own if isinstance(own[key], dict) and isinstance(base.get(key), dict)]
    if own.keys() > base.keys():  # An instruction with more operands gives their order itself.
        base = own | base
    return base | own | {key: _overlay(base[key], own[key]) for key in tables}


def _changed(chip: Chip, changes: _Changes) -> Chip:
    def apply(kind: str, names: tuple[str, ...], add: tuple[str, ...], drop: tuple[str, ...]) -> tuple[str, ...]:
        require_known(kind, drop, names)
        return tuple(sorted({*names, *add} - set(drop)))

    features = apply("feature", chip.features, changes.add_features, changes.drop_features)
    errata = apply("erratum", chip.errata, changes.add_errata, changes.drop_errata)
    return msgspec.structs.replace(chip, features=features, errata=errata)


def _bundled() -> list[Chip]:
    """The bundled chips that have latencies of their own."""
    paths = sorted(_descriptions(()).values())
    return [_load(path, (), ()) for path in paths if "latencies" in tomllib.loads(path.read_text("utf-8"))]


def _check_names(chip: Chip) -> None:
    """A misspelt name would otherwise be ignored, and the model would quietly differ from the description."""
    others = _bundled()
    needed = {encoding.feature for encoding in chip.instructions.values() if encoding.feature}
    named = [*chip.features, *(feature for modes in chip.modes.values() for feature in modes.features)]
    require_known("feature", named, needed.union(*(other.features for other in others)))
    require_known("erratum", chip.errata, {name for other in others for name in other.errata})
    require_known("semantics", [chip.semantics], {other.semantics for other in others})
    timed = [*chip.timing.blocked_by, *chip.timing.never_wait]
    require_known("instruction", [*chip.latencies, *chip.modes, *timed], chip.instructions)


def _check_fit(chip: Chip) -> None:
    """The semantics take the shape of the registers and the names of the operands for granted."""
    model = _nearest(chip)
    for key in ("lanes", "registers", "register_bits", "dst_columns"):
        if getattr(chip, key) != getattr(model, key):
            raise InputError(f"the semantics '{chip.semantics}' need {key} = {getattr(model, key)}")
    for name, encoding in model.instructions.items():
        own = chip.instructions.get(name)
        if own is None or (own.unit, own.fields.keys()) != (encoding.unit, encoding.fields.keys()):
            raise InputError(f"{name} must be listed with unit '{encoding.unit}' and fields {list(encoding.fields)}")
    if len({encoding.opcode for encoding in chip.instructions.values()}) < len(chip.instructions):
        raise InputError("two instructions have the same opcode")
    if any(bits >> chip.register_bits for bits in chip.constants.values()):
        raise InputError(f"each of `constants` must be from 0 to {(1 << chip.register_bits) - 1:#x}")
    if any(number not in range(chip.modifiers) for number in (*chip.zero_modifiers, *dict(chip.usual_steps))):
        raise InputError(f"`zero_modifiers` and `usual_steps` can name only the modifiers 0 to {chip.modifiers - 1}")


def _nearest(chip: Chip) -> Chip:
    def distance(other: Chip) -> tuple[bool, int]:
        return other.semantics != chip.semantics, len(set(other.features) ^ set(chip.features))

    return min(_bundled(), key=distance)
