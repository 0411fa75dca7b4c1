"""Matches the instantiations of a function's two versions, across a changed signature too."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import product

from verifier.apps.cpp.functions import Function, Parameter
from verifier.apps.cpp.tokens import Token, spelled
from verifier.apps.diff.checkout.alignment import aligned
from verifier.apps.diff.checkout.versions import AGES, Age
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import Choice, is_width_switch, key_of
from verifier.apps.scaffold.variants import Variant, are_all_combined, choices, combinations, variant_of
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.frontend.survey.compiling import Wrapper

_Places = tuple[tuple[int, int], ...]  # Of some parameters, in the old version and in the new.
_NARROW = re.compile(r"u?int(8|16)_t|bool|(unsigned |signed )?(char|short)")
_REAL = frozenset({"float", "double"})
_NUMBER = re.compile(rf"{_NARROW.pattern}|{'|'.join(sorted(_REAL))}|u?int(\d+_t)?|size_t|unsigned( int)?")


@dataclass(frozen=True)
class Match:
    """Two instantiations that may be meant to do the same. Where one has more parameters, several share a group."""

    variants: tuple[Variant, Variant]
    wrappers: tuple[Wrapper, Wrapper]
    group: object
    is_natural: bool  # Whether each such parameter that has a default takes it.


class Signatures:
    def __init__(
        self,
        old: Function,
        new: Function,
        libraries: Mapping[Age, Library],
        changed: Set[Token] = frozenset(),
        reworked: Set[Parameter] = frozenset(),
    ) -> None:
        self._old, self._new, self._changed, self.reworked = old, new, changed, reworked
        self._libraries = libraries
        self._template, self._run_time = aligned(old.template, new.template), aligned(old.parameters, new.parameters)
        olds, self._options = choices(old, libraries["old"], reworked), choices(new, libraries["new"], reworked)
        self._slots = []  # For each of the old template's parameters, its place among the options.
        for position, choice in enumerate(olds):
            slot = self._template.get(position, len(self._options))
            self._options[slot : slot + 1] = [_merged([*self._options[slot : slot + 1], choice])]
            self._slots.append(slot)
        self.are_all_combined = are_all_combined(self._options)

    @property
    def are_alike(self) -> bool:
        """Whether a call means the same to both, however their types are spelt."""
        return _shape(self._old) == _shape(self._new)

    @property
    def needs_more(self) -> tuple[bool, bool]:
        """For each version, whether its callers must pass a run-time argument that the other does not take."""
        return _required(self._old.parameters, self._run_time), _required(self._new.parameters, self._run_time.values())

    @property
    def take_the_same(self) -> bool:
        """Whether every call of one has one meaning for the other, in which any further parameter takes its default."""
        templates = (
            _required(self._old.template, self._template),
            _required(self._new.template, self._template.values()),
        )
        return not any((*templates, *self.needs_more))

    @property
    def lone_parameters(self) -> Iterator[tuple[Function, Parameter]]:
        """Those of either kind that only one version has."""
        for side, function in enumerate((self._old, self._new)):
            for parameters, places in ((function.template, self._template), (function.parameters, self._run_time)):
                shared = {pair[side] for pair in places.items()}
                yield from ((function, parameter) for at, parameter in enumerate(parameters) if at not in shared)

    @property
    def may_drop_modes(self) -> bool:
        """Whether the template parameters that have gone had defaults, and nothing may have come in their place."""
        return all(function is self._old and parameter.default for function, parameter in self.lone_parameters)

    @property
    def new_parameters(self) -> list[str]:
        return [p.name for at, p in enumerate(self._new.parameters) if at not in self._run_time.values()]

    def matches(self) -> Iterator[Match]:
        count = len(self._new.template)
        parameters = dict(zip(self._slots, self._old.template, strict=True)) | dict(enumerate(self._new.template))
        extras = [s for s, p in parameters.items() if s not in self._template.values() and not is_width_switch(p)]
        deduced = {parameter.type for parameter in self._old.parameters}  # The old caller's arguments choose those.
        extras = [slot for slot in extras if slot < count or parameters[slot].name not in deduced]
        for picks in combinations(self._options):
            old = variant_of(self._old, [self._options[s] for s in self._slots], [picks[s] for s in self._slots])
            new = variant_of(self._new, self._options[:count], picks[:count])
            if not (old.is_sensible and new.is_sensible):
                continue
            group = tuple(pick for slot, pick in enumerate(picks) if slot not in extras)
            is_natural = not any(picks[slot] and parameters[slot].default for slot in extras)
            yield Match((old, new), self._wrappers(old, new), group, is_natural)
            if self.new_parameters and not KERNEL_HEADER.fullmatch(self._new.path.name):
                # No old call gets to the code behind a new parameter, which is then compared with nothing.
                wrappers = self._wrappers(old, new)[0], new.wrapper(new.parameter_names)
                yield Match((old, new), wrappers, group, False)
            if self._has_fewer_volatiles:  # A second call shows whether the compiler may merge the accesses.
                before, after = map(_twice, self._wrappers(old, new))
                yield Match((old, new), (before, after), ("twice", group), is_natural)
            for omitted in self._omissions():
                short = _by_default(old, omitted[0], 0), _by_default(new, omitted[0], 1)
                yield Match(short, self._wrappers(*short, omitted[1]), (omitted, group), is_natural)

    @property
    def _has_fewer_volatiles(self) -> bool:
        is_routine = not KERNEL_HEADER.fullmatch(self._new.path.name)
        return is_routine and self._new.unit.words.count("volatile") < self._old.unit.words.count("volatile")

    def old_arguments(self, own: dict[str, str], given: dict[str, str]) -> dict[str, str]:
        """The values of the new version's call, under the old names. A default stays each version's own."""
        found = dict(own)
        for before, after in self._run_time.items():
            old, new = self._old.parameters[before], self._new.parameters[after]
            value = given[key_of(new, after)]
            found[key_of(old, before)] = (
                spelled(old.default) if old.default and value == spelled(new.default) else value
            )
        return found

    def under_old_names(self, given: dict[str, str]) -> dict[str, str]:
        """Those arguments of the new version that the old one takes too."""
        olds, news = self._old.parameters, self._new.parameters
        return {key_of(olds[a], a): given[key_of(news[b], b)] for a, b in self._run_time.items()}

    def _omissions(self) -> list[tuple[_Places, _Places]]:
        """For each call that leaves out a changed default: the template's parameters that it omits, and the others."""
        lists = (
            (self._old.template, self._new.template, self._template),
            (self._old.parameters, self._new.parameters, self._run_time),
        )
        tails: list[list[_Places]] = []
        for olds, news, places in lists:
            optional = [(a, b) for a, b in places.items() if olds[a].default and news[b].default]
            changed = [(a, b) for a, b in optional if self._is_changed(olds[a].default, news[b].default)]
            tails.append([(), *(tuple(pair for pair in optional if pair >= first) for first in changed)])
        return list(product(tails[0], tails[1]))[1:]

    def _is_changed(self, old: Sequence[Token], new: Sequence[Token]) -> bool:
        """In its text, or by a constant that it names."""
        return spelled(old) != spelled(new) or not self._changed.isdisjoint(new)

    def _wrappers(self, old: Variant, new: Variant, omitted: _Places = ()) -> tuple[Wrapper, Wrapper]:
        """Both take the shared parameters in one order, and then those of their own that have no default."""
        shared = [pair for pair in self._run_time.items() if pair not in omitted]
        found = []
        for side, variant in enumerate((old, new)):
            known = {pair[side] for pair in self._run_time.items()}
            own = [at for at, p in enumerate(variant.function.parameters) if at not in known and not p.default]
            names = variant.parameter_names
            unknown = [names[at] for at in (*(pair[side] for pair in shared), *own)]
            held = {names[pair[side]]: kind for pair in shared if (kind := self._callers_type(old, new, *pair))}
            found.append(variant.wrapper(unknown, held))
        return found[0], found[1]

    def _callers_type(self, old: Variant, new: Variant, before: int, after: int) -> str:
        """The caller converts an argument to the parameter's type, which the function's own code does not show."""
        both = self._old.parameters[before], self._new.parameters[after]
        sides = zip(AGES, (old, new), both, strict=True)
        kinds = [self._libraries[age].unaliased(v.named.get(p.type, p.type)) for age, v, p in sides]
        kinds = [kind.removeprefix("std::") for kind in kinds]
        if kinds[0] == kinds[1] or not all(map(_NUMBER.fullmatch, kinds)):
            return ""
        if not _REAL.isdisjoint(kinds):
            return kinds[0]
        return "unsigned" if any(map(_NARROW.fullmatch, kinds)) else ""


def _twice(wrapper: Wrapper) -> Wrapper:
    return wrapper._replace(body=f"{wrapper.body.removeprefix('return ')} {wrapper.body}")


def _by_default(variant: Variant, omitted: _Places, side: int) -> Variant:
    """A default may name the parameters before it."""
    for at in sorted(pair[side] for pair in omitted):
        value = spelled(variant.function.template[at].default, variant.named)
        variant = replace(variant, values=(*variant.values[:at], value, *variant.values[at + 1 :]))
    return variant


def _required(parameters: Sequence[Parameter], shared: Collection[int]) -> bool:
    return any(at not in shared and not parameter.default for at, parameter in enumerate(parameters))


def _merged(options: list[Choice]) -> Choice:
    """An enumerator is the same however it is qualified."""
    modes = {value.rpartition("::")[2]: value for o in reversed(options) for value in o.values[: o.modes]}
    order = dict.fromkeys(value.rpartition("::")[2] for o in options for value in o.values[: o.modes])
    values = [modes[name] for name in order]
    samples = (value for o in options for value in o.values[o.modes :])
    return Choice(list(dict.fromkeys([*values, *samples])), len(values), any(o.is_asserted for o in options))


def _shape(function: Function) -> object:
    lists = function.template, function.parameters
    returns = function.returns.removeprefix("std :: ")
    return (
        function.name,
        returns,
        [[(parameter.name, spelled(parameter.default)) for parameter in own] for own in lists],
    )
