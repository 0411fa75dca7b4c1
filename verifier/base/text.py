"""Users' names, paths and source lines, made fit to show."""

import os
import re
import shlex
from pathlib import Path

from verifier.base.paths import trees_folder
from verifier.base.program import Location

# Control characters, what XML forbids, and what breaks or reverses a line.
_UNPRINTABLE = re.compile("[\0-\x08\n-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """One line, with such characters written as escapes."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def shorten(text: str) -> str:
    """Paths in the text start from the current folder. Those in a downloaded tree keep its release and the file."""
    if "/trees/" in text:
        text = re.sub(rf"{re.escape(str(trees_folder()))}/([^/\s]+)/(?:[^/\s]+/)*", r"\1/.../", text)
    return re.sub(rf"(?<![^\s('\"]){re.escape(os.getcwd())}/", "", text)  # noqa: PTH109


def short(location: Location) -> str:
    return shorten(str(location))


def replay_command(file: str) -> str:
    near = file.removeprefix(f"{Path.cwd()}/")
    return shlex.join(["tensix-verify", "replay", file if near.startswith("-") else near])
