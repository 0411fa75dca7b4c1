"""Sample inputs. They suggest lemmas and refute claims, but never prove one."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache

import numpy as np

from verifier.base.formats import BF16, FORMATS, edge_values
from verifier.solve.smt import Witness
from verifier.terms import TRUE, Evaluator, Term
from verifier.terms.operators import Batch, dtype, ones

Samples = dict[Term, Batch]
_PLAIN_SAMPLES = 256


def outcomes(terms: Sequence[Term], samples: Samples) -> list[Batch]:
    return Evaluator(list(samples), terms)(list(samples.values()))


def witnesses(conditions: Sequence[Term], samples: Samples) -> Iterator[tuple[Term, Witness]]:
    """Each condition that some sample makes true, with the first such sample."""
    for condition, hits in zip(conditions, outcomes(conditions, samples), strict=True):
        if hits.any():
            yield condition, {variable: int(batch[hits.argmax()]) for variable, batch in samples.items()}


def edge_samples(inputs: Sequence[Term], count: int, premises: Mapping[Term, Term] = {}) -> Samples:
    """Half are edge values alone, and half are any bits. Each meets its variable's premise, if any of them does."""
    random, samples = np.random.default_rng(0), {}
    for variable in inputs:
        values = random.integers(0, ones(variable.width), count, np.uint64, endpoint=True).astype(dtype(variable.width))
        values[: count // 2] = random.choice(_edges(variable.width), count // 2)
        if (premise := premises.get(variable, TRUE)) is not TRUE:
            allowed = values[np.broadcast_to(outcomes([premise], {variable: values})[0], count)]
            values = random.choice(allowed if len(allowed) else values, count)
        samples[variable] = values
    return samples


@cache
def _edges(width: int) -> Batch:
    edges = [edge for format in FORMATS.values() if format.width == width for edge in edge_values(format)]
    return np.array(edges or [0, 1, ones(width - 1), ones(width)], dtype(width))


def plain_samples(inputs: Sequence[Term], *, ties: bool) -> Samples:
    """Normal numbers of both signs, which meet most assumptions. With `ties`, samples have ever more values."""
    random, numbers = np.random.default_rng(0), np.arange(_PLAIN_SAMPLES, dtype=np.uint64)
    sizes = random.permuted(np.arange(len(inputs), dtype=np.uint64)[:, None].repeat(_PLAIN_SAMPLES, 1), axis=0)
    samples = {}
    for variable, size in zip(inputs, sizes % (1 + numbers // 2) if ties else sizes, strict=True):
        sign_bit = 1 << variable.width - 1
        signs = sign_bit * random.integers(2, size=_PLAIN_SAMPLES, dtype=np.uint64)
        two = sign_bit // 2  # As a float.
        values = signs ^ two ^ (size << max(variable.width - BF16.width, 0))  # They still differ as bf16.
        samples[variable] = (values & ones(variable.width)).astype(dtype(variable.width))
    return samples
