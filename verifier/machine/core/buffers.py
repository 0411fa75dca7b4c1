"""Circular buffers, with stand-ins for the kernels that fill and drain them."""

from collections.abc import Iterator, Sequence

from verifier.machine.core.ordering import Moment, Races, Timeline, WatchedParts
from verifier.machine.core.records import Block, Buffer, Site, Unfinished
from verifier.machine.core.semaphores import Counter
from verifier.machine.units.shapes import LINE


def _lines(buffer: Buffer, first_page: int, end_page: int) -> range:
    start, end = (buffer.address + min(page, buffer.pages) * buffer.page_bytes for page in (first_page, end_page))
    return range(start - start % LINE, end, LINE)


class CircularBuffer:
    def __init__(self, number: int, races: Races, l1: WatchedParts, blocks: list[Block]) -> None:
        """All buffers add to `blocks`."""
        self.pushed = Counter(races, f"the count of pages pushed into buffer {number}")
        self.popped = Counter(races, f"the count of pages popped from buffer {number}")
        self._l1, self._outside = l1, Timeline()
        self._buffer: Buffer | None = None
        self._blocks = blocks

    def attach(self, buffer: Buffer, start: Moment) -> None:
        """Pages may arrive, or become free, as late as the waits allow."""
        self._buffer = buffer
        self._outside.follow(start)
        for page in range(buffer.pages if buffer.role == "input" else 0):
            moment = self._outside.step(Site("reader", f"the filling of buffer {buffer.number}"))
            for line in _lines(buffer, page, page + 1):
                self._l1[line].write(moment)
            self.pushed.store(moment, page + 1)
        if buffer.role == "output":
            self._drain_earlier_round(buffer)

    def _drain_earlier_round(self, buffer: Buffer) -> None:
        """A real buffer is used round and round, so the writer may still be reading any page."""
        self.popped.start_at(-buffer.pages)
        for page in range(buffer.pages):
            moment = self._outside.step(Site("writer", f"the freeing of unreserved pages in buffer {buffer.number}"))
            for line in _lines(buffer, page, page + 1):
                self._l1[line].read(moment)
            self.popped.store(moment, page + 1 - buffer.pages)

    def store(self, counter: Counter, moment: Moment, value: int) -> None:
        """Pages may be taken or reused as early as the counts allow."""
        buffer, before = self._buffer, counter.value
        counter.store(moment, value)
        if buffer and buffer.role == ("output" if counter is self.pushed else "input"):
            self._blocks.append(Block(buffer.number, before, value - before, is_wait=False, site=moment.site))
            self._outside.follow(moment)
            agent, action = ("writer", "draining") if buffer.role == "output" else ("reader", "refilling")
            taken = self._outside.step(Site(agent, f"the {action} of buffer {buffer.number}", moment.site.stack))
            for line in _lines(buffer, before, value):
                (self._l1[line].read if buffer.role == "output" else self._l1[line].write)(taken)

    def note_wait(self, counter: Counter, low: int, site: Site) -> None:
        buffer = self._buffer
        if buffer and buffer.role == ("input" if counter is self.pushed else "output"):
            first, end = (self.popped.value, low) if counter is self.pushed else (self.pushed.value, low + buffer.pages)
            self._blocks.append(Block(buffer.number, first, end - first, is_wait=True, site=site))

    @property
    def last_outside(self) -> Moment | None:
        return self._outside.last

    def unpushed(self, written: dict[int, Site]) -> Iterator[Unfinished]:
        if (buffer := self._buffer) and buffer.role == "output":
            lines: Sequence[int] = [line for line in _lines(buffer, self.pushed.value, buffer.pages) if line in written]
            if lines:
                page = (lines[0] - buffer.address) // buffer.page_bytes
                yield Unfinished(
                    written[lines[0]], f"writes page {page} of buffer {buffer.number}, which is never pushed"
                )
