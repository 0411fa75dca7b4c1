"""Copies of a file with text put in."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from verifier.apps.cpp.source import Sources
from verifier.base.grouping import grouped

LAST = 1 << 32


class Insertion(NamedTuple):
    path: Path
    offset: int
    order: int  # Among those at one offset: from -LAST to LAST.
    text: str


def overlay(insertions: Iterable[Insertion], sources: Sources) -> dict[str, str]:
    texts = {}
    for path, own in grouped(sorted(set(insertions)), lambda insertion: insertion.path).items():
        parts, done, text = [], 0, sources[path].text
        for insertion in own:
            parts += [text[done : insertion.offset], insertion.text]
            done = insertion.offset
        texts[str(path)] = "".join([*parts, text[done:]])
    return texts
