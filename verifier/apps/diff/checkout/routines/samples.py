"""Run-time arguments that a kernel may really pass to a routine, chosen by the parameters' names."""

import random
import re
from typing import NamedTuple, TypeVar

from verifier.apps.cpp.functions import Function, Parameter
from verifier.apps.cpp.tokens import spelled
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import is_integer
from verifier.apps.scaffold.variants import Variant

Option = TypeVar("Option")
_FORMAT = "DataFormat"
_PLAIN = "Float16_b"
# Formats in L1, each with one other than itself that the registers may hold it in.
_CONVERSIONS = [
    *(("Float32", register) for register in ("Tf32", _PLAIN)),
    *((memory, _PLAIN) for memory in ("Bfp8_b", "Bfp4_b")),
    *((memory, "Float16") for memory in ("Bfp8", "Lf8", "Fp8_e4m3")),
    *((memory, "Float32") for memory in ("Bfp8", "Bfp8_b", _PLAIN)),
]
# In these, the bits of an ordinary bf16 number are something that an unpacker can deliver.
_WITH_ORDINARY_DATA = {_PLAIN, "Float32", "Tf32", "Bfp8_b", "Bfp4_b", "UInt16", "UInt32", "Int32"}
_WIDE = {"Float32", "Tf32", "UInt32", "Int32"}
_SHAPES = [
    (16, 2, 2),
    (16, 1, 2),
    (16, 1, 1),
    (16, 2, 1),
    (8, 1, 2),
    (1, 1, 2),
]  # A face's rows; faces down and across.
_FACE = 16
_TILE_WORDS = 128
_ADDRESSES = (0x2000, 0x4000)  # In units of 16 bytes.
_SECOND_OPERAND = re.compile(r"unpB|srcb|_b$|^in1", re.I)
_IN_MEMORY = re.compile(r"(unp\w+_src|^pack_dst)_format")
_COUNT = re.compile(r"_dim$|^num_|_count$|_cols$")
_INDEX = re.compile(r"index|idx|idst|offset")
_SWITCH = re.compile(r"transpose|enable|acc_to_dest|^use_")


def is_shape(parameter: Parameter) -> bool:
    return "TensorShape" in parameter.type or parameter.name.endswith(tuple(_by_ending(*_SHAPES[0])))


def is_given(parameter: Parameter) -> bool:
    """Whether a sample's formats and shape decide it."""
    return is_shape(parameter) or _is_format(parameter) or "tile_size" in parameter.name


def _is_format(parameter: Parameter) -> bool:
    return (is_integer(parameter) and parameter.name.endswith("format")) or parameter.type.endswith(_FORMAT)


def _by_ending(rows: int, down: int, across: int) -> dict[str, int]:
    return {
        "face_r_dim": rows,
        "num_faces": down * across,
        "tile_r_dim": rows * down,
        "tile_c_dim": _FACE * across,
        "partial_face": int(rows < _FACE),
        "narrow_tile": int(across < down),
    }


class Operand(NamedTuple):
    memory: str
    register: str


class Sample:
    """Formats, the shape of a tile, and a value for each other name. Number 0 is the plainest."""

    def __init__(self, number: int, library: Library, *, is_wide: bool, only_wide: bool = False) -> None:
        self._number, self._library = number, library
        known = library.enumerators(_FORMAT, library.paths[0])
        pairs = [*((name, name) for name in known if not re.search("Invalid|Raw|test|Tf32", name)), *_CONVERSIONS]
        operands = [Operand(*pair) for pair in pairs if set(pair) <= set(known) and (is_wide or pair[1] not in _WIDE)]
        operands = [each for each in operands if not only_wide or _WIDE.issuperset(each)]
        plain = Operand("Float32", "Float32") if only_wide else Operand(_PLAIN, _PLAIN)
        # Each format gets its turn, and every other sample has the plain one.
        first = operands[number // 2 % len(operands)] if number % 2 and operands else plain
        self._operands = first, self._pick("second format", [first, first, first, plain])
        self._shape = self._pick("shape", [_SHAPES[0]] * len(_SHAPES) + _SHAPES)

    @property
    def has_ordinary_data(self) -> bool:
        return all(_WITH_ORDINARY_DATA.issuperset(operand) for operand in self._operands)

    @property
    def has_whole_tiles(self) -> bool:
        return self._shape == _SHAPES[0]

    def arguments(self, variant: Variant) -> dict[str, str] | None:
        """As C++, by name. None if some parameter has a type for which there is no sample."""
        found = {}
        for name, parameter in zip(variant.parameter_names, variant.function.parameters, strict=True):
            found[name] = self._argument(parameter, variant)
        return found if all(found.values()) else None

    def _argument(self, parameter: Parameter, variant: Variant) -> str:
        name, default = parameter.name, spelled(parameter.default, variant.named)
        if "TensorShape" in parameter.type:
            rows, down, across = self._shape
            return f"ckernel::TensorShape{{{rows}, {_FACE}, {down}, {across}}}"
        is_number = is_integer(parameter) or parameter.type == "bool"
        if _is_format(parameter):
            operand = self._operands[bool(_SECOND_OPERAND.search(name))]
            return f"{_FORMAT}::{operand.memory if _IN_MEMORY.search(name) else operand.register}"
        if not is_number:
            members = self._library.enumerators(parameter.type, variant.function.path)
            return f"{parameter.type}::{self._pick(name, members)}" if members else default
        if demanded := _demanded(name, variant.function):
            return demanded
        if (number := self._fixed(name)) is not None:
            return str(number)
        if parameter.type == "bool" or _SWITCH.search(name):
            return self._pick(name, [default or "0", "0", "1"])
        if _COUNT.search(name):
            return self._pick(name, [default if default not in ("", "0") else "1", "2", "4"])
        return default or self._pick(name, ["1", "0", "2"] if _INDEX.search(name) else ["1", "2"])

    def _fixed(self, name: str) -> int | None:
        """Those that must agree with each other."""
        if "address" in name:
            return _ADDRESSES[bool(_SECOND_OPERAND.search(name))]
        if "tile_size" in name:
            return _TILE_WORDS
        return next((number for ending, number in _by_ending(*self._shape).items() if name.endswith(ending)), None)

    def _pick(self, name: str, options: list[Option]) -> Option:
        return random.Random(f"{self._number} {name}").choice(options) if self._number else options[0]


def _demanded(name: str, function: Function) -> str:
    """The one value that an assertion allows, as for a parameter that is unused."""
    text = " ".join(token.text for token in function.body)
    found = re.search(rf"LLK_ASSERT \( (?:! {name}|{name} == (\w+)) ,", text)
    return (found[1] or "0") if found else ""
