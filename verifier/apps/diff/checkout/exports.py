"""Macros, constants and methods that code outside the tree uses. Ours compiles only the uses inside it."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from verifier.apps.building import each
from verifier.apps.cpp.functions import enumerators
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.syntax import undecorated
from verifier.apps.diff.checkout.assertions import is_idle_assertion_macro, only_asserts
from verifier.apps.diff.checkout.binding import outermost
from verifier.apps.diff.checkout.outsiders import Outsiders
from verifier.apps.diff.checkout.versions import AGES, Versions
from verifier.apps.scaffold.lenient import lenient_build
from verifier.base.grouping import grouped
from verifier.frontend.survey.compiling import Wrapper, survey
from verifier.frontend.survey.objects import Code
from verifier.run.runner import Runner

_IDLE = frozenset({"std", "::", "const", "constexpr", "static"})
_TYPE = re.compile(r"\w+_t|int|bool|float|auto|v(Float|U?Int)")
_SPELLINGS = {"uint": "uint32_t", "unsigned": "uint32_t"}


class _Constant(NamedTuple):
    name: str
    value: str  # As C++.
    export: str  # The name by which other code would use it.
    old: Unit
    new: Unit


def edited_exports(versions: Versions, outsiders: Outsiders) -> Iterator[tuple[Unit, str]]:
    spellings = _SPELLINGS | dict(_named_numbers([*versions.changes.old.whole, *versions.changes.new.whole]))
    for old, new in versions.changes.pairs:
        if versions.target(new) or new.words[0] == "enum" or is_idle_assertion_macro(new):
            continue
        before, after = _members(old), _members(new)
        for name, pieces in after.items():
            if name not in before or _are_alike(_words(before[name], spellings), _words(pieces, spellings)):
                continue
            names = [new.name] if pieces[0].place.function else _names_built_on(pieces[0], versions)
            if used := next(filter(outsiders.use_from_afar, names), None):
                yield new, f"`{new.name}` has changed, and code outside the tree uses `{used}`. Review those uses"
                break


def revalued_exports(versions: Versions, outsiders: Outsiders, runner: Runner) -> Iterator[tuple[Unit, str]]:
    """Constants whose text does not show whether they keep their values."""
    wanted = [c for c in (*_redeclared(versions), *_renumbered(versions)) if outsiders.use_from_afar(c.export)]
    for homes, own in grouped(wanted, lambda c: (c.old.path, c.new.path)).items():
        values = [Wrapper(("ckernel", "sfpu"), "", f"return {constant.value};") for constant in own]
        builds = (lenient_build(home, versions.libraries[age], {}) for age, home in zip(AGES, homes, strict=True))
        both = each(survey, [(build, versions.chip, values) for build in builds], runner)
        for at, constant in enumerate(own):
            old, new = (codes[at] if isinstance(codes, list) else None for codes in both)
            if not (isinstance(old, Code) and isinstance(new, Code) and old.digest == new.digest):
                reason = f"`{constant.name}` may have another value, and code outside the tree uses `{constant.export}`"
                yield constant.new, f"{reason}. Review those uses"
                break


def _redeclared(versions: Versions) -> Iterator[_Constant]:
    """A name may go from a constant to an enumerator or a macro, or from one enumeration to another."""
    changes = versions.changes
    olds = _by_name([*changes.old.whole, *(old for old, _ in changes.pairs)])
    news = _by_name([*changes.new.whole, *(new for _, new in changes.pairs)])
    for name, old in olds.items():
        if name in news and versions.partner(old) is not news[name]:
            yield _Constant(name, f"+({name})", name, old, news[name])


def _renumbered(versions: Versions) -> Iterator[_Constant]:
    """The host hands kernels plain numbers, which they turn into enumerators."""
    for old, new in versions.changes.pairs:
        if old.words[0] == new.words[0] == "enum" and old.name == new.name:
            before, after = (enumerators(versions.sources[unit.path], unit.name) for unit in (old, new))
            for name in (f"{new.name}::{member}" for member in before if member in after):
                yield _Constant(name, f"(long long){name}", new.name, old, new)


def _by_name(units: Iterable[Unit]) -> dict[str, Unit]:
    return {declared.name: unit for unit in units if not unit.is_function for declared in outermost(unit)}


def _members(unit: Unit) -> dict[str, list[Piece]]:
    """Its methods and constants, or else itself."""
    pieces = (piece for piece in unit.pieces if not only_asserts(piece))
    named = ((piece.place.function or next(iter(piece.place.declares), None), piece) for piece in pieces)
    by_name = grouped(((own.name, piece) for own, piece in named if own), lambda item: item[0])
    return {name: [piece for _, piece in items] for name, items in by_name.items()}


def _named_numbers(units: Iterable[Unit]) -> Iterator[tuple[str, str]]:
    for unit in units:
        if found := re.fullmatch(r"(?:# define \w+|[^{]*constexpr [^{]*=) (\d\w*)( ;)?", " ".join(unit.words)):
            yield unit.name, found[1]


def _are_alike(old: list[str], new: list[str]) -> bool:
    """But for names that only one of them has."""
    return _anonymous(old, new) == _anonymous(new, old)


def _words(pieces: Iterable[Piece], spellings: dict[str, str]) -> list[str]:
    words = (word.strip() for piece in pieces for word in undecorated(piece.tokens))
    return [spellings.get(word, word) for word in words if word not in _IDLE]


def _anonymous(words: list[str], others: list[str]) -> list[object]:
    """Only a name that the code brings in itself, after a type or among a macro's parameters, is free to change."""
    has_parameters = words[:2] == ["#", "define"] and words[3:4] == ["("] and ")" in words
    own = set(words[4 : words.index(")")] if has_parameters else ())
    own |= {name for kind, name in pairwise(words) if _TYPE.fullmatch(kind)}
    renamed = list(dict.fromkeys(word for word in words if word in own and word.isidentifier() and word not in others))
    return [renamed.index(word) if word in renamed else word for word in words]


def _names_built_on(declaration: Piece, versions: Versions) -> Iterator[str]:
    found = [declaration]
    for piece in found:
        yield from (declared.name for declared in piece.place.declares)
        users = (user for user in versions.users(piece) if user.place.declares and not user.place.function)
        found += [user for user in users if user not in found]
