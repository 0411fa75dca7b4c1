"""The instruction macros: written from a chip's encodings, and made to report operands that do not fit."""

import re
from functools import lru_cache

from verifier.chip.description import Chip

_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)\(([^)]*)\)(.*)", re.MULTILINE)
_SHIFT = re.compile(r"\((\w+)\) *<< *(\d+)")
_OPCODE_BIT = 24


def instruction_macros(chip: Chip) -> str:
    """A ckernel_ops.h for builds without a tree."""
    lines = []
    for name, encoding in chip.instructions.items():
        shifts = [low for _, low in encoding.fields.values()]
        operands = f"({', '.join(f'a{i}' for i in range(len(shifts)))})" if shifts else ""
        placed = " + ".join(f"((a{i}) << {shift})" for i, shift in enumerate(shifts)) or "0"
        lines += [
            f"#define TT_OP_{name}{operands} TT_OP({encoding.opcode:#x}u, ({placed}))",
            f"#define TT_{name}{operands} TT_INSN(TT_OP_{name}{operands})",
            f"#define TTI_{name}{operands} TTI_INSN(TT_OP_{name}{operands})",
        ]
    return "\n".join(lines) + "\n"


@lru_cache(maxsize=8)
def checked_macros(header: str) -> str:
    """Defines each issuing macro of a ckernel_ops.h again, with the same body and a check on each operand.

    An operand may fill the bits up to the next one, as the header itself places them.
    """
    macros = {
        name: (re.findall(r"\w+", operands), body)
        for name, operands, body in _DEFINITION.findall(header.replace("\\\n", " "))
    }
    lines = []
    for name, (operands, body) in macros.items():
        prefix, _, instruction = name.partition("_")
        if prefix not in ("TT", "TTI") or f"TT_OP_{instruction}" not in macros:
            continue
        shifts = {operand: int(shift) for operand, shift in _SHIFT.findall(macros[f"TT_OP_{instruction}"][1])}
        for position, operand in enumerate(operands):
            if operand in shifts:
                top = min((shift for shift in shifts.values() if shift > shifts[operand]), default=_OPCODE_BIT)
                check = f"::tensix_verify::operand(({operand}), {position}, {top - shifts[operand]})"
                body = "".join(check if token == operand else token for token in re.split(r"(\w+)", body))
        lines += [f"#undef {name}", f"#define {name}({', '.join(operands)}) {body}"]
    return "\n".join(lines) + "\n"
