"""The reference, and what counts as a legal shape, against PyTorch."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

from verifier.apps.pool2d.inputs import Domain
from verifier.apps.pool2d.reference import Reference
from verifier.apps.pool2d.schedule import Schedule
from verifier.apps.pool2d.shape import Shape
from verifier.apps.pool2d.strategies import shapes
from verifier.base.formats import FP32
from verifier.decide.fuzzer.strategies import recipes

pytestmark = pytest.mark.torch
SCHEDULE = Schedule(rows=32, most_chunks=4096, lanes=32, footprint=4, dst_tiles=8, index_bits=32)
# On the rest, the hardware's order is not PyTorch's.
SHARED_ORDER = ["not nan(value)", "not subnormal(value)", "not (zero(value) and negative(value))"]


def torch_pool(shape, numbers):
    import torch

    axes = shape.vertical, shape.horizontal
    sizes = [[getattr(axis, part) for axis in axes] for part in ("window", "stride", "padding", "dilation")]
    input = torch.from_numpy(numbers.reshape(shape.batch, shape.height, shape.width, -1)).permute(0, 3, 1, 2)
    results = torch.nn.functional.max_pool2d(input.contiguous(), *sizes, bool(shape.ceil_mode), return_indices=True)
    return [result.permute(0, 2, 3, 1).numpy() for result in results]


@settings(max_examples=500)
@given(shapes(SCHEDULE, lambda shape: not shape.refusal()), recipes())
def test_the_reference_equals_pytorch(shape, recipe):
    domain = Domain(FP32, SHARED_ORDER)
    for input in (domain.random(shape, recipe), *domain.probes(shape, 0)):
        if input is not None:
            values, indices = torch_pool(shape, input.copy().view(np.float32))
            reference = Reference(shape, FP32, input.__getitem__, np.arange(shape.windows))
            assert values.shape[1:3] == (shape.vertical.outputs, shape.horizontal.outputs)
            assert np.array_equal(values.reshape(-1, shape.channels).view(np.uint32), reference.values)
            assert np.array_equal(indices.reshape(-1, shape.channels), reference.indices)


def test_a_shape_is_legal_if_pytorch_takes_it_and_no_window_is_empty():
    for width, window, stride, padding, dilation, ceil in product(*[range(1, 6)] * 3, range(4), range(1, 5), (0, 1)):
        sizes = {"window_width": window, "stride_width": stride, "padding_width": padding, "dilation_width": dilation}
        shape = Shape(ceil_mode=ceil, width=width, **sizes)
        try:
            values, _ = torch_pool(shape, np.zeros(width, np.float32))
        except RuntimeError:
            assert shape.refusal(), shape
        else:
            assert bool(shape.refusal()) == np.isinf(values).any(), shape
            assert values.size == shape.windows, shape
