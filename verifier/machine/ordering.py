"""The rules on which instruction may follow which. An idle core breaks none that a steady one keeps."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING, Literal, NamedTuple

from verifier.chip.decode import Instruction
from verifier.chip.description import Chip
from verifier.machine.dst import Position
from verifier.machine.records import Hazard
from verifier.machine.schedule import MACRO_OPTIONS, MACRO_UNITS, units_counting_instructions

if TYPE_CHECKING:
    from verifier.machine.operation import Operation

_AFTER_MATRIX = 3  # The instructions that must lie between the matrix unit's write and the vector unit's access.
_BLOCK_ROWS = 8  # A write keeps a block of that many rows busy,
BUSY_CYCLES = 4  # for that long.


class Wait(NamedTuple):
    """A STALLWAIT. The first instruction that it blocks waits until all earlier work of the named units is done."""

    blocks: int
    conditions: int
    serial: int


def wait_of(op: Operation) -> Wait | None:
    if op.name != "STALLWAIT":
        return None
    timing = op.chip.timing
    return Wait(op["block"] or timing.default_block, op["wait"] or timing.default_wait, op.serial)


def blocked_by(chip: Chip, instruction: Instruction) -> int:
    """The bits of a STALLWAIT's `block` that hold the instruction back."""
    return chip.timing.blocks_vectors if instruction.unit else chip.timing.blocked_by.get(instruction.name, 0)


class Ordering:
    """Watches one run, cycle by cycle."""

    def __init__(self, chip: Chip) -> None:
        self._chip = chip
        self._wait: Wait | None = None  # One that has not yet blocked an instruction.
        self._last_vector: Operation | None = None
        self._last_issued: Operation | None = None
        self._matrix_writes: deque[Operation] = deque(maxlen=_AFTER_MATRIX)
        self._macro_stores: deque[tuple[int, Operation]] = deque(maxlen=BUSY_CYCLES + 1)  # With their cycles.
        self._packing: dict[int, Operation] = {}  # The Dst rows that the packer may still be reading.
        # The last load from Dst since the macro options were set. One beside a macro's work counts as a macro.
        self._last_load: Literal["none", "macro", "plain"] = "none"

    def holds_back(self, instruction: Instruction) -> bool:
        """Whether the instruction has to wait for other units, which may take any time."""
        return bool(self._wait and self._wait.blocks & blocked_by(self._chip, instruction))

    def scheduled(self, op: Operation) -> None:
        if op.cells:
            self._macro_stores.append((op.machine.cycle, op))
            self._check_packer(op)

    def issued(self, op: Operation, *, macro_waits: bool) -> None:
        if self._wait and self.holds_back(op.instruction):
            self.finish_waiting(self._wait)
        self._check_macro_stores(op)
        self._check_packer(op)
        if op.unit:
            self._check_matrix_writes(op)
            self._check_next_vector(op)
            self._check_counting(op, macro_waits)
        elif op.backend == "matrix" and op.cells:
            self._matrix_writes.append(op)
        elif op.backend == "packer":
            self._packing |= {row: op for row, _ in op.cells_read}
        self._wait = wait_of(op) or self._wait
        self._last_issued = op

    def finish(self) -> None:
        """The launch code takes longer than a setting needs to arrive, but may issue no vector instruction."""
        if (last := self._last_vector) and last.repeats_next:
            message = f"whichever vector instruction follows this {last.name} template runs twice: add an SFPNOP"
            last.machine.report(Hazard("missing-gap", message, last.word))
        if (reader := next(iter(self._packing.values()), None)) and reader.machine.shares_dst:
            message = f"the next chunk may change what this {reader.name} is still reading: wait for the packer"
            reader.machine.report(Hazard("missing-wait", message, reader.word))

    def finish_waiting(self, wait: Wait) -> None:
        self._wait, timing = None, self._chip.timing
        if wait.conditions & timing.wait_for_matrix:
            while self._matrix_writes and self._matrix_writes[0].serial < wait.serial:
                self._matrix_writes.popleft()
        if wait.conditions & timing.wait_for_packer:
            self._packing = {row: op for row, op in self._packing.items() if op.serial > wait.serial}
        if wait.conditions & self._chip.config.wait_for_sfpu:
            while self._macro_stores and self._macro_stores[0][1].serial < wait.serial:
                self._macro_stores.popleft()
            if self._last_vector and not self._last_vector.repeats_next:
                self._last_vector = None

    def _check_matrix_writes(self, op: Operation) -> None:
        for writer in self._matrix_writes:
            missing = _AFTER_MATRIX - (op.serial - writer.serial - 1)
            if missing > 0 and _blocks(*writer.cells) & _blocks(*op.cells_read, *op.cells):
                message = f"{op.name} uses Dst rows that {writer.name} ({writer.word.where}) is still writing"
                op.hazard("dst-not-ready", f"{message}: put {missing} more instruction(s) between them")

    def _check_macro_stores(self, op: Operation) -> None:
        for stored_in, store in self._macro_stores:
            distance = op.machine.cycle - stored_in
            if distance > BUSY_CYCLES or store.cells.keys().isdisjoint(op.cells_read) or (distance and op.reloads):
                continue
            message = f"{op.name} reads Dst cells that the load macro at {store.word.where} has only just stored"
            op.hazard("dst-not-ready", f"{message}: wait {BUSY_CYCLES + 1 - distance} more cycle(s)")

    def _check_packer(self, op: Operation) -> None:
        if op.backend == "packer" and (last := self._last_issued) and last.backend == "packer setup":
            op.hazard("missing-gap", f"{op.name} directly follows {last.name} ({last.word.where}), which needs a NOP")
        if not self._packing:
            return
        disturbed = self._packing if op.backend == "packer setup" else [row for row, _ in op.cells]
        if reader := next((self._packing[row] for row in disturbed if row in self._packing), None):
            message = f"{op.name} changes what {reader.name} ({reader.word.where}) may still be reading"
            op.hazard("missing-wait", f"{message}: put a STALLWAIT for the packer before it")

    def _check_next_vector(self, op: Operation) -> None:
        last, self._last_vector = self._last_vector, op
        if last and last.forbids_next and op.occupies_unit and (reason := last.forbids_next(op)):
            message = f"{op.name} is the next vector instruction after {last.name} ({last.word.where}): {reason}"
            op.hazard("missing-gap", message)

    def _check_counting(self, op: Operation, macro_waits: bool) -> None:
        """A plain loop is known to hang. Plain instructions among load macros or in an init are known to run."""
        if MACRO_OPTIONS in op.settings:
            self._last_load = "none"
        elif op.starts_macro or op.cells_read:
            self._last_load = "macro" if op.starts_macro or macro_waits else "plain"
        in_plain_loop = self._last_load == "plain" or (self._last_load == "none" and op.unit == "store")
        if not in_plain_loop or op.unit not in MACRO_UNITS or op.sets_up or "counting-hang" not in self._chip.errata:
            return
        if units_counting_instructions(op.state):
            op.setting(MACRO_OPTIONS)  # Counts as a read, so that a sequence blames the kernel that set them.
            message = f"{op.name} runs with no load macro, while the macro options count instructions"
            op.hazard("macro-options-hang", f"{message}, which hangs {self._chip.name}: first SFPCONFIG(0, 8, 1)")


def _blocks(*cells: Position) -> set[int]:
    return {row // _BLOCK_ROWS for row, _ in cells}
