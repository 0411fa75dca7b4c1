from functools import cache

import pytest

from verifier.machine.chip import load_chip
from verifier.machine.machine import Machine
from verifier.program import Location, Word
from verifier.terms import const

chip_named = cache(load_chip)


def _assemble(chip, text):
    """Words from text such as "LOAD vd=1 mode=3; NOP". SFP may be left off, and each word is on a line of its own."""
    chip = chip_named(chip) if isinstance(chip, str) else chip
    words = []
    for number, (name, *operands) in enumerate([line.split() for line in text.split(";") if line.strip()], 1):
        encoding = chip.instructions.get(f"SFP{name}") or chip.instructions[name]
        given = {field: int(value, 0) for field, value in (operand.split("=") for operand in operands)}
        assert given.keys() <= encoding.fields.keys()
        defaults = {"modifier": -1}  # The modifier that launch sets to "no step".
        bits = encoding.encode(*[(defaults | given).get(field, 0) for field in encoding.fields])
        words.append(Word(bits, (Location("kernel.h", number),)))
    return words


def _run(text, chip="wormhole", bits=32, **registers):
    """Runs the text from the entry state. L0=5 puts 5 in every lane, and L0=[...] gives each lane its own value."""
    machine = Machine(chip_named(chip) if isinstance(chip, str) else chip, bits)
    for name, values in registers.items():
        lanes = [values] * 32 if isinstance(values, int) else values
        machine.set_data(name, [const(value, 32) for value in lanes])
    machine.run(_assemble(machine.chip, text))
    return machine


@pytest.fixture(scope="session")
def assemble():
    return _assemble


@pytest.fixture(scope="session")
def run():
    return _run
