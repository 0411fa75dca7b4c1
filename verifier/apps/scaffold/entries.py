"""The entries for the kernels of one header on one chip."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from verifier.apps.cpp.functions import Function
from verifier.apps.scaffold.kernels import kernels, preparation, switches
from verifier.apps.scaffold.lenient import lenient_build
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import BLANK, arguments, is_width_switch
from verifier.apps.scaffold.variants import Variant, choices, variants
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.frontend.survey.compiling import survey
from verifier.frontend.survey.objects import Code
from verifier.spec.real.names import proposed_function

# For one kernel.
MOST_TABLES = 8
_MOST_TRIED = 48


@dataclass
class Guess:
    name: str
    declaration: str
    formats: list[str]
    init: str
    call: str
    defines: list[str]
    computes: str | None  # The real function that its name suggests.
    includer: Path | None = None  # The header through which its own must be included.

    @property
    def blanks(self) -> list[str]:
        return sorted(set(re.findall(rf"{BLANK}\w+", self.init + self.call)))


def guesses(header: Path, library: Library, only: Sequence[Function] | None = None) -> Iterator[Guess]:
    wanted = kernels(header, library) if only is None else only
    tried = {kernel: variants(kernel, choices(kernel, library))[:_MOST_TRIED] for kernel in wanted}
    every = [variant for own in tried.values() for variant in own]
    source, usual = header, _compiled(every, header, library, ())
    for includer in library.includers(header) if usual is None else ():  # It may be a part of another header.
        if usual := _compiled(every, includer, library, ()):
            source = includer
            break
    pieces = list(library.sources[header].pieces)
    sets = [*((macro,) for macro in switches(pieces)), *(tuple(switches(k.unit.pieces[:1])) for k in tried)]
    switched = {macros: _compiled(every, source, library, macros) or {} for macros in dict.fromkeys(sets) if macros}
    for own in tried.values():
        found = list(_for_kernel([variant for variant in own if variant in (usual or {})], usual or {}, library, []))
        for macros, codes in switched.items():
            altered = [variant for variant in own if variant in codes and codes[variant] != (usual or {}).get(variant)]
            found += _for_kernel(altered, codes, library, list(macros))
        for guess in found or _for_kernel(own[:1], {}, library, []):  # `check` will say why that does not compile.
            yield replace(guess, includer=None if source == header else source)


def _compiled(
    tried: Sequence[Variant], header: Path, library: Library, macros: Sequence[str]
) -> dict[Variant, str] | None:
    """The digests of those that compile, if the header does."""
    wrappers = [variant.wrapper(variant.parameter_names) for variant in tried]
    with suppress(InputError):
        codes = (
            survey(lenient_build(header, library, dict.fromkeys(macros, "1")), library.chip, wrappers) if tried else []
        )
        return {variant: code.digest for variant, code in zip(tried, codes, strict=True) if isinstance(code, Code)}
    return None


def _for_kernel(
    valid: list[Variant], codes: dict[Variant, str], library: Library, defines: list[str]
) -> Iterator[Guess]:
    """Each value of each switch that leads to other code. Variants that differ only in Dst's width share a table."""
    seen_modes: set[tuple[int, str]] = set()
    seen_code: set[frozenset[str]] = set()
    for alike in grouped(valid, lambda variant: variant.call({})).values():
        first, code = alike[0], frozenset(codes.get(variant, "") for variant in alike)
        kernel = first.function
        modes = {(at, mode) for at, mode in enumerate(first.modes) if mode and not is_width_switch(kernel.template[at])}
        if seen_code and (code in seen_code or modes <= seen_modes or len(seen_code) == MOST_TABLES):
            continue
        seen_code.add(code)
        seen_modes |= modes
        given = arguments(kernel, first.named, library)[0]
        yield Guess(
            name="_".join([kernel.name, *_differences(kernel, valid[0], first), *defines]),
            declaration=kernel.declaration,
            formats=list(dict.fromkeys(format for variant in alike for format in variant.formats)),
            init=preparation(first, given, library),
            call=first.call(given),
            defines=defines,
            computes=_real_function(first),
        )


def _real_function(variant: Variant) -> str | None:
    kernel, is_float = variant.function, all("int" not in format for format in variant.formats)
    header = kernel.path.name if kernel.name.strip("_").startswith("calculate") else ""
    return proposed_function(kernel.name, header) if is_float else None


def _differences(kernel: Function, first: Variant, other: Variant) -> Iterator[str]:
    for parameter, usual, value in zip(kernel.template, first.values, other.values, strict=True):
        if value != usual and not is_width_switch(parameter):
            words = {"true": parameter.name, "false": f"not_{parameter.name}"}
            is_named = value.rpartition("::")[2].isidentifier()
            yield words.get(value) or (value.rpartition("::")[2] if is_named else f"{parameter.name}_{value}")
