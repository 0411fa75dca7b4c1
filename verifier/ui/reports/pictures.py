"""Sorts a counterexample's values into the tiles that the HTML report draws."""

from dataclasses import dataclass

from verifier.base.grouping import grouped
from verifier.base.results import WHOLE_DST, Counterexample, Value

_MOST_TILES, _MOST_LISTED = 8, 64


@dataclass(frozen=True)
class Picture:
    name: str
    values: list[Value]
    wrong: bool = False  # An output, not an input.

    @property
    def rows(self) -> range:
        """Empty for values that lie in no tile."""
        return _tile_rows(self.values[0])

    @property
    def channels(self) -> int:
        widest = max(value.channel or 0 for value in self.values)
        return 16 if self.name == WHOLE_DST else (widest // 32 + 1) * 32

    @property
    def listed(self) -> list[Value]:
        """The values to print, deciding ones before all."""
        chosen = sorted(range(len(self.values)), key=lambda number: not self.values[number].deciding)[:_MOST_LISTED]
        return [self.values[number] for number in sorted(chosen)]

    @property
    def grid(self) -> str:
        """An SVG path of the lines between cells."""
        across = [f"M0 {row}h{self.channels}" for row in range(len(self.rows) + 1)]
        return "".join(across + [f"M{channel} 0v{len(self.rows)}" for channel in range(self.channels + 1)])

    def cells(self, *, deciding: bool) -> str:
        """An SVG path of the cells that decide, or of the others."""
        values = [value for value in self.values if (value.deciding or self.wrong) == deciding]
        return "".join(f"M{value.channel} {(value.row or 0) - self.rows.start}h1v1h-1z" for value in values)


def _tile_rows(value: Value) -> range:
    if value.row is None:
        return range(0)
    height = 64 if value.name == WHOLE_DST else 32
    first = value.row // height * height
    return range(first, first + height)


def pictures(example: Counterexample) -> list[Picture]:
    """The inputs, those that decide first, and then the wrong output."""
    tiles = grouped(example.inputs, lambda value: (value.name if _tile_rows(value) else "", _tile_rows(value)))
    inputs = [Picture(name, values) for (name, _), values in tiles.items()]
    inputs.sort(key=lambda picture: not any(value.deciding for value in picture.values))
    actual = example.actual
    output = [Picture(actual.name, [actual], wrong=True)] if actual and _tile_rows(actual) else []
    return inputs[:_MOST_TILES] + output
