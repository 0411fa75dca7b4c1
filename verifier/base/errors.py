"""The two ways in which a check can end without an answer, and the errors for misspelt names."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from difflib import get_close_matches
from typing import TypeVar

import msgspec

Option = TypeVar("Option")


class InputError(Exception):
    """Bad usage, manifest or source (exit status 2). The message names the file, the place and the cause."""


class UnsupportedError(Exception):
    """Something that the models do not cover (verdict `unsupported`). The message names the source line."""


@contextmanager
def blaming(place: object) -> Iterator[None]:
    """Puts the place in front of any error in the user's input."""
    try:
        yield
    except (InputError, msgspec.ValidationError) as error:
        text = str(error).replace("`$.", "`")
        raise InputError(text if text.startswith(str(place)) else f"{place}: {text}") from None


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest valid one."""
    choices = sorted(valid)
    hint = "".join(f"; did you mean '{match}'?" for match in get_close_matches(name, choices, n=1))
    return f"unknown {kind} '{name}'{hint} (known: {', '.join(choices) or 'none'})"


def require_known(kind: str, names: Iterable[str], valid: Collection[str], place: object = "") -> None:
    for name in names:
        if name not in valid:
            raise InputError(f"{f'{place}: ' if place else ''}{unknown_name(kind, name, valid)}")


def choose(what: str, name: str, options: Mapping[str, Option]) -> Option:
    """The option that a user names, or an error that lists them all."""
    require_known(what, [str(name)], options)
    return options[name]
