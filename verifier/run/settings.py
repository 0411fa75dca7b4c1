"""The settings of a run, as the command line, pytest and the Python API take them."""

from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import cache
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, inspect

from verifier.base.errors import InputError, blaming, unknown_name
from verifier.base.options import Options

PYTEST_PREFIX = "verify-"  # Of each flag, under pytest.


class RunSettings(Options, frozen=True, kw_only=True):
    """Adds those that change no result."""

    jobs: Annotated[
        Annotated[int, Meta(ge=1)] | None, Meta(description="worker processes (default: one for each core)")
    ] = None
    scheduler: Annotated[str | None, Meta(title="ADDRESS", description="run on this Dask cluster")] = None
    cache: Annotated[bool, Meta(description="neither read nor write cached builds and results")] = True

    @property
    def options(self) -> Options:
        return msgspec.convert(self, Options, from_attributes=True)


class _Flag(NamedTuple):
    help: str
    metavar: str
    parse: type
    default: object
    choices: list[object] | None


_PARSERS: dict[type, type] = {inspect.IntType: int, inspect.FloatType: float, inspect.BoolType: bool}


@cache
def _flags() -> dict[str, _Flag]:
    flags, declared = {}, inspect.type_info(RunSettings)
    assert isinstance(declared, inspect.StructType)
    for field in declared.fields:
        if isinstance(field.type, inspect.Metadata) and (texts := field.type.extra_json_schema):
            kind, choices = field.type.type, (field.type.extra or {}).get("choices")
            kind = kind.types[0] if isinstance(kind, inspect.UnionType) else kind  # The other is None.
            parse = type(choices[0]) if choices else _PARSERS.get(type(kind), str)
            flags[field.name] = _Flag(texts["description"], texts.get("title", "N"), parse, field.default, choices)
    return flags


def add_flags(add_argument: Callable[..., object], prefix: str = "") -> None:
    """Declares each setting, as argparse does. One that is true or false is on unless its flag turns it off."""
    for name, flag in _flags().items():
        spelling, destination = name.replace("_", "-"), _destination(prefix, name)
        if flag.parse is bool:
            add_argument(f"--{prefix}no-{spelling}", dest=destination, help=flag.help, action="store_false")
            continue
        help = flag.help if flag.default is None else f"{flag.help} (default: {flag.default})"
        shown = {"choices": flag.choices} if flag.choices else {"metavar": flag.metavar}
        add_argument(f"--{prefix}{spelling}", dest=destination, help=help, type=flag.parse, **shown)


def from_flags(flags: Namespace, prefix: str = "") -> dict[str, Any]:
    given = {name: getattr(flags, _destination(prefix, name), None) for name in _flags()}
    return {name: value for name, value in given.items() if value is not None}


def checked(given: Mapping[str, Any]) -> RunSettings:
    """The settings that a user gave, with defaults for the rest."""
    with blaming("settings"):
        for name, value in given.items():
            if name not in _flags():
                raise TypeError(unknown_name("argument", name, _flags()))
            if (choices := _flags()[name].choices) and value not in (*choices, None):
                raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {value!r}")
        implied = {"sweep_timeout": given["timeout"]} if "timeout" in given else {}
        return msgspec.convert({**given, **implied, **given}, RunSettings)


def _destination(prefix: str, name: str) -> str:
    return prefix.replace("-", "_") + name
