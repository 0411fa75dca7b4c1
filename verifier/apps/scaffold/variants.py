"""The instantiations of a function, and the C++ that calls them."""

import random
import re
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import prod

from verifier.apps.cpp.functions import Function, Parameter
from verifier.apps.cpp.tokens import spelled
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import (
    BLANK,
    WIDE,
    Choice,
    is_integer,
    is_vector,
    is_width_switch,
    key_of,
    template_choice,
)
from verifier.frontend.survey.compiling import Wrapper

MOST_COMBINATIONS = 128
_IN_SCOPE = ((), ("ckernel",), ("ckernel", "sfpu"))
_FORMAT_WORDS = {"uint32": "uint32", "int32": "int32", "fp32": "fp32", "float32": "fp32", "uint16": "uint16"}


@dataclass(frozen=True)
class Variant:
    function: Function
    values: tuple[str, ...]  # Of its template's parameters.
    modes: tuple[str, ...]  # The same, with "" for each that selects no behaviour, as a sample of a number.

    @property
    def named(self) -> dict[str, str]:
        return {parameter.name: value for parameter, value in zip(self.function.template, self.values, strict=True)}

    @property
    def switches(self) -> tuple[str, ...]:
        """Its modes, but for numbers."""
        return tuple(mode for p, mode in zip(self.function.template, self.modes, strict=True) if not is_integer(p))

    @property
    def parameter_names(self) -> list[str]:
        return [key_of(parameter, at) for at, parameter in enumerate(self.function.parameters)]

    @property
    def is_sensible(self) -> bool:
        """A 32-bit format needs a Dst of that width."""
        is_narrow = any(self.named[p.name] == "false" for p in self.function.template if is_width_switch(p))
        return not (is_narrow and any(re.search(r"::(Float|U?Int|U?INT|FP)32", value) for value in self.values))

    @property
    def formats(self) -> list[str]:
        """Those that give Dst the widths which the function is for."""
        enumerators = [value.rpartition("::")[2] for value in self.values if "::" in value]
        words = re.findall(r"[a-z]+\d*", " ".join([self.function.name, *enumerators]).lower())
        named = [_FORMAT_WORDS[word] for word in words if word in _FORMAT_WORDS]
        wide, narrow = [format for format in named if "32" in format], [f for f in named if "16" in f]
        narrow += ["uint16"] * ("lo16" in words)
        switches = [self.named[p.name] for p in self.function.template if is_width_switch(p)]
        if switches:
            return (wide or ["fp32"])[:1] if switches[0] == "true" else (narrow or ["bf16"])[:1]
        if wide or (not narrow and {"vInt", "vUInt"} & self.function.words and "int" in words):
            return (wide or ["int32"])[:1]
        return narrow[:1] or (["bf16"] if "float16" in words else ["bf16", "fp32"])

    def call(self, arguments: Mapping[str, str]) -> str:
        """As a manifest has it. Run-time arguments that are not given take their defaults."""
        function = self.function
        values = [WIDE if is_width_switch(p) else v for p, v in zip(function.template, self.values, strict=True)]
        given = [
            arguments.get(key_of(p, at), spelled(p.default, self.named)) for at, p in enumerate(function.parameters)
        ]
        name = function.name if function.scope in _IN_SCOPE else "::".join(("", *function.scope, function.name))
        store = "sfpi::dst_reg[0] = " if is_vector(function.returns) else ""
        return f"{store}{name}{_angled(values)}({', '.join(_without_defaults(given, function.parameters))});"

    def wrapper(self, unknown: Sequence[str], types: Mapping[str, str] | None = None) -> Wrapper:
        """The named run-time parameters are the wrapper's own, in that order. The others take their defaults.

        `types` are those in which the caller holds some of them.
        """
        function = self.function
        parameters = {key_of(parameter, at): parameter for at, parameter in enumerate(function.parameters)}
        declared = (
            f"{types[key]} {key}" if types and key in types else _declaration(parameters[key], key, self.named)
            for key in unknown
        )
        given = [key if key in unknown else spelled(p.default, self.named) for key, p in parameters.items()]
        body = f"return {function.name}{_angled(self.values)}({', '.join(given)});"
        return Wrapper(function.scope, ", ".join(declared), body, tuple(unknown))


def choices(function: Function, library: Library, thorough: Container[Parameter] = ()) -> list[Choice]:
    found = (
        template_choice(function, at, library, is_thorough=p in thorough) for at, p in enumerate(function.template)
    )
    return [
        choice if choice.values else Choice([BLANK + re.sub(r"\W", "_", parameter.name or parameter.type)], 1)
        for parameter, choice in zip(function.template, found, strict=True)
    ]


def variants(function: Function, options: Sequence[Choice]) -> list[Variant]:
    found = [variant_of(function, options, picks) for picks in combinations(options)]
    return [variant for variant in found if variant.is_sensible] or found


def variant_of(function: Function, options: Sequence[Choice], picks: Sequence[int]) -> Variant:
    values: dict[str, str] = {}
    for position, (parameter, choice, pick) in enumerate(zip(function.template, options, picks, strict=True)):
        is_default = choice.values[pick] == spelled(parameter.default)  # Which may name earlier parameters.
        values[key_of(parameter, position)] = spelled(parameter.default, values) if is_default else choice.values[pick]
    modes = (
        value if c.modes > max(pick, 1) else "" for value, c, pick in zip(values.values(), options, picks, strict=True)
    )
    return Variant(function, tuple(values.values()), tuple(modes))


def are_all_combined(options: Sequence[Choice]) -> bool:
    return prod(choice.modes or 1 for choice in options) <= MOST_COMBINATIONS


def combinations(options: Sequence[Choice]) -> list[tuple[int, ...]]:
    """Each combination of modes, the plainest first; then each again with the next sample of every number.

    Last come the samples of each number by itself, since assertions may tie the numbers to each other.
    """
    modes = sorted(_of_modes([choice.modes or 1 for choice in options]), key=lambda picks: sum(map(bool, picks)))
    samples = [range(choice.modes or 1, len(choice.values)) for choice in options]
    found = list(modes)
    for turn in range(max(map(len, samples), default=0)):
        found += [
            tuple(own[turn] if turn < len(own) else pick for pick, own in zip(picks, samples, strict=True))
            for picks in modes
        ]
    for at, own in enumerate(samples):
        alone = own if options[at].is_asserted else own[:1]
        found += [(*picks[:at], sample, *picks[at + 1 :]) for sample in alone for picks in modes]
    return list(dict.fromkeys(found))


def _of_modes(sizes: list[int]) -> list[tuple[int, ...]]:
    """If they are too many: the first, each single step from it, and a fixed sample of the rest."""
    if prod(sizes) <= MOST_COMBINATIONS:
        return list(product(*map(range, sizes)))
    first, chance = (0,) * len(sizes), random.Random(0)
    steps = [(*first[:at], pick, *first[at + 1 :]) for at, size in enumerate(sizes) for pick in range(1, size)]
    drawn = [tuple(map(chance.randrange, sizes)) for _ in range(2 * MOST_COMBINATIONS)]
    return list(dict.fromkeys([first, *steps, *drawn]))[: max(MOST_COMBINATIONS, 1 + len(steps))]


def _declaration(parameter: Parameter, key: str, types: Mapping[str, str]) -> str:
    """A pack gets one member."""
    tokens = [token for token in parameter.declaration if token.text != "..."]
    return spelled(tokens, types) + f" {key}" * (not parameter.name)


def _without_defaults(values: Sequence[str], parameters: Sequence[Parameter]) -> list[str]:
    kept = list(values)
    while kept and kept[-1] == spelled(parameters[len(kept) - 1].default):
        kept.pop()
    return kept


def _angled(values: Sequence[str]) -> str:
    return f"<{', '.join(values)}>" if values else ""
