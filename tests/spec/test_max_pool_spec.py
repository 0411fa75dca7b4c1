"""The max specs accept what numpy computes, and nothing else."""

import numpy as np
import pytest
from hypothesis import given, settings

from specs.max_pool import judge
from verifier.base.formats import format_named
from verifier.decide.fuzzer.strategies import tiles
from verifier.terms import Evaluator, var

ROWS = 5


def sort_keys(bits, format, order):
    """By way of floats, with NaNs and zeros placed by hand."""
    with np.errstate(invalid="ignore"):
        numbers = (bits.astype(np.uint32) << 32 - format.width).view(np.float32).astype(np.float64)
    sign, nan = np.where(bits >> format.width - 1, -1.0, 1.0), np.isnan(numbers)
    keys = np.clip(numbers, -1e50, 1e50)
    keys = np.where(np.abs(keys) < np.finfo(np.float32).tiny, 1e-60 * sign * (order == "hardware"), keys)
    payload = (bits & (1 << format.mantissa_bits) - 1).astype(np.float64)
    return np.where(nan, 1e60 * sign * payload if order == "hardware" else 1e60, keys)


@pytest.mark.parametrize("order", ["hardware", "torch"])
@pytest.mark.parametrize("name", ["bf16", "fp32"])
def test_each_row_is_judged_as_numpy_would(name, order):
    format = format_named(name)
    values, indices = ([var(f"{kind}{row}", format.width) for row in range(ROWS)] for kind in "vi")
    picks = [judge(values, indices, value, index, format, order) for value, index in zip(values, indices, strict=True)]
    evaluator = Evaluator([*values, *indices], [term for pick in picks for term in pick])

    @settings(max_examples=30)
    @given(tiles(name, ROWS, 64))
    def check(bits):
        keys, rows = sort_keys(bits, format, order), np.arange(ROWS, dtype=bits.dtype)[:, None].repeat(64, axis=1)
        outcomes = iter(evaluator([*bits, *rows]))
        for row in range(ROWS):
            _, best_index, is_maximum, matches, is_lowest = (next(outcomes) for _ in range(5))
            assert (best_index == keys.argmax(axis=0)).all()
            assert (is_maximum == (keys[row] == keys.max(axis=0))).all()
            assert (matches == is_maximum).all()
            assert (is_lowest == (keys.argmax(axis=0) == row)).all()

    check()
