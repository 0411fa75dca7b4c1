"""Functions whose calls may mean something else than they did, though their text is the same."""

from collections.abc import Iterator

from verifier.apps.cpp.functions import Function, functions
from verifier.apps.cpp.pieces import Unit
from verifier.apps.cpp.source import Sources
from verifier.apps.diff.changes import Changes


def rebound(found: Changes, sources: Sources) -> Iterator[Unit]:
    """In the new version: those whose parameters have changed places, and those that gained or lost a namesake."""
    for before, after in found.pairs:
        old, new = _places(before, sources), _places(after, sources)
        if any(old[name] != new[name] for name in old.keys() & new.keys()):
            yield after
    names = {unit.name for unit in (*found.old.whole, *found.new.whole) if unit.is_function}
    yield from (after for _, after in (*found.pairs, *found.kept) if after.is_function and after.name in names)


def reordered_types(found: Changes) -> Iterator[Unit]:
    """Those whose fields have changed places, which gives a list in braces another meaning."""
    for before, after in found.pairs:
        old, new = _fields(before), _fields(after)
        if any(old.index(name) != new.index(name) for name in set(old) & set(new)):
            yield after


def _fields(unit: Unit) -> list[str]:
    members = (p for p in unit.pieces if not p.place.function and "static" not in (token.text for token in p.tokens))
    names = (declared.name for piece in members for declared in piece.place.declares if unit.name in declared.scope)
    return list(dict.fromkeys(names)) if "enum" not in unit.words[:1] else []


def _places(unit: Unit, sources: Sources) -> dict[tuple[int, str], int]:
    """Of its template's parameters and its own, by their names."""
    function: Function | None = next((each for each in functions(sources[unit.path]) if each.unit is unit), None)
    lists = (function.template, function.parameters) if function else ()
    return {(kind, each.name): at for kind, own in enumerate(lists) for at, each in enumerate(own) if each.name}
