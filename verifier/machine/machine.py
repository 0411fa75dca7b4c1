"""A chip's math thread and vector unit, running instruction words on terms."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from copy import copy

from msgspec.msgpack import encode
from msgspec.structs import replace

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.base.results import Cost
from verifier.chip.decode import Decoder, Instruction
from verifier.chip.description import Chip
from verifier.machine import addressing, replay, sfpu, sfpu19
from verifier.machine.dst import Dst
from verifier.machine.operation import Meaning, Operation
from verifier.machine.pipeline import Pipeline
from verifier.machine.records import Hazard, Step
from verifier.machine.state import STACK, State, Vector
from verifier.machine.units import lone
from verifier.terms import Term

_SEMANTICS = {"sfpu": sfpu, "sfpu19": sfpu19}
_COMMON: dict[str, Meaning] = {**addressing.INSTRUCTIONS, **lone.INSTRUCTIONS}


class Machine:
    """Starts as a call finds the chip under the vendor's launch code. `prefix` begins each arbitrary value's name.

    The chip's `semantics` module supplies `INSTRUCTIONS`, and `enter(chip, state)` to add state of its own.
    """

    pipeline: Pipeline

    def __init__(self, chip: Chip, dst_bits: int, prefix: str = "") -> None:
        if dst_bits == 32 and "dst32" not in chip.features:
            raise UnsupportedError(f"a 32-bit format needs the feature 'dst32', which {chip.name} lacks")
        semantics = _SEMANTICS[chip.semantics]
        self.chip = chip
        self.dst = Dst(chip, dst_bits, prefix)
        self.state = State(chip, prefix)
        self.decoder = Decoder(chip)
        self.steps: list[Step] = []
        self.cycle = 0
        self.half = 0  # The half of Dst that the kernel is launched in. `dst` holds it first, whichever it is.
        self.shares_dst = False  # Whether the next call goes on in this Dst, with no hand-over to the packer between.
        self.after_execute: Meaning | None = None  # May change what each instruction is about to write.
        self.movable = True  # Whether all that has run would do the same at another Dst offset.
        self.folded = False  # Whether its terms mean something else in each column: see columns.py.
        self.tries_idling = True  # Whether it looks for the faults that pauses of the core may bring.
        self.features_used = {"dst32"} if dst_bits == 32 else set()
        self.assumptions: dict[str, None] = {}  # What the units that have run take for granted.
        self.hazard_counts: Counter[Hazard] = Counter()
        self._meanings: dict[str, Meaning] = _COMMON | semantics.INSTRUCTIONS
        self.state.settings |= lone.AFTER_RESET
        semantics.enter(chip, self.state)
        self.state.begin(addressing.kernel_settings(chip))

    def begin_kernel(self) -> None:
        """What the launch code does before a kernel's `init`. `changed` and `inherited` count from here."""
        self.state.begin(addressing.kernel_settings(self.chip))
        self.state.settings |= addressing.idle_settings(self.chip)
        del self.state.settings[addressing.OFFSET]  # It points at whichever tile was worked on last.

    def begin_call(self, half: int = 0, *, shares_dst: bool = False) -> None:
        self.half, self.shares_dst = half, shares_dst
        self.state.settings |= addressing.call_settings(self.chip, half * self.chip.dst_rows // 2)

    def end_call(self) -> None:
        """What the launch code does after a call. The records of that call go too."""
        self.state.settings |= addressing.idle_settings(self.chip) | {addressing.OFFSET: 0}
        self.steps, self.hazard_counts, self.dst.visited = [], Counter(), {}
        self.cycle = 0
        self.state.digests = {}

    def run(self, stream: Iterable[Word]) -> None:
        """Runs the words, then whatever they have scheduled."""
        self.pipeline, first_step, depth = Pipeline(self), len(self.steps), self._stack_depth()
        for instruction, word, replayed_by in replay.expand(self, stream):
            self.pipeline.issue(instruction, word, replayed_by)
        self.pipeline.drain()
        del self.pipeline  # It refers back to the machine, which would then outlive its last user.
        if self._stack_depth() != depth:
            last = next(step for step in reversed(self.steps[first_step:]) if STACK in step.writes)
            message = f"the flag stack ends with {self._stack_depth()} entries, but began with {depth}"
            self.report(Hazard("stack-unbalanced", message, last.word))

    def fork(self) -> "Machine":
        twin = copy(self)
        twin.dst, twin.state, twin.steps = self.dst.fork(), self.state.fork(), list(self.steps)
        twin.features_used, twin.hazard_counts = set(self.features_used), self.hazard_counts.copy()
        twin.assumptions = dict(self.assumptions)
        return twin

    def situation(self) -> Hashable:
        """All that a run can read or add to, but for its uses, Dst's cells and the names of new arbitrary values."""
        launch = self.half, self.shares_dst, self.after_execute, self.dst.bits, self.dst.debug_bit_11, self.tries_idling
        earlier = tuple((step.word, step.mnemonic, step.cycle) for step in self.steps)
        records = self.hazard_counts.items(), self.assumptions, self.dst.visited.items(), self.dst.garbled.items()
        return encode(self.chip), launch, earlier, *map(tuple, records), self.cycle, self.state.situation()

    def forget_uses(self) -> None:
        """Drops the notes that no run reads, so that a later call can be in the same situation as the first."""
        self.movable, self.features_used = True, set()
        self.state.forget_uses()

    def catch_up_with(self, other: "Machine") -> None:
        """Takes all but the steps and the data from one that has run on from the same situation, its uses forgotten."""
        other = other.fork()
        self.cycle, self.movable = other.cycle, self.movable and other.movable
        self.features_used |= other.features_used
        self.hazard_counts, self.assumptions = other.hazard_counts, other.assumptions
        self.dst.visited, self.dst.garbled = other.dst.visited, other.dst.garbled
        self.state.catch_up_with(other.state)

    @property
    def hazards(self) -> list[Hazard]:
        return list(self.hazard_counts)

    @property
    def cost(self) -> Cost:
        """Of all runs since the last call ended. Subtract an earlier cost to get that of one."""
        names = [step.mnemonic for step in self.steps]
        loads = names.count("SFPLOAD") + names.count("SFPLOADMACRO")
        return Cost(sum(not step.scheduled for step in self.steps), loads, names.count("SFPSTORE"), self.cycle)

    def control(self) -> Hashable:
        """All state that does not depend on the input."""
        return frozenset(self.state.settings.items()), self._stack_depth(), self.state.skipped_draws

    def data(self) -> dict[str, Vector]:
        """All state that may depend on the input, except Dst."""
        return dict(self.state.vectors)

    def set_data(self, name: str, terms: Sequence[Term]) -> None:
        if [term.width for term in terms] != [term.width for term in self.state.vectors[name]]:
            raise TypeError(f"the terms for {name} differ in number or width from those that it holds")
        self.state.vectors[name] = tuple(terms)

    def changed(self) -> list[str]:
        """The lasting state that differs from what the kernel found."""
        return self.state.changed()

    @property
    def inherited(self) -> dict[str, Word]:
        """The lasting state that the kernel read without having set it, with the first word that did so."""
        return self.state.inherited

    def _stack_depth(self) -> int:
        return len(self.state.vectors[STACK]) // (2 * self.chip.lanes)

    def report(self, hazard: Hazard) -> None:
        self.hazard_counts[hazard] += 1

    def require(self, feature: str, user: str, word: Word) -> None:
        if feature:
            self.features_used.add(feature)
            if feature not in self.chip.features:
                message = f"{user} needs the feature '{feature}', which {self.chip.name} lacks"
                raise UnsupportedError(f"{word.where}: {message}")

    def decode(self, word: Word) -> Instruction:
        instruction = self.decoder(word.bits)
        if instruction is None:
            message = f"instruction {word.bits:#010x} (opcode {word.bits >> 24:#04x}) is not modelled"
            raise UnsupportedError(f"{word.where}: {message} for {self.chip.name}")
        if word.overflow:
            self.report(Hazard("operand-overflow", word.overflow, word))
        return instruction

    def execute(self, op: Operation) -> None:
        op.require(self.chip.instructions[op.name].feature)
        if op.name not in self._meanings:
            raise op.unsupported(f"{op.name} is not modelled here")
        if rule := self.chip.modes.get(op.name):
            # The hardware ignores the bits that mean nothing.
            offered = [bits for feature, bits in rule.features.items() if op.mode & bits and op.offers(feature)]
            if op.mode & ~rule.bits & ~sum(rule.features.values()):
                op.undefined()
            op.mode &= rule.bits | sum(offered)
        self._meanings[op.name](op)
        if self.after_execute:
            self.after_execute(op)


def needs(chip: Chip, stream: Iterable[Word], dst_bits: int = 16) -> set[str]:
    """The features that the words use, whether or not the chip has them."""
    named = {encoding.feature for encoding in chip.instructions.values()} | {"dst32", "index_tracking"}
    machine = Machine(replace(chip, features=(*chip.features, *named)), dst_bits)
    machine.run(stream)
    return machine.features_used
