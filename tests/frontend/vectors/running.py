"""Runs a built kernel on a chip's model, for many inputs at once."""

from functools import cache

import numpy as np

from verifier.chip.loading import load_chip
from verifier.machine.columns import run_folded
from verifier.machine.machine import Machine
from verifier.terms import Evaluator, Origin, variables
from verifier.terms.inlining import inline
from verifier.terms.operators import dtype

chip_named = cache(load_chip)
TILE_ROWS = 64


class Run:
    """`init` and one call. `inputs` are the first cells of the first tiles."""

    def __init__(self, program, chip="wormhole", dst_bits=32):
        self.machine = machine = Machine(chip_named(chip), dst_bits)
        self.before = machine.dst.fork()
        self.inputs = [machine.dst.read(tile * TILE_ROWS, 0) for tile in range(4)]
        machine.begin_kernel()
        run_folded(machine, program.init)
        machine.begin_call()
        run_folded(machine, program.call(0))

    def cell(self, row=0, column=0):
        return inline([self.machine.dst.read(row, column)])[0]

    def rests_on_leftovers(self, row=0, column=0):
        return any(Origin.UNSPECIFIED in variable.origin for variable in variables([self.cell(row, column)]))

    def __call__(self, *batches, row=0):
        """The cell for each of those inputs. It may depend on nothing else."""
        result, inputs = self.cell(row), self.inputs[: len(batches)]
        assert set(variables([result])) <= set(inputs)
        arrays = [np.asarray(batch, dtype(variable.width)) for batch, variable in zip(batches, inputs, strict=True)]
        (values,) = Evaluator(inputs, [result])(arrays)
        return np.broadcast_to(values, arrays[0].shape).astype(np.uint32)
