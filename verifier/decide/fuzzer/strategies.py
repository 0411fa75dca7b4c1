"""Hypothesis strategies for hostile inputs. A drawn recipe is small; numpy makes as many values of it as needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import TypeVar

import numpy as np
from hypothesis import HealthCheck, Phase, Verbosity, settings
from hypothesis import strategies as st
from hypothesis.configuration import set_hypothesis_home_dir

from verifier.base.formats import Format, edge_values, format_named
from verifier.base.paths import cache_folder
from verifier.terms.operators import Batch, dtype, ones

Item = TypeVar("Item")
STYLES = ("palette", "edges", "bits", "normal", "small", "near", "scaled", "sprinkled", "peaks", "pits")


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

        def drawn(choices: Batch) -> Batch:
            return choices.take(random.integers(len(choices), size=count, dtype=np.uint8))

        def sometimes(one_in: int, then: Batch, otherwise: Batch) -> Batch:
            return np.where(random.integers(one_in, size=count, dtype=np.uint8), otherwise, then)

        match self.style:
            case "palette":
                return drawn(palette)
            case "edges":
                return drawn(np.array(edges, kind))
            case "peaks" | "pits":  # So rare that two given rows can tie for the extreme with no third.
                lowest, highest = _extremes(format)
                return sometimes(16, palette[0], np.array(lowest if self.style == "peaks" else highest, kind))
            case "bits" | "sprinkled":
                bits = random.integers(0, ones(format.width), count, kind, endpoint=True)
                return bits if self.style == "bits" else sometimes(4, drawn(palette), bits)
            case "near":
                bits = drawn(palette.astype(np.uint64)) + drawn(np.arange(-3, 5).view(np.uint64))
            case "small":
                bits = drawn(_encode(np.arange(-4, 5), format))
            case "normal":
                bits = _encode(random.standard_normal(count, np.float32) * (1 if format.is_float else 100), format)
            case _:  # "scaled"
                bits = _encode(random.standard_normal(count, np.float32) * drawn(2.0 ** np.arange(-2, 34)), format)
        return np.asarray(bits & np.uint64(ones(format.width)), kind)


def _extremes(format: Format) -> tuple[int, int]:
    top, everything = 1 << format.width - 1, ones(format.width)
    return (everything if format.is_float else top, top - 1) if format.signed else (0, everything)


def _encode(numbers: Batch, format: Format) -> Batch:
    if format.is_float:
        return numbers.astype(np.float32).view(np.uint32).astype(np.uint64) >> 32 - format.width
    return numbers.astype(np.int64).view(np.uint64)


def pick(items: Sequence[Item]) -> st.SearchStrategy[Item]:
    """Like `sampled_from`, it shrinks towards the first item.

    Hypothesis salts its integers with constants from whichever modules are loaded; its booleans repeat from a seed.
    """
    bits = (len(items) - 1).bit_length()
    flags = st.tuples(*[st.booleans()] * bits)
    return flags.map(lambda drawn: items[sum(f << b for b, f in enumerate(reversed(drawn))) * len(items) >> bits])


def search_settings(examples: int, *, shrink: bool = False) -> settings:
    """Whatever profile the caller's own tests have loaded."""
    set_hypothesis_home_dir(cache_folder() / "hypothesis")
    return settings(
        settings.get_profile("default"),
        max_examples=examples,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        database=None,
        deadline=None,
        derandomize=False,
        verbosity=Verbosity.quiet,
        suppress_health_check=list(HealthCheck),
    )


@cache
def recipes() -> st.SearchStrategy[Recipe]:
    palettes = st.tuples(pick(range(1, 5)), st.tuples(*[pick(range(32))] * 4)).map(lambda drawn: drawn[1][: drawn[0]])
    styles = pick((*STYLES, *["palette"] * 3, *["peaks"] * 3))
    return st.builds(Recipe, styles, palettes, pick((True, True, True, False)), pick(range(1024)))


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
