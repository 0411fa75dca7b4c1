"""One instruction in one cycle: the interface in which every instruction's meaning is written."""

from __future__ import annotations

from collections.abc import Callable, Collection, Container, Sequence
from typing import TYPE_CHECKING, Any, Literal
from weakref import proxy

from verifier.base.program import Word
from verifier.chip.decode import Instruction
from verifier.machine.context import Context, Meanings
from verifier.machine.dst import Position
from verifier.machine.state import FLAGS, LANE_CONFIG, PREDICATION, Vector, register
from verifier.terms import FALSE, TRUE, Term, any_of, const, given, ite, var
from verifier.terms.digest import digest

if TYPE_CHECKING:
    from verifier.machine.cycles import Cycles
    from verifier.machine.schedule import Scheduled

Meaning = Callable[["Operation"], None]
_ROW_MASK = 12  # The first of the lane configuration's bits that each turn off one row of lanes.


class Stall(Exception):
    """The instruction waits a cycle and starts again. So a meaning reads its registers before it does anything else."""


class Unfold(Exception):
    """The run must start again on each column's own values."""


class Operation(Context):
    """Reads see the state at the start of the cycle; writes are collected, and land at its end."""

    def __init__(
        self, cycles: Cycles, instruction: Instruction, word: Word, serial: int, *, scheduled: bool = False
    ) -> None:
        super().__init__(cycles.machine, instruction, word)
        self._cycles: Cycles = proxy(cycles)  # Which keeps its operations.
        self.state = self.machine.state
        self.serial = serial  # Its place among the run's instructions, or that of the macro that scheduled it.
        self.scheduled = scheduled
        self.reads: set[str] = set()
        self.writes: dict[str, tuple[Vector, Vector | None]] = {}  # Name -> the values, and the lanes that take them.
        self.cells: dict[Position, Term] = {}
        self.cells_read: Collection[Position] = ()
        self.settings = {}
        self._enabled: Vector | None = None
        # What the instruction asks of the pipeline.
        self.latency = self.chip.latencies.get(self.name, 1)
        self.exclusive = False  # The unit stalls all else until the latency has passed.
        self.unseen_reads: Container[str] = ()  # The registers that the interlock does not know it to use.
        self.unseen_writes: Container[str] = ()
        self.disputed_reads: Container[str] = ()  # Those on which the documents and a measurement disagree.
        self.stalls_needlessly = False  # The interlock takes it to use every register.
        self.second_cycle: Meaning | None = None
        self.latched: Vector = ()  # What it hands to its second cycle.
        self.forbids: Callable[[Operation], str] | None = None  # Why another may not run in the next cycle, or "".
        self.schedules: list[Scheduled] = []
        # What the rules of order need to know.
        self.forbids_next: Callable[[Operation], str] | None = None  # As `forbids`, of the next vector instruction.
        self.repeats_next = False  # The next vector instruction runs twice, however late it comes.
        self.backend: Literal["", "matrix", "packer", "packer setup"] = ""
        self.starts_macro = False
        self.sets_up = False  # It only writes a setting or a template.
        self.reloads = False  # It is known to see what a load macro stored in the cycle before.

    @property
    def occupies_unit(self) -> bool:
        return bool(self.unit) and self.name != self.chip.timing.vector_nop

    def unfold(self) -> None:
        """Comes before any work that mixes columns of lanes, or that depends on which terms the values are."""
        if self.machine.folded:
            raise Unfold

    def in_any_lane(self, conditions: Sequence[Term]) -> Term:
        if any(condition.value is None for condition in conditions):
            self.unfold()
        return any_of(conditions)

    def digest(self, terms: Sequence[Term]) -> str:
        self.unfold()
        return digest(terms, self.state.digests)

    def undefined(self, what: str = "") -> None:
        self.hazard("undefined-mode", f"{self.name} has no {what or f'mode {self.mode}'} on {self.chip.name}")

    def require(self, feature: str) -> None:
        self.machine.require(feature, self.name, self.word)

    def offers(self, feature: str) -> bool:
        """For a mode that needs a feature. Without it the instruction still runs, but not as meant."""
        self.machine.features_used.add(feature)
        if not self.has(feature):
            message = f"{self.instruction.text} needs the feature '{feature}', which {self.chip.name} lacks"
            self.hazard("undefined-mode", message)
        return self.has(feature)

    def setting(self, name: str) -> Any:
        return self.state.setting(name, self.word)

    def assume(self, *texts: str) -> None:
        self.machine.assumptions |= dict.fromkeys(texts)

    def lane_bit(self, mask: int) -> list[bool]:
        """For each lane, whether its configuration has all the bits of the mask."""
        return [config & mask == mask for config in self.setting(LANE_CONFIG)]

    def vector(self, name: str, *, watched: bool = True) -> Vector:
        """`watched` is false for the reads that a chip's interlock overlooks."""
        self.reads.add(name)
        return self._cycles.read(self, name, watched)

    def read(self, number: int, *, watched: bool = True) -> Vector:
        name = register(number)
        if name not in self.state.vectors and name not in self.state.fixed:
            raise self.unsupported(f"{self.chip.name} has no register {number}")
        return self.vector(name, watched=watched)

    def read_disputed(self, number: int) -> Vector:
        """For the reads that Blackhole's interlock sees by its documents, but overlooked on one card."""
        if register(number) not in self.reads:
            self.disputed_reads = [register(number)]
        return self.read(number)

    def stall_for(self, number: int) -> None:
        self._cycles.stall_for(self, register(number))

    def broadcast(self, bits: int) -> Vector:
        return (const(bits, self.chip.register_bits),) * self.chip.lanes

    def undefined_result(self, *operands: Term) -> Vector:
        """Values of which nothing is known. Two kernels share them only if they ask the very same thing."""
        name = self.digest([const(self.word.bits, 32), *operands])
        return self.state.arbitrary(f"undefined {name}", self.chip.register_bits)

    def arbitrary(self, kind: str) -> Vector:
        """Values of which nothing is known, new at each call.

        Only enabled lanes advance their generators, so two kernels share a draw just if the same lanes drew before.
        """
        state = self.state
        values = state.arbitrary(f"{state.skipped_draws}{kind}[{state.draws}]", self.chip.register_bits)
        if self.enabled != state.all_lanes:
            history = var(f"{state.skipped_draws}{state.draws}", 1)
            state.skipped_draws = f"after {self.digest([history, *self.enabled])} "
        state.draws += 1
        return values

    def flagged(self) -> Vector:
        """The lanes that predication lets run."""
        flags, on = self.vector(FLAGS), self.vector(PREDICATION)
        return flags if on == self.state.all_lanes else lanewise(Term.implies, on, flags)

    @property
    def enabled(self) -> Vector:
        if self._enabled is None:
            self._enabled, configs = self.flagged(), self.setting(LANE_CONFIG)
            if max(configs) >> _ROW_MASK:
                masked = [config >> _ROW_MASK + lane // 8 & 1 for lane, config in enumerate(configs)]
                self._enabled = tuple([FALSE if off else on for off, on in zip(masked, self._enabled, strict=True)])
        return self._enabled

    def map(self, formula: Callable[..., Term], *operands: Sequence[Term]) -> Vector:
        """The formula in each lane. The result holds in enabled lanes only, which lets earlier predication drop out."""
        if self.enabled == self.state.all_lanes:
            return lanewise(formula, *operands)
        return lanewise(lambda on, *values: formula(*[given(on, value) for value in values]), self.enabled, *operands)

    def write(self, number: int, values: Sequence[Term], where: Vector | None = None) -> None:
        """Writes the enabled lanes, or those of `where`. Constant registers ignore writes."""
        if register(number) in self.state.scratch:
            self.write_vector(register(number), values, where or self.enabled)

    def write_vector(self, name: str, values: Sequence[Term], where: Vector | None = None) -> None:
        """Writes all lanes, or those of `where`."""
        self.writes[name] = (tuple(values), None if where == self.state.all_lanes else where)

    def set_flags(self, values: Sequence[Term]) -> None:
        self.write_vector(FLAGS, values, self.enabled)

    def load(self, bits: int, positions: Sequence[Position]) -> list[Term]:
        """Reads logical cells, of either width, from Dst."""
        dst, self.cells_read = self.machine.dst, positions
        if bits != dst.bits:
            probe, blank = dst.fork(), const(0, bits)
            self.cells_read = [cell for position in positions for cell in probe.stored(*position, blank)]
        return [dst.load(bits, *position) for position in positions]

    def store(self, positions: Sequence[Position], cells: Sequence[Term], where: Vector) -> None:
        """Writes logical cells, of either width, to Dst."""
        dst = self.machine.dst
        for position, cell, on in zip(positions, cells, where, strict=True):
            if on is not FALSE:
                merged = cell if on is TRUE else ite(on, cell, dst.load(cell.width, *position))
                self.cells |= dst.stored(*position, merged)


def lanewise(formula: Callable[..., Term], *operands: Sequence[Any]) -> Vector:
    """The formula on each lane's operands, worked out once for lanes that have the same ones."""
    lanes = list(zip(*operands, strict=True))
    results = {lane: formula(*lane) for lane in dict.fromkeys(lanes)}
    return tuple([results[lane] for lane in lanes])


Instructions = Meanings[Operation]
