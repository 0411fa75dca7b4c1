"""The handle through which a spec fills a compute kernel's buffers, runs it, and makes claims about its outputs."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import product

from verifier.base.errors import InputError, choose
from verifier.base.formats import BF16, Format
from verifier.frontend.compute.buffers import CircularBuffer, addresses
from verifier.frontend.compute.build import ComputeBuild
from verifier.machine.core.l1 import L1
from verifier.machine.units.conversions import unpacked
from verifier.machine.units.formats import DataFormat
from verifier.spec.claims import Place, Problem
from verifier.spec.grid import At, Grid, as_condition, as_name
from verifier.spec.numbers import literal
from verifier.spec.pages import Span, Window, element_format, whole
from verifier.spec.stating import Stating
from verifier.terms import Origin, Term, var

NOWHERE = (-1, -1)  # The cell of an element that has no one place in L1.


@dataclass
class Sampling:
    """Marks a property that is fuzzed and never proved."""

    assumptions: list[Term]
    text: str


def name_of(buffer: int) -> str:
    """Of the input or output that a buffer is if no spec describes it."""
    return f"buffer{buffer}"


class ComputeKernel(Stating):
    """One run of a compute kernel. Declare all inputs first: the first `output` runs it.

    A place's `cell` holds its buffer's number and its address in L1.
    """

    def __init__(self, l1: L1, run: Callable[[], None], build: ComputeBuild, prefix: str = "") -> None:
        self.buffers, self.dst_bits = build.buffers, build.dst_bits
        self.addresses = addresses(build.buffers)
        self.problem = Problem(BF16)
        self.inputs: dict[str, Grid] = {}
        self.outputs: dict[str, Grid] = {}
        self.output_pages: dict[int, int] = {}  # For each buffer, how many of its pages the outputs reach into.
        # Of a block format: by a grid's name, a row, and the first channel of a face.
        self.shared_exponents: dict[tuple[str, int, int], Term] = {}
        self.sampled: dict[str, Sampling] = {}
        self.notes: list[str] = []
        self._l1, self._run, self._prefix, self._ran = l1, run, prefix, False
        self._taken: dict[int, str] = {}  # The input at each address.
        self._described: set[int] = set()
        for number, buffer in self.buffers.items():
            if (fill := buffer.fill) is not None:
                self._preset(number, whole(buffer), lambda *_: fill)

    def buffer(self, number: int) -> CircularBuffer:
        return choose("buffer", str(number), {str(each): buffer for each, buffer in self.buffers.items()})

    def input(
        self,
        name: str,
        buffer: int,
        *,
        rows: int | None = None,
        channels: int | None = None,
        layout: str = "tile",
        page: int = 0,
        stride: int | None = None,
    ) -> Grid:
        """Fills part of an input buffer with arbitrary values."""
        return self._input(name, buffer, Window(self.buffer(buffer), rows, channels, layout, page, stride))

    def values(self, name: str, *, rows: Iterable[int], channels: int, format: Format) -> Grid:
        """An input with rows of these numbers, which the spec itself spreads over the buffers with `preset`."""
        self._require_new(name)
        everywhere = product(rows, range(channels))
        places = {at: Place(self._prefix + name, *at, format, NOWHERE) for at in everywhere}
        terms = {at: self._variable(place) for at, place in places.items()}
        return self.inputs.setdefault(name, Grid(self.problem, places, terms))

    def preset(
        self,
        buffer: int,
        value: Callable[[int, int], Term | float],
        *,
        rows: int | None = None,
        channels: int | None = None,
        layout: str = "tile",
        page: int = 0,
        stride: int | None = None,
    ) -> None:
        """Fills part of an input buffer with numbers or terms, by row and channel. Later inputs replace them."""
        self._preset(buffer, Window(self.buffer(buffer), rows, channels, layout, page, stride), value)

    def output(
        self,
        name: str,
        buffer: int,
        *,
        rows: int | None = None,
        channels: int | None = None,
        layout: str = "tile",
        page: int = 0,
        stride: int | None = None,
    ) -> Grid:
        """What a buffer holds after the run. `equivalent` and `chips-agree` compare exactly the outputs."""
        if name in self.outputs:
            raise InputError(f"output '{name}' is declared twice")
        window = Window(self.buffer(buffer), rows, channels, layout, page, stride)
        spans = window.spans()
        self.run()
        end = max(window.end_of(span._replace(length=stride or span.length)) for span in spans)
        pages = -(-min(end, window.buffer.size) // window.buffer.page_size)
        self.output_pages[buffer] = max(pages, self.output_pages.get(buffer, 0))
        return self.outputs.setdefault(name, self.contents(name, buffer, spans))

    def fuzz_only(self, property: str, conditions: Iterable[Term] = (), text: str = "") -> None:
        """Leaves a property to the fuzzer. The conditions narrow its inputs alone, and its verdict lists the text."""
        self.sampled[as_name(property)] = Sampling([as_condition(each) for each in conditions], text)

    def run(self) -> None:
        if self._ran:
            return
        for number, buffer in self.buffers.items():
            if buffer.input and self.addresses[number] not in self._described:
                self._input(name_of(number), number, whole(buffer))
        self._ran = True
        self._run()

    def contents(self, name: str, number: int, spans: Iterable[Span]) -> Grid:
        """What L1 holds now."""
        buffer, start, format = self.buffers[number], self.addresses[number], element_format(self.buffers[number])
        places: dict[At, Place] = {}
        terms: list[Term] = []
        for span in spans:
            places |= self._places(name, number, span, format)
            elements = self._l1.read(start + span.offset, buffer.storage.bits, span.length)
            if span.exponent_offset is not None:
                shared, kind = self._l1.read(start + span.exponent_offset, 8, 1), DataFormat(buffer.storage.code)
                self.shared_exponents[name, span.row, span.channel] = shared[0]
                elements = unpacked(elements, shared * span.length, given=kind, wanted=kind, to_dst=True)
            terms += elements
        return Grid(self.problem, places, dict(zip(places, terms, strict=True)))

    def _places(self, name: str, number: int, span: Span, format: Format) -> dict[At, Place]:
        start, bits = self.addresses[number] + span.offset, self.buffers[number].storage.bits
        return {
            (span.row, channel): Place(name, span.row, channel, format, (number, start + step * bits // 8))
            for step, channel in enumerate(range(span.channel, span.channel + span.length))
        }

    def _input(self, name: str, number: int, window: Window) -> Grid:
        self._require_new(name)
        spans, buffer, start = self._to_fill(number, window), window.buffer, self.addresses[number]
        is_block = buffer.storage.shares_exponents
        stored = Format(buffer.format, buffer.storage.bits) if is_block else element_format(buffer)
        for span in spans:
            places = self._places(self._prefix + name, number, span, stored).values()
            for place in places:
                if self._taken.setdefault(place.cell[1], name) != name:
                    raise InputError(f"inputs '{self._taken[place.cell[1]]}' and '{name}' overlap in buffer {number}")
            self._l1.write(start + span.offset, [self._variable(place) for place in places])
            if span.exponent_offset is not None:
                cell = number, start + span.exponent_offset
                place = Place(f"{self._prefix}{name} exponent", span.row, span.channel, Format("bits", 8), cell)
                self._l1.write(cell[1], [self._variable(place)])
        return self.inputs.setdefault(name, self.contents(name, number, spans))

    def _require_new(self, name: str) -> None:
        if name in self.inputs:
            raise InputError(f"input '{name}' is declared twice")

    def _variable(self, place: Place) -> Term:
        value = var(f"{place.name}[{place.row}][{place.channel}]", place.format.width, Origin.INPUT)
        self.problem.inputs[value] = place
        return value

    def _preset(self, number: int, window: Window, value: Callable[[int, int], Term | float]) -> None:
        if window.buffer.storage.shares_exponents:
            raise InputError(f"a buffer in {window.buffer.format} cannot be given known contents")
        format = element_format(window.buffer)

        def term(given: Term | float) -> Term:
            return literal(0, format).like(given) if isinstance(given, Term) else literal(given, format)

        for span in self._to_fill(number, window):
            channels = range(span.channel, span.channel + span.length)
            self._l1.write(self.addresses[number] + span.offset, [term(value(span.row, at)) for at in channels])

    def _to_fill(self, number: int, window: Window) -> list[Span]:
        if self._ran:
            raise InputError(f"buffer {number} is filled after an output")
        if not window.buffer.input:
            raise InputError(f"buffer {number} is no input: give it `input = true`")
        self._described.add(self.addresses[number])
        return window.spans()
