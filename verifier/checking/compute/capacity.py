"""Our buffers hold all pages of the run. The host's are rings of `capacity` pages, which one reader may fill."""

from collections import Counter, deque
from collections.abc import Iterator, Sequence

from verifier.base.grouping import grouped
from verifier.checking.compute.execution import ComputeExecution
from verifier.machine.core.records import Block

_LARGEST_TRIED = 512


def misfits(run: ComputeExecution) -> Iterator[tuple[str, Block]]:
    for number, blocks in _by_buffer(run).items():
        capacity = run.subject.build.buffers[number].capacity
        if capacity and (block := _misfit(blocks, capacity)):
            yield f"{_told(block, capacity)}, whose `capacity` is {capacity}", block


def doubts_about_capacity(new: ComputeExecution, old: ComputeExecution) -> Iterator[str]:
    """The host may allocate any number of pages that has served the old version."""
    before, after, least = _by_buffer(old), _by_buffer(new), {}
    for number, blocks in after.items():
        buffer = new.subject.build.buffers[number]
        tried = sorted({*range(1, _LARGEST_TRIED + 1), *(b.pages for b in before.get(number, ()) if b.pages > 0)})
        served = [size for size in tried if not _misfit(before.get(number, ()), size)]
        least[number] = buffer.capacity or min(served, default=buffer.pages)
        for size in () if buffer.capacity else served:
            if block := _misfit(blocks, size):
                advice = "Give the buffer its `capacity`, in an earlier commit"
                yield f"{_told(block, size)}, if that has {size}, which served the old version. {advice}"
    if block := _starved(_of_inputs(new), _of_inputs(old), least):
        yield f"{block.site} never ends if one reader fills the buffers in the order in which the old version waits"


def _by_buffer(run: ComputeExecution) -> dict[int, list[Block]]:
    return grouped(run.outcome.blocks, lambda block: block.buffer)


def _of_inputs(run: ComputeExecution) -> list[Block]:
    return [block for block in run.outcome.blocks if run.role(block.buffer) == "input"]


def _misfit(blocks: Sequence[Block], capacity: int) -> Block | None:
    """A tile's address does not wrap within a block."""
    return next((block for block in blocks if block.first % capacity + block.pages > capacity), None)


def _told(block: Block, capacity: int) -> str:
    where = "" if block.pages > capacity else "across the end "
    return f"{block.site} is for {block.pages} pages {where}of buffer {block.buffer}"


def _starved(new: Sequence[Block], old: Sequence[Block], capacities: dict[int, int]) -> Block | None:
    """The first wait for a page that the reader cannot get to, since an earlier one has no room."""
    pages = ((b.buffer, page) for b in old if b.is_wait for page in range(b.first, b.first + b.pages))
    coming, pushed, popped = deque(dict.fromkeys(pages)), Counter[int](), Counter[int]()
    awaited = set(coming)
    for block in new:
        while coming and coming[0][1] - popped[coming[0][0]] < capacities.get(coming[0][0], _LARGEST_TRIED):
            pushed[coming.popleft()[0]] += 1
        last = block.first + block.pages - 1
        if not block.is_wait:
            popped[block.buffer] = last + 1
        elif last >= pushed[block.buffer] and (block.buffer, last) in awaited:
            return block
    return None
