"""Code that compiles against both versions, and may mean something else to the new one."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

from verifier.apps.cpp.functions import TYPENAME, Function, Parameter
from verifier.apps.cpp.pieces import MACROS, Declared, Unit
from verifier.apps.cpp.source import Source
from verifier.apps.diff.checkout.alignment import aligned, plain_type
from verifier.apps.diff.checkout.assertions import is_idle_assertion_macro
from verifier.apps.diff.checkout.outsiders import Outsiders
from verifier.apps.diff.checkout.versions import Target, Versions, is_device_code
from verifier.apps.scaffold.values import is_vector

_ARITHMETIC = re.compile(r"(u?int(ptr|\d+)?(_t)?|size_t|bool|float|double|char|short|long|(un)?signed|\s)+&?")
_Call = tuple[
    tuple[Parameter, ...], tuple[Parameter, ...]
]  # The parameters that it fills: the template's, and the rest.


class Binding:
    def __init__(self, versions: Versions, outsiders: Outsiders) -> None:
        self._versions, self._outsiders = versions, outsiders

    def doubts(self) -> Iterator[tuple[Unit, str]]:
        found = self._versions.changes
        for unit in (*found.new.whole, *found.old.whole, *(new for _, new in found.pairs)):
            target = self._versions.target(unit)
            if target and self._is_shifted(target):
                yield (
                    unit,
                    (
                        f"the parameters of `{unit.name}` have changed places, so an old call may compile and mean"
                        " something else. Review its callers outside the tree"
                    ),
                )
            elif other := next(self._rivals(target) if target else self._namesakes(unit), None):
                yield (
                    unit,
                    (
                        f"code that names `{unit.name}` may now get another one: it has a namesake at"
                        f" {other.path}:{other.pieces[0].tokens[0].line}. Rename one, or review their users"
                    ),
                )

    def _is_shifted(self, target: Target) -> bool:
        old, new = target.old, target.new
        if not (old and new and old.name == new.name):
            return False
        places = aligned(old.template, new.template), aligned(old.parameters, new.parameters)
        involved: list[tuple[Function, Parameter]] = []
        for before, after in product(_calls(old), _calls(new)):
            if not self._fit(before, after, new):
                continue
            for own, filled, news in zip(places, before, (new.template, new.parameters), strict=True):
                for at in (at for at in range(len(filled)) if own.get(at) != at):
                    involved += [(old, filled[at]), (new, news[at]), (new, news[own.get(at, at)])]
        return any(self._may_read(*each) for each in involved) and self._outsiders.may_call(new)

    def _may_read(self, function: Function, parameter: Parameter) -> bool:
        """Outside assertions. A macro can read a parameter that the function's own text does not name."""
        if not parameter.name:
            return False
        pieces = (piece for piece in function.unit.pieces if not piece.is_assertion)
        if sum(token.text == parameter.name for piece in pieces for token in piece.tokens) > 1:
            return True
        library = self._versions.libraries[self._versions.age_of(function.path)]
        sources = self._versions.sources[function.path], *library.mentioning(parameter.name)
        macros = (unit for source in sources for unit in source.units if "define" in unit.words[:2])
        return any(parameter.name in macro.words for macro in macros)

    def _rivals(self, target: Target) -> Iterator[Unit]:
        """Overloads that may gain or lose a call. Those of a private helper show in its callers, if they see both."""
        for own, twin in ((target.old, target.new), (target.new, target.old)):
            if not own:
                continue
            kept = {_types(call) for call in _calls(twin)} if twin and twin.name == own.name else set()
            calls = [call for call in _calls(own) if _types(call) not in kept]
            for other in self._lasting_functions(own.unit) if calls else ():
                is_redefined = not _lies_within(own.scope, other.scope) and _types(_calls(own)[-1]) == _types(
                    _calls(other)[-1]
                )
                overlaps = any(self._fit(a, b, own) or self._fit(b, a, own) for a in calls for b in _calls(other))
                if overlaps and not is_redefined and self._is_out_of_sight(own.unit, other):
                    yield other.unit

    def _namesakes(self, unit: Unit) -> Iterator[Unit]:
        """For a specialisation, a constant, a type or a macro that only one version has."""
        if self._versions.partner(unit) or not unit.name or is_idle_assertion_macro(unit):
            return
        if unit.is_function:
            is_special = [token.text for token in unit.pieces[0].tokens[:3]] == ["template", "<", ">"]
            others = self._lasting_functions(unit) if is_special else ()
            yield from (other.unit for other in others if self._is_out_of_sight(unit, other))
            return
        for declared in outermost(unit):
            for source in self._elsewhere(unit, declared.name):
                hidden = (other for other in source.units if _hides(declared, other) and other.words != unit.words)
                yield from filter(self._versions.partner, hidden)
                tests = source.conditions if declared.scope == MACROS else ()
                asked = [test for test in tests if declared.name in (token.text for token in test.tokens)]
                yield from [Unit(source.path, "", asked)] if asked and not self._is_changed(source) else ()

    def _lasting_functions(self, unit: Unit) -> Iterator[Function]:
        library = self._versions.libraries[self._versions.age_of(unit.path)]
        for source in (self._versions.sources[unit.path], *self._elsewhere(unit, unit.name)):
            namesakes = (f for f in library.functions(source.path) if f.name == unit.name and f.unit is not unit)
            yield from (function for function in namesakes if self._versions.partner(function.unit))

    def _elsewhere(self, unit: Unit, name: str) -> Iterator[Source]:
        age, word = self._versions.age_of(unit.path), re.compile(rf"\b{re.escape(name)}\b")
        for source in self._versions.libraries[age].mentioning(name):
            is_in_tree = is_device_code(source.path, self._versions.roots[age])
            yield from [source] if is_in_tree and source.path != unit.path and word.search(source.text) else ()

    def _is_changed(self, source: Source) -> bool:
        return source.path in self._versions.changed_paths

    def _is_out_of_sight(self, unit: Unit, other: Function) -> bool:
        return other.path != unit.path or self._outsiders.may_call(other)

    def _fit(self, given: _Call, taken: _Call, home: Function) -> bool:
        """Whether arguments for the one suit the other."""
        return all(
            len(ours) == len(theirs) and all(self._converts(a, b, home) for a, b in zip(ours, theirs, strict=True))
            for ours, theirs in zip(given, taken, strict=True)
        )

    def _converts(self, given: Parameter, taken: Parameter, home: Function) -> bool:
        library = self._versions.libraries[self._versions.age_of(home.path)]
        kind, wanted = self._underlying(given), self._underlying(taken)
        deduced = {"auto", *(parameter.name for parameter in home.template)}
        if kind == wanted or not deduced.isdisjoint(p.type.rstrip("&.") for p in (given, taken)):
            return True
        if not (_ARITHMETIC.fullmatch(wanted) or is_vector(wanted)):
            return False
        scoped = re.compile(rf"enum\s+(class|struct)\s+{re.escape(kind)}\b")
        is_loose = library.enumerators(kind, home.path) and not any(
            scoped.search(s.text) for s in library.mentioning(kind)
        )
        return bool(_ARITHMETIC.fullmatch(kind) or is_loose or (is_vector(kind) and is_vector(wanted)))

    def _underlying(self, parameter: Parameter) -> str:
        """Its type without a reference, and without the aliases of either version."""
        kind = parameter.type.rstrip("& ")
        for library in self._versions.libraries.values():
            kind = library.unaliased(kind)
        return kind.rpartition("::")[2]


def _calls(function: Function) -> list[_Call]:
    """Each way to leave out defaults and deduced types, the whole one last."""
    types = {parameter.type.rstrip("&*.") for parameter in function.parameters}
    deduced = [p for p in function.template if p.type.startswith(TYPENAME) and p.name in types]
    return list(product(_prefixes(function.template, deduced), _prefixes(function.parameters, ())))


def _prefixes(parameters: tuple[Parameter, ...], deduced: Sequence[Parameter]) -> list[tuple[Parameter, ...]]:
    required = max((at + 1 for at, p in enumerate(parameters) if not (p.default or p in deduced)), default=0)
    return [parameters[:count] for count in range(required, len(parameters) + 1)]


def _types(call: _Call) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(plain_type(parameter).replace("uint32_t", "uint") for parameter in own) for own in call)


def _lies_within(inner: tuple[str, ...], outer: tuple[str, ...]) -> bool:
    """Only then does a name hide its like. Else a call that sees both does not compile."""
    return len(inner) > len(outer) and inner[: len(outer)] == outer


def outermost(unit: Unit) -> Iterator[Declared]:
    """What it declares, but for members."""
    scope = unit.pieces[0].place.scope
    places = (piece.place for piece in unit.pieces)
    found = dict.fromkeys(declared for place in places for declared in (place.function, *place.declares) if declared)
    return (declared for declared in found if declared.scope == scope)


def _hides(declared: Declared, other: Unit) -> bool:
    """Two of one scope would not compile together, unless they are macros."""
    rivals = (own for own in outermost(other) if own.name == declared.name)
    return any(own.scope != declared.scope or own.scope == MACROS for own in rivals)
