"""The values to try for a parameter."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import count, cycle
from typing import NamedTuple

from verifier.apps.cpp.calls import Argument, Call, calls_of
from verifier.apps.cpp.functions import TYPENAME, Function, Parameter
from verifier.apps.cpp.tokens import Token, spelled, static_assertions
from verifier.apps.scaffold.library import Library
from verifier.frontend.survey.compiling import ANY_KERNEL, ANY_NUMBER

BLANK = "FILL_IN_"
WIDE = "DST_32BIT"
_INTEGER = re.compile(r"(std::)?(u?int(\d+_t)?|size_t|unsigned( int)?)")
_NUMBER = re.compile(r"-?(0x[\da-f]+|\d+)u?", re.I)
_WIDTH_SWITCH = re.compile(r"fp32_(dest|dst)|(dest|dst)_acc|32_?bit|wide", re.I)
_ITERATIONS = re.compile(r"(num_)?iter(ation)?s", re.I)
_LAUNCHER = re.compile(r"_?llk_math_\w*sfpu_params_?")
_PLAINEST = ("DEFAULT", "Float16_b")
_FEW_ENUMERATORS = 8
_FILLERS = ("1", "7", "2", "8", "32")  # Some of which a `static_assert` may allow.
_MORE_ITERATIONS = ("3", "32", "1")
_SCATTERED_TILES = ("3", "0", "2", "1")  # In no order, and within half of a 32-bit Dst.
LAST_TILES = tuple(f"({WIDE} ? {tile} : {tile + 8})" for tile in (6, 4, 5, 7))  # These need all of Dst.
_TILE = re.compile(r"(dst|dest|src|tile)_?(index|idx|in|out|\d)|tile_idx|^(in|out|dst|dest)\d?$|_tile$|^idst", re.I)
_RESULT = re.compile(r"dst|dest|res", re.I)
_COUNTS = {
    r"(num_)?iter(ation)?s$": "8",
    r"^chunk|addr|offset|base$|^start|_start|^m_iter|_id$|^idir|^skip|^first": "0",
    r"_dim$|^num_|height|^groups": "1",
    r"shift|decimals|exponent$|phase|step|^logk": "3",
    r"^k$": "32",
}
_ANY_SMALL_NUMBER = re.compile(r"_dim$|^num_(?!iter)|^chunk$|^idir|^skip|^first|^m_iter|shift|phase|step")
# Numbers with no meaning of their own, which differ so that swapping two shows, and have few zero bits.
_FLOATS = ("-0.7721f", "2.5624f", "0.3356f")
_FLOAT_BITS = ("0xBF45A5C3", "0x4023FFFF", "0x3EABDA3C")
_SMALL = ("3", "5", "7")
# For an address in L1, where the catalogue passes that of an array.
_ZEROS = "[] { static const uint8_t table[256] = {}; return uintptr_t(table); }()"
_TILE_VECTORS = 32
_BF16_DIGITS = len("0x0000")


class Choice(NamedTuple):
    values: list[str]
    # Those that select a behaviour come first. The rest are samples of a number, any of which will do.
    modes: int
    is_asserted: bool = False  # Whether a `static_assert` may refuse some of those.


def is_integer(parameter: Parameter) -> bool:
    return bool(_INTEGER.fullmatch(parameter.type))


def is_vector(kind: str) -> bool:
    return bool(re.fullmatch(r"(sfpi ?:: ?)?v[A-Z]\w*&?", kind))


def is_width_switch(parameter: Parameter) -> bool:
    return parameter.type == "bool" and bool(_WIDTH_SWITCH.search(parameter.name))


def template_choice(function: Function, position: int, library: Library, *, is_thorough: bool = False) -> Choice:
    parameter = function.template[position]
    default = [spelled(parameter.default)] if parameter.default else []
    if parameter.type == "bool":
        return Choice(["true", "false"] if default == ["true"] else ["false", "true"], 2)
    if _LAUNCHER.fullmatch(function.name) and parameter.type.startswith(TYPENAME):
        return Choice([ANY_NUMBER if "..." in parameter.type else ANY_KERNEL], 1)
    passed = [*_passed(function, parameter, library, position)]
    if parameter.type == TYPENAME:
        usual = ["sfpi::vFloat", "sfpi::vInt"] if "vec" in parameter.name.lower() else ["std::uint32_t", "float"]
        return _choice([*default, *passed, *usual], [])
    if not is_integer(parameter):
        follows = default if default and not _fits(parameter.default, parameter) else []  # Such as another parameter.
        members = _enumerators(function, parameter, [*default, *passed], library, is_thorough=is_thorough)
        return _choice([*follows, *members] or default, [])
    if _ITERATIONS.fullmatch(parameter.name):
        return _choice(["8"], [*_MORE_ITERATIONS] if is_thorough else ["32"])
    header = library.sources[function.path].lexed.code
    modes = _compared(function.body, parameter.name) or _compared(header, parameter.name)
    is_only_bounded = bool(modes) and f"{parameter.name} ==" not in " ".join(token.text for token in header)
    plainest = ["1"] if is_only_bounded else []  # A bound itself may be refused.
    samples = [*passed, *_FILLERS][: len(_FILLERS) - 2 * bool(default)]
    assertions = [words for words in static_assertions(header).values() if parameter.name in words]
    samples += [word for words in assertions for word in words if word.isdecimal() and word != "0"]
    choice = _choice([*(default or passed[:1] or plainest), *modes], samples)
    return choice._replace(is_asserted=bool(assertions))


def arguments(
    function: Function, types: dict[str, str], library: Library, thorough: Container[Parameter] = ()
) -> list[dict[str, str]]:
    """Sets of run-time arguments by name: the likeliest, then one for each other value that the code asks about.

    The `thorough` parameters get more values.
    """
    tiles, turns = count(), cycle(range(len(_FLOATS)))
    examples = [e.call.arguments for e in library.examples(function.name)]
    example = next((found for found in examples if len(found) == len(function.parameters)), None)
    likeliest, others = {}, []
    for position, parameter in enumerate(function.parameters):
        name = key_of(parameter, position)
        known = [spelled(example[position])] if example and _fits(example[position], parameter) else []
        known += [_ZEROS] * (example is not None and spelled(example[position]).startswith("uintptr_t"))
        values = [*known, *_run_time(function, parameter, types, library, tiles, turns)]
        values += _further(function, parameter, library) if parameter in thorough else []
        likeliest[name] = values[0]
        others += [(name, value) for value in dict.fromkeys(values[len(known) + 1 :]) if value != values[0]]
    further = [*_in_place(function, likeliest), *(likeliest | {name: value} for name, value in others)]
    indices = [p for p in function.parameters if _TILE.search(p.name) and likeliest[p.name].isdecimal()]
    if any(parameter in thorough for parameter in indices):
        for scattered in (_SCATTERED_TILES, LAST_TILES):
            further.append(likeliest | {p.name: tile for p, tile in zip(indices, scattered, strict=False)})
    return [likeliest, *(given for at, given in enumerate(further) if given not in (likeliest, *further[:at]))]


def sampled_parameters(function: Function, library: Library) -> list[str]:
    """The run-time numbers that it reads, but for tiles, iterations, and counts that the catalogue gives."""
    is_listed = any(len(e.call.arguments) == len(function.parameters) for e in library.examples(function.name))
    found = []
    for parameter in function.parameters:
        name, kind = parameter.name, parameter.type
        is_covered = kind == "bool" or is_vector(kind) or _TILE.search(name) or _ITERATIONS.fullmatch(name)
        is_count = is_listed and _ANY_SMALL_NUMBER.search(name)
        if name in function.words and not (is_covered or is_count or library.enumerators(kind, function.path)):
            found.append(name)
    return found


def _further(function: Function, parameter: Parameter, library: Library) -> list[str]:
    if _ITERATIONS.fullmatch(parameter.name):
        return [*_MORE_ITERATIONS]
    if is_integer(parameter):
        return ["1", "3"] if _ANY_SMALL_NUMBER.search(parameter.name) else []
    return _enumerators(function, parameter, [], library, is_thorough=True)


def _in_place(function: Function, given: dict[str, str]) -> Iterator[dict[str, str]]:
    """One tile further on, with the output over each input; and all alike or all apart, if the code asks."""
    tiles = [name for name in given if _TILE.search(name) and given[name].isdecimal()]
    outputs = [name for name in tiles if "out" in name]
    if not outputs and len(results := [name for name in tiles if _RESULT.search(name)]) < len(tiles):
        outputs = results
    inputs = [name for name in tiles if name not in outputs]
    apart = given | {name: str(number) for number, name in enumerate(tiles)}
    are_alike = len({given[name] for name in inputs}) < len(inputs)  # As defaults of 0 are.
    moved = given | {name: str(int((apart if are_alike else given)[name]) + 1) for name in inputs}
    text = " ".join(token.text for token in function.body)
    asks = any(f"{name} ==" in text or f"== {name}" in text for name in outputs)
    for name in inputs:
        yield moved | dict.fromkeys(outputs, moved[name])
    if asks:
        yield given | dict.fromkeys(tiles, given[tiles[0]])
    if asks or are_alike:
        yield apart


def key_of(parameter: Parameter, position: int) -> str:
    return parameter.name or f"unnamed{position}"


def _run_time(
    function: Function,
    parameter: Parameter,
    types: dict[str, str],
    library: Library,
    tiles: Iterator[int],
    turns: Iterator[int],
) -> list[str]:
    name, kind = parameter.name, types.get(parameter.type, parameter.type)
    default = [spelled(parameter.default)] if parameter.default else []
    if kind == "bool":
        return [*(default or ["false"]), "true", "false"]
    if is_vector(kind):
        return [f"{kind.rstrip('&')}(sfpi::dst_reg[{_TILE_VECTORS * next(tiles)}])"]
    if kind.startswith("std::array") and "const" in spelled(parameter.declaration):
        return ["{}"]
    if kind in ("float", "double"):
        return default or [_FLOATS[next(turns)]]
    if not _INTEGER.fullmatch(kind):
        found = _enumerators(function, parameter, default, library)
        return found or default or [BLANK + re.sub(r"\W", "_", name or kind)]
    compared = [value for value in _compared(function.body, name) if _NUMBER.fullmatch(value)]
    if default:
        return [*default, *compared]
    if _TILE.search(name) or not library.headers.vendor:
        usual = next((number for words, number in list(_COUNTS.items())[:3] if re.search(words, name, re.I)), None)
        return [usual or str(next(tiles)), *compared]
    if number := next((number for words, number in _COUNTS.items() if re.search(words, name, re.I)), None):
        return [number, *compared, *(["1", "2"] if _ANY_SMALL_NUMBER.search(name) else [])]
    return [_scalar(function, parameter, next(turns)), *compared]


def _scalar(function: Function, parameter: Parameter, turn: int) -> str:
    """The vendor passes floats as their bits: all 32, or the 16 that an instruction has room for."""
    if re.search(r"(?<![a-z])u?int\d*(?![a-z])|bitwise|shift", function.name):
        return _SMALL[turn]
    text = " ".join(token.text for token in function.body)
    is_half = "16" in parameter.type + parameter.name or re.search(
        rf"(Float16[ab]? \(|SFP(LOADI|MULI|ADDI) \(([^;]*,)?) {parameter.name} [,)]", text
    )
    return _FLOAT_BITS[turn][:_BF16_DIGITS] if is_half else _FLOAT_BITS[turn]


def _enumerators(
    function: Function, parameter: Parameter, given: list[str], library: Library, *, is_thorough: bool = False
) -> list[str]:
    """All of a small enumeration. Of a large one, at first those that the function, its header or its callers name."""
    members = library.enumerators(parameter.type, function.path)
    if not members:
        return _compared(function.body, parameter.name)
    named = [value.rpartition("::")[2] for value in given]
    own = _named(function.body, parameter, members)
    near = _named(library.sources[function.path].lexed.code, parameter, members)
    plainest = [member for member in members if member in _PLAINEST]
    rest = members if len(members) <= _FEW_ENUMERATORS else [*plainest, *([] if own else near)] or members[:2]
    likely = [
        *named[: len(parameter.default) > 0],
        *(member for member in plainest if member in own),
        *named,
        *own,
        *(member for member in near if member in rest),
        *rest,
        *(members if is_thorough else ()),
    ]
    return [f"{parameter.type}::{member}" for member in dict.fromkeys(likely) if member in members]


def _named(tokens: Sequence[Token], parameter: Parameter, members: list[str]) -> list[str]:
    words = [token.text for token in tokens]
    owner = parameter.type.rpartition("::")[2]
    qualified = [
        word for kind, joint, word in zip(words, words[1:], words[2:], strict=False) if (kind, joint) == (owner, "::")
    ]
    return [word for word in (*qualified, *_compared(tokens, parameter.name)) if word in members]


def _compared(tokens: Sequence[Token], name: str) -> list[str]:
    """The values on either side of each comparison of the name with a constant."""
    text = " ".join(token.text for token in tokens).replace(" :: ", "::")
    found = []
    for relation, value in re.findall(rf"(?<![\w.]){re.escape(name)} ([=!<>]=|[<>]) ([\w:]+) (?=[)&|?;,])", text):
        if value.isdecimal():
            found += [value, str(int(value) + 1)] + [str(int(value) - 1)] * (relation in ("<", ">=") and value != "0")
        elif value.rpartition("::")[2][:1].isupper() and relation in ("==", "!="):
            found.append(value)
    return list(dict.fromkeys(found)) if name else []


def _passed(function: Function, parameter: Parameter, library: Library, position: int) -> Iterator[str]:
    """Constants that the catalogue and the tree's own callers pass. A caller's parameter counts with its default."""

    def pick(call: Call) -> list[Argument]:
        return call.template[position : position + 1]

    for example in library.examples(function.name):
        yield from (spelled(argument) for argument in pick(example.call) if _fits(argument, parameter))
    for caller in library.callers(function.name):
        defaults = {other.name: other.default for other in caller.template if other.default}
        for argument in (argument for call in calls_of(function.name, caller.body) for argument in pick(call)):
            if _fits(value := defaults.get(argument[0].text, argument), parameter):
                yield spelled(value)


def _fits(argument: Argument, parameter: Parameter) -> bool:
    text = spelled(argument)
    if is_integer(parameter):
        return bool(_NUMBER.fullmatch(text))
    if parameter.type == "bool":
        return text in ("true", "false")
    if parameter.type == TYPENAME:
        return is_vector(text)
    return bool(re.fullmatch(rf"(\w+::)*{re.escape(parameter.type.rpartition('::')[2])}::\w+", text))


def _choice(modes: list[str], samples: list[str]) -> Choice:
    return Choice(list(dict.fromkeys([*modes, *samples])), len(set(modes)))
