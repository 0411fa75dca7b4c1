"""Hypothesis strategies for hostile inputs. A drawn recipe is small; numpy makes as many values of it as needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from hypothesis import strategies as st

from verifier.formats import Format, format_named
from verifier.terms.operators import Batch, dtype, ones

Item = TypeVar("Item")
STYLES = ("palette", "edges", "bits", "normal", "small", "near", "scaled", "sprinkled", "peaks", "pits")


@cache
def edge_values(format: Format) -> tuple[int, ...]:
    """Bit patterns at which kernels go wrong, in both signs, the plainest first."""
    top = 1 << format.width - 1
    if not format.is_float:
        powers = [1 << bit for bit in (7, 8, 15, 16, 23, 24, format.width - 1)]
        magnitudes = [1, 0, 2, 31, 32, *powers, *[power - 1 for power in powers]]
        return tuple(dict.fromkeys(sign * size & ones(format.width) for size in magnitudes for sign in (1, -1)))
    normal = 1 << format.mantissa_bits
    numbers = [format.encode(number) for number in (1, 0, 2, 0.5, 1.5, 2**16, 2**31, 2**32)]
    limits = [1, normal - 1, normal, top - normal - 1, top - normal, top - normal + 1, top - normal // 2, top - 1]
    return tuple(size | sign for size in (*numbers, *limits) for sign in (0, top))


@dataclass(frozen=True)
class Recipe:
    style: str
    palette: tuple[int, ...]  # Positions in `edge_values`. Few of them make many ties.
    ordered_indices: bool
    seed: int

    def values(self, format: Format, count: int, random: np.random.Generator) -> Batch:
        """That many bit patterns of the format."""
        kind, edges = dtype(format.width), edge_values(format)
        palette = np.array([edges[position % len(edges)] for position in self.palette], kind)
        bits = random.integers(0, ones(format.width), count, np.uint64, endpoint=True)
        match self.style:
            case "palette":
                return random.choice(palette, count)
            case "edges":
                return random.choice(np.array(edges, kind), count)
            case "sprinkled":
                bits = np.where(random.random(count) < 0.25, random.choice(palette, count), bits)
            case "peaks" | "pits":  # So rare that two given rows can tie for the extreme with no third.
                lowest, highest = _extremes(format)
                ground = kind.type(lowest if self.style == "peaks" else highest)
                bits = np.where(random.random(count) < 1 / 16, palette[0], ground)
            case "near":
                bits = random.choice(palette, count) + (bits & 7) - 3
            case "small":
                bits = _encode(random.integers(-4, 5, count), format)
            case "normal":
                bits = _encode(random.standard_normal(count) * (1 if format.is_float else 100), format)
            case "scaled":
                bits = _encode(random.standard_normal(count) * 2.0 ** random.integers(-2, 34, count), format)
        return np.asarray(bits & np.uint64(ones(format.width)), kind)


def _extremes(format: Format) -> tuple[int, int]:
    top, everything = 1 << format.width - 1, ones(format.width)
    return (everything if format.is_float else top, top - 1) if format.signed else (0, everything)


def _encode(numbers: Batch, format: Format) -> Batch:
    if format.is_float:
        return numbers.astype(np.float32).view(np.uint32).astype(np.uint64) >> 32 - format.width
    return numbers.astype(np.int64).view(np.uint64)


def _number(bits: int) -> st.SearchStrategy[int]:
    # Hypothesis salts its integers with constants from whichever modules are loaded; its booleans repeat from a seed.
    return st.tuples(*[st.booleans()] * bits).map(lambda flags: sum(flag << bit for bit, flag in enumerate(flags)))


def _one_of(items: Sequence[Item]) -> st.SearchStrategy[Item]:
    return _number((len(items) - 1).bit_length()).map(lambda position: items[position % len(items)])


@cache
def recipes() -> st.SearchStrategy[Recipe]:
    palettes = st.tuples(_number(2), st.tuples(*[_number(5)] * 4)).map(lambda drawn: drawn[1][: drawn[0] + 1])
    styles = _one_of((*STYLES, *["palette"] * 3, *["peaks"] * 3))
    return st.builds(Recipe, styles, palettes, _one_of((True, True, True, False)), _number(10))


def values(format: str) -> st.SearchStrategy[int]:
    """Bit patterns of a format, edge values above all."""
    kind = format_named(format)
    return st.sampled_from(edge_values(kind)) | st.integers(0, ones(kind.width))


def tiles(format: str, rows: int = 32, channels: int = 32) -> st.SearchStrategy[Batch]:
    """Arrays of bit patterns as the fuzzer makes them: tie-heavy, with zeros, subnormals, infinities and NaNs."""
    kind = format_named(format)
    return recipes().map(
        lambda recipe: recipe.values(kind, rows * channels, np.random.default_rng(recipe.seed)).reshape(rows, channels)
    )
