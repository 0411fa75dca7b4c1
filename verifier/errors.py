"""The two ways in which a check can end without an answer."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """Bad usage, manifest or source (exit status 2). The message names the file, the place and the cause."""


class UnsupportedError(Exception):
    """Something that the models do not cover (verdict `unsupported`). The message names the source line."""


def unknown_name(kind: str, name: str, valid: Iterable[str]) -> str:
    """The message for a misspelt name, with the nearest valid one."""
    choices = sorted(valid)
    hint = "".join(f" did you mean '{match}'?" for match in get_close_matches(name, choices, n=1))
    return f"unknown {kind} '{name}';{hint} (known: {', '.join(choices) or 'none'})"
