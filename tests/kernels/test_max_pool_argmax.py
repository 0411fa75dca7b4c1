"""Our kernels against numpy's argmax, with no spec, fuzzer or prover in between."""

import tomllib

import numpy as np
import pytest

from verifier.base.paths import KERNELS
from verifier.chip.loading import load_chip
from verifier.frontend import Build, build_program
from verifier.machine.machine import Machine
from verifier.terms import Evaluator, var

FOLDER = KERNELS / "max_pool"
MANIFEST = tomllib.loads((FOLDER / "verify.toml").read_text("utf-8"))
CASES = 40
LAYOUTS = {
    "row_major": (32, lambda row, channel: (2 * row + channel // 16, channel % 16)),
    "tile": (32, lambda row, channel: (channel // 16 * 16 + row, channel % 16)),
    "lanes": (64, lambda row, channel: (4 * row + channel // 16, channel % 16)),
}


class Kernel:
    def __init__(self, name, chip, bits):
        entry = MANIFEST["kernel"][name]
        own = entry.get("on", {}).get(chip, {})
        self.spec, entry = entry["spec"] | own.get("spec", {}), entry | own
        self.chunks, self.bits = 3 if "running_values" in self.spec else 1, bits
        self.channels, self._place = LAYOUTS[self.spec["layout"]]
        self.machine = Machine(load_chip(chip), bits)
        build = Build(
            origin=name,
            folder=str(FOLDER),
            source=entry["source"],
            call=entry["call"],
            dst_bits=bits,
            chunks=self.chunks,
        )
        self._program = build_program(build, self.machine.chip)

    def _cells(self, tile, rows):
        places = [self._place(row, channel) for row in range(rows) for channel in range(self.channels)]
        return [(64 * self.spec[tile] + row, column) for row, column in places]

    def __call__(self, values, indices):
        """Arrays of (row, channel, case) to the two results as (channel, case). All other state is zero."""
        inputs = []
        for chunk in range(self.chunks):
            for tile in ("values", "indices"):
                for cell in self._cells(tile, self.spec["rows"]):
                    inputs.append(var(f"chunk {chunk} {cell}", self.bits))
                    self.machine.dst.write(*cell, inputs[-1])
            self.machine.run(self._program.calls[self._program.schedule[chunk]])
        outputs = [self.machine.dst.read(*cell) for tile in ("values", "indices") for cell in self._cells(tile, 1)]
        data = np.stack([array.reshape(self.chunks, -1, CASES) for array in (values, indices)], axis=1)
        return np.reshape(Evaluator(inputs, outputs)(list(data.reshape(-1, CASES))), (2, self.channels, CASES))


def tie_heavy(random, rows, channels, bits):
    """Each window draws from three values: zeros, subnormals, neighbouring numbers, infinities or NaNs."""
    unit, sign = 1 << bits - 9, 1 << bits - 1
    sizes = np.array([0, 1, unit - 1, unit, 127 * unit, 127 * unit + 1, 255 * unit, sign - 1], f"u{bits // 8}")
    palettes = random.choice([*sizes, *(sizes | sign)], (3, channels, CASES))
    # The last value is rare, so that the winner lies anywhere in the window.
    choices = random.choice(3, (rows, channels, CASES), p=[0.7 - 1 / rows, 0.3, 1 / rows])
    return np.take_along_axis(palettes, choices, axis=0)


def flushed(values, bits):
    sign = values & (1 << bits - 1)
    return np.where(values ^ sign < 1 << bits - 9, sign, values)


def first_max(values, bits):
    size = (values % (1 << bits - 1)).astype(np.int64)
    return np.where(values >> bits - 1, -1 - size, size).argmax(axis=0)[None]


@pytest.mark.parametrize(
    ("name", "chip", "bits"),
    [
        ("max_pool_9", "wormhole", 16),
        ("max_pool_9", "grayskull", 16),
        ("max_pool_9_fast", "blackhole", 32),
        ("max_pool_9_fast", "grayskull", 16),
        ("max_pool_9_tile", "wormhole", 32),
        ("max_pool_32", "blackhole", 32),
        ("max_pool_32_fast", "wormhole", 16),
        ("max_pool_chunked_fast", "blackhole", 16),
        ("swap_order_plain", "wormhole", 16),
    ],
)
def test_returns_the_first_maximum_and_its_index(name, chip, bits):
    kernel, random = Kernel(name, chip, bits), np.random.default_rng(1)
    values = tie_heavy(random, kernel.chunks * kernel.spec["rows"], kernel.channels, bits)
    indices = random.integers(1 << bits, size=values.shape, dtype=values.dtype)
    winner = first_max(flushed(values, bits), bits)
    expected = [np.take_along_axis(array, winner, axis=0)[0] for array in (flushed(values, bits), indices)]
    np.testing.assert_array_equal(kernel(values, indices), expected)
    assert kernel.machine.hazards == []
    assert kernel.machine.changed() == []


def test_the_reversed_swap_keeps_the_value_but_takes_a_later_row():
    values = np.full((4, 32, CASES), 0x3F80, np.uint16)
    rows = np.indices(values.shape, np.uint16)[0]
    value, index = Kernel("swap_order_reversed", "wormhole", 16)(values, rows)
    assert (value == 0x3F80).all()
    assert (index == 2).all()


@pytest.mark.parametrize("chip", ["wormhole", "grayskull"])
def test_the_optimised_kernel_is_cheaper_in_every_way(chip):
    kernels = [Kernel(name, chip, 16) for name in ("max_pool_9", "max_pool_9_fast")]
    for kernel in kernels:
        zeros = np.zeros((9, kernel.channels, CASES), np.uint16)
        kernel(zeros, zeros)
    saved = kernels[0].machine.cost - kernels[1].machine.cost
    assert min(saved.loads, saved.stores, saved.cycles) > 0
