"""Looks for the worst input: among edge values, at random, and then by climbing from the worst ones so far."""

import time

import numpy as np

from verifier.base.formats import Format, edge_values
from verifier.decide.sweep.findings import Findings
from verifier.decide.sweep.scanner import scanner_for
from verifier.decide.sweep.space import Axis
from verifier.decide.sweep.sweep import Sweep
from verifier.terms.operators import Batch

_BATCH = 1 << 14
_CLIMBERS = 128


def search(sweep: Sweep, count: int, seed: int, deadline: float) -> Findings:
    """Runs about that many inputs, of which every second batch is spent on climbing."""
    scanner, findings, random = scanner_for(sweep), Findings(), np.random.default_rng(seed)
    axes, formats = sweep.space.axes, sweep.bound.operand_formats
    best, best_errors = [np.zeros(0, axis.kind) for axis in axes], np.zeros(0)
    for number in range(-(-count // _BATCH)):
        if number and time.time() > deadline:
            break
        if number % 2 and len(best_errors):
            chosen = random.integers(len(best_errors), size=_BATCH)
            columns = [_moved(column[chosen], axis, random) for column, axis in zip(best, axes, strict=True)]
        else:
            columns = [_operands(axis, format, random) for axis, format in zip(axes, formats, strict=False)]
            columns += [_others(axis, random) for axis in axes[len(formats) :]]
        legal, errors = scanner.scan(columns, findings)
        errors, first = np.unique(np.concatenate([best_errors, errors]), return_index=True)
        best = [np.concatenate(pair)[first[-_CLIMBERS:]] for pair in zip(best, legal, strict=True)]
        best_errors = errors[-_CLIMBERS:]
    return findings


def _anywhere(axis: Axis, random: np.random.Generator) -> Batch:
    return axis.at(random.integers(axis.size, size=_BATCH, dtype=np.uint64))


def _moved(values: Batch, axis: Axis, random: np.random.Generator) -> Batch:
    """By a number of steps whose size is of any order."""
    steps = random.standard_normal(_BATCH) * 2.0 ** random.uniform(-4, min(axis.width, 24), _BATCH)
    moved = values.astype(np.uint64) + steps.astype(np.int64).view(np.uint64)
    return (moved & np.uint64((1 << axis.width) - 1)).astype(axis.kind)


def _others(axis: Axis, random: np.random.Generator) -> Batch:
    ends = np.array([0, (1 << axis.width) - 1], axis.kind)
    return np.where(random.integers(2, size=_BATCH), random.choice(ends, _BATCH), _anywhere(axis, random))


def _operands(axis: Axis, format: Format, random: np.random.Generator) -> Batch:
    def encoded(values: Batch) -> Batch:
        return (values.astype(np.float32).view(np.uint32) >> 32 - format.width).astype(axis.kind)

    edges = random.choice(np.array(edge_values(format), axis.kind), _BATCH)
    moderate = random.standard_normal(_BATCH) * 2.0 ** random.uniform(-4, 8, _BATCH)
    halves = encoded(np.rint(2 * moderate) / 2)
    styles = [edges, edges, _moved(edges, axis, random), encoded(moderate), halves, _moved(halves, axis, random)]
    values = np.choose(random.integers(len(styles) + 1, size=_BATCH), [*styles, _anywhere(axis, random)])
    inside = np.any([(values >= part.start) & (values <= part[-1]) for part in axis.ranges], axis=0)
    return np.where(inside, values, _anywhere(axis, random))
