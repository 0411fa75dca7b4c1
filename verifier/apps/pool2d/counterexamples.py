"""A pooling's counterexamples: a shape, and unless that alone is at fault, a few elements on a background."""

import re
from collections.abc import Mapping, Sequence
from itertools import product
from statistics import mode

import numpy as np

from verifier.apps.pool2d.driver import Driver
from verifier.apps.pool2d.inputs import Domain, uniform
from verifier.apps.pool2d.reference import PADDING, Load, Reference, locate, window_pixels
from verifier.apps.pool2d.shape import Shape
from verifier.base.errors import InputError
from verifier.base.formats import UINT16, UINT32, Format
from verifier.base.results import Counterexample, Value
from verifier.decide.fuzzer.shrink import shrink_values
from verifier.spec.claims import Problem
from verifier.terms import var
from verifier.terms.operators import Batch, dtype, ones

BACKGROUND = "each other input"
_ELEMENT = re.compile(r"input\[(\d+)\]\[(\d+)\]\[(\d+)\]\[(\d+)\]")
_MOST_SHRUNK = 2500  # Elements. The shrinker's work grows with the square of their number.


class WrongOutput:
    """One output that breaks a property, and the elements of the input that it depends on."""

    def __init__(self, whole: Driver, input: Batch, property: str, window: int, channel: int) -> None:
        self.shape, self._format, self._property = whole.shape, whole.kernel.format, property
        self._driver = driver = Driver(whole.kernel, whole.schedule, whole.shape, only=channel)
        self._window, self._channel = np.array([window]), channel
        self._column = np.searchsorted(driver.channels, channel)
        loaded = [pixels for pixels, _ in driver.sources(self._window)]  # A wrong schedule may go outside the window.
        self._pixels = np.setdiff1d(np.concatenate([window_pixels(self.shape, self._window), *loaded]), PADDING)
        image, h, w = np.unravel_index(self._pixels, (self.shape.batch, self.shape.height, self.shape.width))
        places = product(zip(image, h, w, strict=True), driver.channels)
        elements = [var(f"input[{n}][{c}][{h}][{w}]", self._format.width) for (n, h, w), c in places]
        self._values = dict(zip(elements, input[np.ix_(self._pixels, driver.channels)].ravel().tolist(), strict=True))
        self._deciding = set(elements)

    def shrink(self, domain: Domain) -> None:
        def fails(columns: list[Batch]) -> Batch:
            if not (cases := np.stack(columns)).size:
                return np.zeros(0, bool)
            wrong = self._driver.wrong(*self._as_windows(cases))[self._property][:, self._column]
            return np.logical_and(wrong, domain.allows(cases).all(axis=0))

        if len(self._values) <= _MOST_SHRUNK:
            self._values, self._deciding = shrink_values(Problem(self._format), self._values, fails)

    def _as_windows(self, cases: Batch) -> tuple[Load, Batch]:
        """Each case, a column of elements, runs as a copy of the window."""
        count = cases.shape[1]
        by_pixel = cases.reshape(len(self._pixels), -1, count)
        return lambda pixels: by_pixel[self._pixels.searchsorted(pixels), :, range(count)], self._window.repeat(count)

    def counterexample(self) -> Counterexample:
        format, values = self._format, self._values
        case = self._as_windows(np.array([list(values.values())], dtype(format.width)).T)
        reference, results = Reference(self.shape, format, *case), self._driver.run(*case)
        assert reference.wrong(*results)[self._property][0, self._column], "a counterexample must fail when it is run"
        name, shown_as, sides = "values", format, (reference.values, results[0])
        if self._property != "max-value":
            name, shown_as, sides = "indices", UINT16 if format.width == 16 else UINT32, (reference.indices, results[1])
        image, h, w = locate(self.shape, self._window[0])
        label = f"{name}[{image}][{self._channel}][{h}][{w}]"
        expected, actual = (_value(label, int(side[0, self._column]), shown_as) for side in sides)

        background = mode(
            [bits for element, bits in values.items() if element not in self._deciding] or values.values()
        )
        apart = [_value(element.name, bits, format, True) for element, bits in values.items() if bits != background]
        return Counterexample(
            summary=f"{label} is {actual.number}, not {expected.number}, for {self.shape}",
            inputs=[*apart, _value(BACKGROUND, background, format), *_sizes(self.shape._asdict())],
            expected=expected,
            actual=actual,
        )


def shape_example(fault: str, numbers: Mapping[str, int]) -> Counterexample:
    return Counterexample(summary=f"{fault}, for {Shape.of(numbers)}", inputs=_sizes(numbers))


def saved_input(shape: Shape, format: Format, numbers: Mapping[str, int]) -> Batch:
    input = uniform(shape, format, numbers[BACKGROUND] & ones(format.width))
    images = input.reshape(shape.batch, shape.height, shape.width, shape.channels)
    for name, bits in numbers.items():
        if match := _ELEMENT.fullmatch(name):
            n, c, h, w = map(int, match.groups())
            if n >= shape.batch or c >= shape.channels or h >= shape.height or w >= shape.width:
                raise InputError(f"a saved counterexample sets {name}, which its shape ({shape}) does not have")
            images[n, h, w, c] = bits & ones(format.width)
    return input


def saved_cases(regressions: Sequence[Sequence[Value]]) -> list[dict[str, int]]:
    """The numbers, by name, of those saved counterexamples that have a legal shape."""
    saved = [{value.label: int(value.bits, 16) for value in inputs} for inputs in regressions]
    return [case for case in saved if "channels" in case and all(holds for holds, _ in Shape.of(case).rules())]


def _value(name: str, bits: int, format: Format, deciding: bool = False) -> Value:
    return Value(name, format.hex(bits), format.show(bits), format.name, deciding=deciding)


def _sizes(numbers: Mapping[str, int]) -> list[Value]:
    """A shape's sizes are left out where they are lowest. The channels always stay, and mark it as a shape."""
    lowest = Shape(channels=None)._asdict()
    return [_value(name, size, UINT32) for name, size in numbers.items() if size != lowest.get(name)]
