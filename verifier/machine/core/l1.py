"""L1: lines of 16 bytes. A line keeps the terms that were written to it, so an element comes back whole."""

from collections.abc import Sequence

from verifier.machine.units.shapes import LINE, LINE_BITS
from verifier.terms import Term, concat, const, var

_ARBITRARY_BITS = 16


class L1:
    def __init__(self, prefix: str = "", *, zeroed: bool = False) -> None:
        self._prefix, self._zeroed = prefix, zeroed
        self._lines: dict[int, list[Term]] = {}  # By address, lowest bits first.

    def read(self, address: int, width: int, count: int) -> list[Term]:
        return self.read_bits(8 * address, width, count)

    def read_bits(self, first: int, width: int, count: int) -> list[Term]:
        """From the address of a bit, since some elements are narrower than a byte."""
        pieces = [piece for line in lines(first, width * count) for piece in self._line(line)]
        skipped = first % LINE_BITS
        if skipped % width == 0 and all(piece.width == width for piece in pieces):
            return pieces[skipped // width :][:count]
        if all(piece.value is not None for piece in pieces):
            return _recut_constants(pieces, skipped, width, count)
        return [self._element(first + width * number, width) for number in range(count)]

    def _element(self, first: int, width: int) -> Term:
        pieces = [piece for line in lines(first, width) for piece in self._line(line)]
        return concat(*reversed(_part(pieces, first % LINE_BITS, first % LINE_BITS + width)))

    def write(self, address: int, terms: Sequence[Term]) -> None:
        """Little endian. The terms may have any widths that add up to whole bytes."""
        used, line = 8 * (address % LINE), address - address % LINE
        pieces = _part(self._line(line), 0, used) if used else []
        for term in terms:
            room = LINE_BITS - used
            pieces.append(term if term.width <= room else term.bits(room - 1, 0))
            used += term.width
            if used >= LINE_BITS:
                self._lines[line], line, used = pieces, line + LINE, used - LINE_BITS
                pieces = [term.bits(term.width - 1, room)] if used else []
        if used:
            self._lines[line] = pieces + _part(self._line(line), used, LINE_BITS)

    def _line(self, line: int) -> list[Term]:
        if line not in self._lines:
            addresses = range(line, line + LINE, _ARBITRARY_BITS // 8)
            self._lines[line] = [self._initial(address) for address in addresses]
        return self._lines[line]

    def _initial(self, address: int) -> Term:
        return const(0, _ARBITRARY_BITS) if self._zeroed else var(f"{self._prefix}L1[{address:#x}]", _ARBITRARY_BITS)


def lines(first_bit: int, bits: int) -> range:
    """The addresses of the lines that hold these bits."""
    return range(first_bit // LINE_BITS * LINE, (first_bit + bits + 7) // 8, LINE)


def _part(pieces: list[Term], low: int, end: int) -> list[Term]:
    """The pieces, or parts of them, that hold the bits from `low` to just below `end`."""
    parts, start = [], 0
    for piece in pieces:
        first, last = max(low - start, 0), min(end - start, piece.width) - 1
        if first <= last:
            parts.append(piece if last - first + 1 == piece.width else piece.bits(last, first))
        start += piece.width
    return parts


def _recut_constants(pieces: list[Term], skipped: int, width: int, count: int) -> list[Term]:
    """Much faster than cutting and joining terms."""
    number = 0
    for piece in reversed(pieces):
        number = number << piece.width | (piece.value or 0)
    return [const(number >> at, width) for at in range(skipped, skipped + width * count, width)]
