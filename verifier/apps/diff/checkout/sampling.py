"""Parameters of which only samples are tried: which of them need more samples, and which no samples settle."""

import ast
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from verifier.apps.cpp.flow import Flow, Use
from verifier.apps.cpp.functions import Function, Parameter
from verifier.apps.cpp.pieces import Piece
from verifier.apps.diff.checkout.alignment import aligned, plain_type
from verifier.apps.diff.checkout.versions import AGES, Age, Target, Versions
from verifier.apps.scaffold.values import is_integer
from verifier.base.grouping import grouped

Switches = Sequence[Mapping[str, bool]]  # The settings in which a version was compared. None stands for all.
_FOREIGN_ENUMERATION = "SfpuType"  # Each user of tt-llk defines it, in an order of its own.
_ORDER = frozenset({"<", "<=", ">", ">="})
_GUARD = re.compile(r"(?P<other>not )?if (constexpr )?(?P<test>.*)|(?P<choice>.*) (consequence|(?P<last>alternative))")


class Sampling:
    def __init__(self, versions: Versions, edited: Sequence[Piece]) -> None:
        self._versions = versions
        self._known: dict[Age, dict[str, dict[Function, None]]] = {age: {} for age in AGES}
        for path in versions.changed_paths:
            self._know(versions.libraries[versions.age_of(path)].functions(path))
        self._altered = _altered_names(edited, versions)

    def reworked(self, target: Target) -> set[Parameter]:
        """Those of either version that the two do not use in the very same statements.

        Targets come callees first, so the functions between this one and the change are known by now.
        """
        found = set()
        for own in filter(None, (target.old, target.new)):
            self._know(self._versions.libraries[self._versions.age_of(own.path)].functions(own.path))
        if target.old and target.new:
            self._know_callees("old", target.old.words - target.new.words)
            self._know_callees("new", target.new.words - target.old.words)
        for parameters, (old, new) in self._uses(target, lambda own: own.type != "bool", {}):
            if Counter(old) != Counter(new) or any(self._is_altered(use.statement) for use in new):
                found.update(parameters)
        return found

    def bent(self, target: Target, switches: Mapping[Function, Switches]) -> list[Parameter]:
        """The numbers that only one version masks, divides or tests in some way. Samples say nothing of that."""
        found = []
        for parameters, both in self._uses(target, is_integer, switches):
            old, new = (Counter(bend for use in uses for bend in use.bends) for uses in both)
            before, after = ({part for use in uses for part in use.handed_on} for uses in both)
            if old != new or (new and (before != after or any(map(self._is_altered, (*new, *after))))):
                found.append(parameters[-1])
        for parameters, both in self._uses(target, lambda own: plain_type(own) == _FOREIGN_ENUMERATION, switches):
            before, after = ({bend for use in uses for bend in use.bends if _ORDER & set(bend)} for uses in both)
            found += [parameters[-1]] if after - before else []
        return found

    def _know(self, functions: Iterable[Function]) -> None:
        for function in functions:
            self._known[self._versions.age_of(function.path)].setdefault(function.name, {})[function] = None

    def _know_callees(self, age: Age, names: Iterable[str]) -> None:
        """Those that only one version calls may lie in any header."""
        library = self._versions.libraries[age]
        for name in (name for name in names if name.isidentifier() and name not in self._known[age]):
            definition = re.compile(rf"\w\s+{name}\s*\([^;{{]*\)\s*\{{")
            for source in (source for source in library.mentioning(name) if definition.search(source.text)):
                self._know(function for function in library.functions(source.path) if function.name == name)

    def _is_altered(self, words: Iterable[str]) -> bool:
        return not self._altered.isdisjoint(words)

    def _uses(
        self, target: Target, is_wanted: Callable[[Parameter], bool], switches: Mapping[Function, Switches]
    ) -> Iterator[tuple[list[Parameter], list[list[Use]]]]:
        """For each parameter: what it is in the versions that have it, and its uses in both."""
        if not (target.old and target.new):
            return
        both = target.old, target.new
        flows = [self._flow(age, switches) for age in AGES]
        for olds, news in ((both[0].template, both[1].template), (both[0].parameters, both[1].parameters)):
            places = aligned(olds, news)
            pairs = [(old, news[places[at]] if at in places else None) for at, old in enumerate(olds)]
            for pair in (*pairs, *((None, new) for at, new in enumerate(news) if at not in places.values())):
                if any(own and is_wanted(own) for own in pair):
                    sides = zip(flows, both, pair, strict=True)
                    uses = [list(flow.uses(function, own.name)) if own else [] for flow, function, own in sides]
                    yield list(filter(None, pair)), uses

    def _flow(self, age: Age, switches: Mapping[Function, Switches]) -> Flow:
        """It leaves out the code behind a switch's value that the other version has no match for."""

        def counts(function: Function, piece: Piece) -> bool:
            return any(_counts(piece, own) for own in switches[function]) if switches.get(function) else True

        library = self._versions.libraries[age]
        return Flow(library.sources, lambda name: self._known[age].get(name, ()), counts, library.unaliased)


def _altered_names(edited: Sequence[Piece], versions: Versions) -> set[str]:
    """The constants and variables that both versions have, and that may hold another value."""
    named = grouped(((d, piece) for piece in edited for d in piece.place.declares), lambda item: item[0].name)
    found = set()
    for name, items in named.items():
        old, new = ({_words(piece) for _, piece in items if versions.age_of(piece.path) == age} for age in AGES)
        if old and new and (old != new or not items[0][0].local):
            found.add(name)
    return found


def _words(piece: Piece) -> tuple[str, ...]:
    """From its name on, since another spelling of the type is no other value."""
    words = tuple(token.text for token in piece.tokens)
    return words[words.index("=") :] if "=" in words else words


def _counts(piece: Piece, switches: Mapping[str, bool]) -> bool:
    """Whether it may be reached, and is not a condition that the switches alone decide."""
    text = " ".join(token.text for token in piece.tokens).removeprefix("else ")
    is_decided = text.startswith("if ") and _holds(text, switches) is not None
    return not is_decided and all(_holds(guard, switches) is not False for guard in piece.place.guards)


def _holds(guard: str, switches: Mapping[str, bool]) -> bool | None:
    if not (parts := _GUARD.fullmatch(guard)):
        return None
    text = (parts["test"] or parts["choice"] or "").replace("&&", " and ").replace("||", " or ").replace("! ", " not ")
    try:
        value = _truth(ast.parse(text.strip(), mode="eval").body, switches)
    except SyntaxError:
        return None
    return None if value is None else value != bool(parts["other"] or parts["last"])


def _truth(node: ast.expr, switches: Mapping[str, bool]) -> bool | None:
    """None unless the switches decide it, before anything else is evaluated."""
    if isinstance(node, ast.Name):
        return switches.get(node.id)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (value := _truth(node.operand, switches)) is None else not value
    if isinstance(node, ast.BoolOp):
        values, deciding = [_truth(part, switches) for part in node.values], isinstance(node.op, ast.Or)
        return next((value for value in values if value in (None, deciding)), not deciding)
    return None
