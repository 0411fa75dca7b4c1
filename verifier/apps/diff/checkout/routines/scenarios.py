"""The calls around a routine in a kernel: the tree's own configuration, an init, and what that init is for."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from verifier.apps.cpp.functions import Function, Parameter
from verifier.apps.diff.checkout.routines.samples import Sample, is_given, is_shape
from verifier.apps.diff.checkout.sameness import Instance, Sorted
from verifier.apps.diff.checkout.signatures import Match, Signatures
from verifier.apps.diff.checkout.versions import Versions
from verifier.apps.scaffold.values import is_width_switch
from verifier.apps.scaffold.variants import Variant
from verifier.base.events import THREADS
from verifier.frontend.survey.compiling import Wrapper

UNPACK, MATH, PACK = range(len(THREADS))
_MOST_VARIANTS, _FEW_VARIANTS = 24, 4
_SAMPLES, _FORMATS = 96, 28
_FOR_32_BITS = re.compile(r"32_?bit|unpack_to_dest")
_INIT = re.compile(r"(?<=_)(un)?init_")


class Call(NamedTuple):
    thread: int
    wrappers: tuple[Wrapper, Wrapper]
    headers: tuple[Path, Path]
    arguments: tuple[tuple[str, ...], tuple[str, ...]]  # As C++.
    text: str


class Scenario(NamedTuple):
    calls: tuple[Call, ...]
    setting_up: int  # So many of the calls come before the first that may move data.
    has_ordinary_data: bool
    is_for_init: bool


def thread_of(function: Function) -> int:
    words = re.findall("unpack|pack|math", f"{function.name} {function.path.name}")
    return THREADS.index(words[0]) if words else MATH


class Scenarios:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._library = versions, versions.libraries["new"]
        self._matches = cache(self._find_matches)

    def of(self, signatures: Signatures, found: Sorted, defines: tuple[str, ...]) -> list[Scenario]:
        """Variants whose code is the same come too: one of them may have run before."""
        different, same = ([p for p in pairs if p[1].defines == defines] for pairs in (found.different, found.same))
        # Of variants with one code, the first is run: it should be one whose Dst can hold its data.
        different.sort(key=lambda pair: _needs_32_bits(pair[1].variant) and "false" in _widths(pair[1].variant))
        pairs = _spread(different, _MOST_VARIANTS) + _spread(same, _FEW_VARIANTS)
        # Each round shifts by one, lest a variant meet only every other sample.
        turns = (pair for turn in range(_SAMPLES) for pair in islice(cycle(pairs), turn, turn + len(pairs)))
        numbers = [0] * len(pairs) + list(range(1, _SAMPLES))
        plan = list(zip(numbers, turns, strict=False))
        # A change may be for one format alone. The odd samples go through them all.
        plan += [(number, pair) for number in range(1, 2 * _FORMATS, 2) for pair in pairs[:_FEW_VARIANTS]]
        scenarios = (self._scenario(signatures, pair, number) for number, pair in plan)
        return list(dict.fromkeys(filter(None, scenarios)))

    def _scenario(self, signatures: Signatures, pair: tuple[Instance, Instance], number: int) -> Scenario | None:
        variant = pair[1].variant
        function, thread = variant.function, thread_of(variant.function)
        switches = [*_widths(variant), *([] if signatures.take_the_same else _widths(pair[0].variant))]
        if len(set(switches)) > 1:
            return None
        needs_32_bits = _needs_32_bits(variant)
        is_wide = switches[0] == "true" if switches else needs_32_bits or number % 4 == 3
        sample = Sample(number, self._library, is_wide=is_wide, only_wide=needs_32_bits)
        own = _call(
            Match((pair[0].variant, variant), (pair[0].wrapper, pair[1].wrapper), None, True), signatures, sample
        )
        # A routine that changes the formats must find others in place.
        first = Sample(number + 1, self._library, is_wide=is_wide) if "reconfig" in function.name else sample
        threads = [] if function.name.endswith("hw_configure_") else [UNPACK, MATH] if thread == MATH else [thread]
        configuring = [self._named(f"_llk_{THREADS[each]}_hw_configure_") for each in threads]
        if thread == MATH and number % 3 == 2:  # Every other round of a kernel works in the upper half of Dst.
            configuring.append(self._named("dest_section_flip"))
        init, routine = self._init_of(function), self._routine_of(function)
        before = [self._companion(other, variant, first, is_wide=is_wide) for other in configuring if other]
        before += [self._companion(init, variant, sample, is_wide=is_wide)] if init else []
        after = [self._companion(routine, variant, sample, is_wide=is_wide)] if routine else []
        # A second call shows what the first has left in the counters.
        after += after or ([own] if init and not _INIT.search(function.name) else [])
        calls = tuple(filter(None, (*before, own, *after)))
        if len(calls) < len(before) + 1 + len(after):
            return None
        is_init = bool(_INIT.search(function.name))
        return Scenario(calls, len(before) + is_init, sample.has_ordinary_data, is_init)

    def _named(self, name: str) -> Function | None:
        sources = self._library.mentioning(name)
        return next((f for source in sources for f in self._library.functions(source.path) if f.name == name), None)

    def _init_of(self, function: Function) -> Function | None:
        """That of the header whose name shares the most with the routine's."""
        name = function.name
        inits = [f for f in self._library.functions(function.path) if "_init_" in f.name]
        if "_init_" in name or "config" in name:
            return None
        fitting = [init for init in inits if _INIT.sub("", name).startswith(_INIT.sub("", init.name))]
        return max(fitting, key=lambda init: (len(init.name), len(init.parameters)), default=None)

    def _routine_of(self, init: Function) -> Function | None:
        name = init.name.replace("_init_", "_")
        return next((f for f in self._library.functions(init.path) if f.name == name != init.name), None)

    def _companion(self, function: Function, variant: Variant, sample: Sample, *, is_wide: bool) -> Call | None:
        """The plainest instantiation that agrees with the variant."""
        for signatures, match in self._matches(function):
            values = (pair for own in match.variants for pair in zip(own.function.template, own.values, strict=True))
            if all(_wanted(p, variant, is_wide=is_wide) in ("", value.rpartition("::")[2]) for p, value in values):
                return _call(match, signatures, sample)
        return None

    def _find_matches(self, function: Function) -> list[tuple[Signatures, Match]]:
        target = self._versions.target(function.unit)
        if not (target and target.old and target.new):
            return []
        signatures = Signatures(target.old, target.new, self._versions.libraries)
        matches = signatures.matches() if can_be_called_alike(signatures) else ()
        return [(signatures, match) for match in matches if match.is_natural]


def _spread(pairs: list[tuple[Instance, Instance]], most: int) -> list[tuple[Instance, Instance]]:
    """Some of those with distinct code, from the plainest to the last."""
    distinct = list({(old.digest, new.digest): (old, new) for old, new in reversed(pairs)}.values())
    distinct.sort(key=pairs.index)
    return distinct[:: -(-len(distinct) // most) or 1]


def _needs_32_bits(variant: Variant) -> bool:
    return any(_FOR_32_BITS.search(name) and value == "true" for name, value in variant.named.items())


def _widths(variant: Variant) -> list[str]:
    return [variant.named[parameter.name] for parameter in variant.function.template if is_width_switch(parameter)]


def _wanted(parameter: Parameter, variant: Variant, *, is_wide: bool) -> str:
    usual = str(is_wide).lower() if is_width_switch(parameter) and not _FOR_32_BITS.search(parameter.name) else ""
    return next((value.rpartition("::")[2] for value in _shared(parameter, variant)), usual)


def _shared(parameter: Parameter, variant: Variant) -> Iterator[str]:
    for other, value in zip(variant.function.template, variant.values, strict=True):
        is_one_enumeration = "::" in value and other.type.rpartition("::")[2] == parameter.type.rpartition("::")[2]
        if other.name.lower() == parameter.name.lower() or is_one_enumeration:
            yield value


def can_be_called_alike(signatures: Signatures) -> bool:
    """Whether what a call of one version does not say about the other follows from the formats and the tile's shape."""
    return all(
        parameter.default or is_width_switch(parameter) or is_given(parameter) or not _is_read(parameter, function)
        for function, parameter in signatures.lone_parameters
    )


def _is_read(parameter: Parameter, function: Function) -> bool:
    pieces = (piece for piece in function.unit.pieces if not piece.is_assertion)
    return any(t.text == parameter.name and t.start > function.body[0].start for p in pieces for t in p.tokens)


def _call(match: Match, signatures: Signatures, sample: Sample) -> Call | None:
    old, new = match.variants
    if (given := sample.arguments(new)) is None:
        return None
    # A version that is not told the shape is for whole tiles.
    is_untold = any(is_shape(parameter) for _, parameter in signatures.lone_parameters)
    if is_untold and not (signatures.take_the_same or sample.has_whole_tiles):
        return None
    own = (sample.arguments(old) or {}) | signatures.under_old_names(given)
    if not own.keys() >= set(match.wrappers[0].names):
        return None
    before, after = (
        {name: both[name] for name in w.names} for both, w in zip((own, given), match.wrappers, strict=True)
    )
    text = _text(new, after) + ("" if signatures.take_the_same else f", which was {_text(old, before)}")
    headers = old.function.path, new.function.path
    return Call(thread_of(new.function), match.wrappers, headers, (tuple(before.values()), tuple(after.values())), text)


def _text(variant: Variant, arguments: dict[str, str]) -> str:
    template = f"<{', '.join(variant.values)}>" if variant.values else ""
    return f"{variant.function.name}{template}({', '.join(f'{name} = {value}' for name, value in arguments.items())})"
