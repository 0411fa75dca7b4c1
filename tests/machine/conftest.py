from functools import cache

import pytest

from verifier.chip.loading import load_chip
from verifier.machine.machine import Machine
from verifier.terms import const

chip_named = cache(load_chip)


@pytest.fixture(scope="session")
def run(assemble):
    def run(text, chip="wormhole", bits=32, **registers):
        """Runs the text from the entry state. L0=5 puts 5 in every lane, and L0=[...] gives each lane its own value."""
        machine = Machine(chip_named(chip) if isinstance(chip, str) else chip, bits)
        for name, values in registers.items():
            lanes = [values] * 32 if isinstance(values, int) else values
            machine.set_data(name, [const(value, 32) for value in lanes])
        machine.run(assemble(machine.chip, text))
        return machine

    return run
