"""Compares what two builds of one kernel leave in Dst."""

import numpy as np

from tests.frontend.vectors.running import Run
from verifier.terms import Evaluator, Origin, variables
from verifier.terms.operators import dtype

SAMPLES = 1 << 14


def patterns(width, seed):
    """Every bf16 value, in order only for seed 0, and then random bits."""
    generator = np.random.default_rng(seed)
    every = np.arange(1 << 16) if seed == 0 else generator.permutation(1 << 16)
    return np.concatenate([every << width - 16, generator.integers(1 << width, size=SAMPLES)]).astype(dtype(width))


def difference(ours: Run, theirs: Run):
    """Says how the first and the last cell that they write differ. All unknowns but Dst's cells are zero."""
    written = sorted(ours.machine.dst.differences(ours.before))
    if written != sorted(theirs.machine.dst.differences(theirs.before)):
        return "they write other cells"
    for position in written[:1] + written[-1:]:
        results = [ours.cell(*position), theirs.cell(*position)]
        if results[0] is results[1]:
            continue
        inputs = sorted(variables(results), key=lambda variable: variable.name)
        if any(Origin.UNSPECIFIED in variable.origin for variable in inputs):
            return "ours depends on what is left in a register"
        cells = [variable for variable in inputs if variable.name.startswith("dst[")]
        batches = [patterns(v.width, cells.index(v)) if v in cells else np.zeros(1, dtype(v.width)) for v in inputs]
        *batches, own, other = np.broadcast_arrays(*batches, *Evaluator(inputs, results)(batches))
        if (apart := np.flatnonzero(own != other)).size:
            at = apart[0]
            shown = [hex(batch[at]) for variable, batch in zip(inputs, batches, strict=True) if variable in cells]
            return f"{apart.size} inputs differ: {shown} gives {own[at]:#x}, not {other[at]:#x}"
    return ""
