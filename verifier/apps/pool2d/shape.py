"""The arguments of one max_pool2d, with PyTorch's meaning and limits."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Struct

from verifier.apps.pool2d.arithmetic import Number, Truth, choose, divide_up, every
from verifier.base.errors import InputError
from verifier.base.formats import BF16, FP32, Format

LARGEST_SIZE = 1 << 20
LARGEST_WINDOW = 1 << 16
LARGEST_IMAGE = 1 << 32
LARGEST_16_BIT_IMAGE = 65535  # As in ttnn.
BOUNDS = f"sizes up to {LARGEST_SIZE:,}, windows of up to {LARGEST_WINDOW:,} elements, images of up to 2^32"
# Proofs cover larger shapes than a run does.
MOST_INPUTS, MOST_WORK = 1 << 27, 1 << 30


class Axis(NamedTuple):
    """The vertical or the horizontal part of a shape."""

    size: Number
    window: Number
    stride: Number
    padding: Number
    dilation: Number
    ceil_mode: Number

    @property
    def span(self) -> Number:
        return (self.window - 1) * self.dilation + 1

    @property
    def outputs(self) -> Number:
        """Ceil mode adds a window that overhangs the end, unless it would start in the padding."""
        overhang = choose(self.ceil_mode == 1, self.stride - 1, 0)
        last = (self.size + 2 * self.padding + overhang - self.span) // self.stride
        return choose(self.position(last, 0) < self.size, last + 1, last)

    def position(self, output: Number, tap: Number) -> Number:
        """Where one tap of an output's window lies. Outside 0 to size - 1 is padding."""
        return output * self.stride - self.padding + tap * self.dilation

    def rules(self) -> Iterator[tuple[Truth, str]]:
        yield 2 * self.padding <= self.window, "the padding may be half of the window at most"
        yield self.outputs >= 1, "the window is larger than the padded input"
        past_padding = self.position(0, divide_up(self.padding, self.dilation))
        yield past_padding < self.size, "the dilated window holds nothing but padding"

    @property
    def legal(self) -> Truth:
        positive = every(size >= 1 for size in (self.size, self.window, self.stride, self.dilation))
        return positive & (self.padding >= 0) & every(holds for holds, _ in self.rules())


class Shape(NamedTuple):
    """The defaults are the lowest values, and the order is that in which a failing shape is made small."""

    ceil_mode: Number = 0
    indices: Number = 0
    dilation_height: Number = 1
    dilation_width: Number = 1
    padding_height: Number = 0
    padding_width: Number = 0
    stride_height: Number = 1
    stride_width: Number = 1
    batch: Number = 1
    height: Number = 1
    window_height: Number = 1
    width: Number = 1
    window_width: Number = 1
    channels: Number = 1

    @classmethod
    def of(cls, values: Mapping[str, Number]) -> "Shape":
        return cls(**{name: values[name] for name in cls._fields if name in values})

    def _axis(self, side: str) -> Axis:
        parts = [getattr(self, f"{part}_{side}") for part in ("window", "stride", "padding", "dilation")]
        return Axis._make([getattr(self, side), *parts, self.ceil_mode])

    @property
    def vertical(self) -> Axis:
        return self._axis("height")

    @property
    def horizontal(self) -> Axis:
        return self._axis("width")

    @property
    def window(self) -> Number:
        return self.window_height * self.window_width

    @property
    def image(self) -> Number:
        return self.height * self.width

    @property
    def windows(self) -> Number:
        return self.batch * self.vertical.outputs * self.horizontal.outputs

    def fits(self, format: Format) -> Truth:
        """Whether its indices fit the Dst of that format."""
        return (format is FP32) | (self.indices == 0) | (self.image <= LARGEST_16_BIT_IMAGE)

    @property
    def narrowest_format(self) -> str:
        return (BF16 if self.fits(BF16) else FP32).name

    def rules(self) -> Iterator[tuple[Truth, str]]:
        """What makes a shape legal, each with the message for one that is not."""
        for name, value, low in zip(self._fields, self, Shape(), strict=True):
            high = 1 if name in ("ceil_mode", "indices") else LARGEST_SIZE
            yield (value >= low) & (value <= high), f"the {name.replace('_', ' ')} must be from {low} to {high:,}"
        yield self.window <= LARGEST_WINDOW, f"a window may have {LARGEST_WINDOW:,} elements at most"
        yield self.image <= LARGEST_IMAGE, "the indices of this image do not fit 32 bits"
        yield from self.vertical.rules()
        yield from self.horizontal.rules()

    @property
    def legal(self) -> Truth:
        return every(holds for holds, _ in self.rules())

    def refusal(self) -> str:
        """Why this shape cannot be run, if it cannot."""
        for holds, message in self.rules():
            if not holds:
                return message
        if self.channels * max(self.batch * self.image, self.window) > MOST_INPUTS:
            return f"a run takes {MOST_INPUTS:,} elements at most, in its input and in one window"
        if self.windows * self.channels * self.window > MOST_WORK:
            return f"a run reads {MOST_WORK:,} window elements at most, over all outputs"
        return ""

    def __str__(self) -> str:
        """In the words of the `pool` command."""
        words = [f"--input {self.batch}x{self.channels}x{self.height}x{self.width}"]
        for part, usual in (("window", None), ("stride", None), ("padding", (0, 0)), ("dilation", (1, 1))):
            if (pair := (getattr(self.vertical, part), getattr(self.horizontal, part))) != usual:
                words.append(f"--{part} {pair[0]}x{pair[1]}")
        words += [flag for flag, on in (("--ceil-mode", self.ceil_mode), ("--indices", self.indices)) if on]
        return " ".join(words)


class ShapeText(Struct, frozen=True, forbid_unknown_fields=True):
    """A shape as a manifest or the command line gives it."""

    input: str
    window: str
    stride: str = ""  # The window, as in PyTorch.
    padding: str = "0x0"
    dilation: str = "1x1"
    ceil_mode: bool = False
    indices: bool = False

    def parse(self) -> Shape:
        values = dict(zip(("batch", "channels", "height", "width"), self._sizes("input", "NxCxHxW"), strict=True))
        for part in ("window", "stride", "padding", "dilation"):
            values[f"{part}_height"], values[f"{part}_width"] = self._sizes(part, "HxW")
        shape = Shape(ceil_mode=int(self.ceil_mode), indices=int(self.indices), **values)
        if refusal := shape.refusal():
            raise InputError(f"{shape}: {refusal}")
        return shape

    def _sizes(self, part: str, form: str) -> list[int]:
        text = getattr(self, part) or (self.window if part == "stride" else "")
        if not re.fullmatch(re.sub("[A-Z]", "-?[0-9]{1,30}", form), text):
            raise InputError(f"the {part} must be whole numbers in the form {form}, not {text!r}")
        return [int(size) for size in text.split("x")]
