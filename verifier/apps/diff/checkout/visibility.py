"""Changes that alter no function's text, but what its names stand for."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from verifier.apps.cpp.pieces import MACROS, Unit
from verifier.apps.cpp.tokens import verb
from verifier.apps.diff.checkout.versions import Versions, is_device_code
from verifier.apps.scaffold.library import Library
from verifier.base.grouping import grouped

_CONDITION = re.compile(r"^\s*#\s*(?:el)?if(?:.*\\\r?\n)*.*", re.MULTILINE)


def headers_that_see_otherwise(versions: Versions) -> Iterator[Path]:
    """As they lie today. All their functions must be compiled in both versions."""
    yield from _reordered(versions)
    changes = versions.changes
    moved = [unit for pair in changes.kept if versions.today(pair[0].path) != pair[1].path for unit in pair]
    for unit in (*changes.old.whole, *changes.new.whole, *moved):
        age = versions.age_of(unit.path)
        for path in _askers(unit, versions.libraries[age]):
            if is_device_code(path, versions.roots[age]) and versions.today(path).is_file():
                yield versions.today(path)


def _reordered(versions: Versions) -> Iterator[Path]:
    """A call gets only the overloads above it, and a macro or a `using` holds only below it."""
    pairs = [*versions.changes.kept, *versions.changes.pairs]
    for (_, path), own in grouped(pairs, lambda pair: (pair[0].path, pair[1].path)).items():
        olds, news = sorted(own, key=lambda pair: _start(pair[0])), sorted(own, key=lambda pair: _start(pair[1]))
        counts = Counter(new.name for _, new in own)
        shifted = (ours[1] for ours, theirs in zip(olds, news, strict=True) if ours is not theirs)
        if any(counts[unit.name] > 1 or not unit.is_function for unit in shifted):
            yield path


def _start(unit: Unit) -> int:
    return unit.pieces[0].tokens[0].start


def _askers(unit: Unit, library: Library) -> Iterator[Path]:
    """For an include, the files with an `#if` on a macro that comes with it."""
    first = _included(unit, library)
    brought = [first] if first else []
    for path in brought:
        further = (_included(own, library) for own in library.sources[path].directives)
        brought += [each for each in dict.fromkeys(further) if each and each not in brought]
    defined = (own for path in brought for own in library.sources[path].directives)
    macros = {unit.name: unit.path for unit in defined if unit.pieces[0].place.scope == MACROS}
    for source in (library.sources[path] for path in library.paths if macros):
        asked = {word for line in _CONDITION.findall(source.text) for word in re.findall(r"\w+", line)}
        if any(macros[name] != source.path for name in asked.intersection(macros)):
            yield source.path


def _included(unit: Unit, library: Library) -> Path | None:
    line = unit.pieces[0].tokens
    if line[0].text != "#" or verb(line) != "include":
        return None
    name = line[-1].text.strip('"')
    found = unit.path.parent / name if (unit.path.parent / name).is_file() else library.headers.find(name)
    return found and found.resolve()
