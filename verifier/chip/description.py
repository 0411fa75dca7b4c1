"""A chip is data. These are the keys of its `chip.toml`."""

from typing import Annotated

from msgspec import Meta, Struct

Bit = Annotated[int, Meta(ge=0, le=23)]
Count = Annotated[int, Meta(ge=1, le=4096)]


class Encoding(Struct, frozen=True, forbid_unknown_fields=True):
    opcode: Annotated[int, Meta(ge=0, le=255)]
    # Each operand's highest and lowest bit, in the argument order of the vendor's macros.
    fields: dict[str, tuple[Bit, Bit]] = {}
    feature: str = ""  # What a chip must have to run the instruction.
    unit: str = ""  # The part of the vector unit that runs it; empty for instructions of other units.

    def __post_init__(self) -> None:
        if any(high < low for high, low in self.fields.values()):
            raise ValueError("a field is written [highest bit, lowest bit]")

    def encode(self, *operands: int) -> int:
        placed = zip(operands, self.fields.values(), strict=True)
        return self.opcode << 24 | sum(value % (2 << high - low) << low for value, (high, low) in placed)

    def decode(self, bits: int) -> dict[str, int]:
        return {name: (bits >> low) % (2 << high - low) for name, (high, low) in self.fields.items()}


class Modes(Struct, frozen=True, forbid_unknown_fields=True):
    """The bits of an instruction's `mode` operand that mean something: always, and with each feature."""

    bits: int = 0
    features: dict[str, int] = {}


class ConfigMap(Struct, frozen=True, forbid_unknown_fields=True):
    """The registers that SETC16 writes. Modifier n has its parts at these numbers plus n."""

    dst_offset: int
    modifier_dst: int
    modifier_bias: int | None = None
    modifier_bank: int | None = None  # Only where instructions cannot name every modifier.
    ignored: tuple[tuple[int, int], ...] = ()  # First and last of each range that only other units read.
    kernels_own: tuple[int, ...] = ()  # Those among them that belong to the last two address modifiers.
    wait_for_sfpu: int = 0  # STALLWAIT's condition that the vector unit is idle.


class Packer(Struct, frozen=True, forbid_unknown_fields=True):
    """The registers that WRCFG writes for packer 0, and how the packer behaves."""

    row_mapping: int
    edge_masks: int  # The first of four.
    counters: int
    last_rewinds: bool = False  # Closing an output sets the position counter to 0. No bundled chip's does.
    assumptions: tuple[str, ...] = ()  # Printed with the verdicts of kernels that pack.


class Timing(Struct, frozen=True, forbid_unknown_fields=True):
    """What holds instructions back. The masks are those of STALLWAIT's operands `block` and `wait`."""

    vector_nop: str = ""  # The vector instruction that needs no unit, and never stalls.
    never_wait: tuple[str, ...] = ()  # Other instructions that no other thread's work can delay.
    blocks_vectors: int = 0
    blocked_by: dict[str, int] = {}  # For the instructions of other units.
    wait_for_matrix: int = 0
    wait_for_packer: int = 0
    wait_for_banks: int = 0  # The conditions on who holds SrcA and SrcB.
    default_block: int = 0  # What a mask of 0 stands for.
    default_wait: int = 0
    cycles_between_calls: int | None = None  # The fewest. None if the launch code waits for the vector unit.


class Chip(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    name: str
    support: str  # The folder under arch/ that holds its C++ headers.
    semantics: str  # The module of verifier.machine that gives its instructions their meaning.
    lanes: Count
    registers: Count  # Those that any instruction may write.
    register_bits: Count
    dst_rows: Annotated[int, Meta(ge=64, le=4096, multiple_of=64)]  # In the 16-bit view.
    dst_columns: Count
    stack_depth: Count
    local_bytes: Annotated[int, Meta(ge=1024, le=1 << 18, multiple_of=16)] = 4096  # A RISC-V core's own memory.
    replay_slots: Count = 32
    modifiers: Count
    zero_modifiers: tuple[int, ...]  # The address modifiers that the launch code sets to "no step".
    usual_steps: tuple[tuple[int, int], ...] = ()  # Modifiers that it sets for some operations only, and their steps.
    config: ConfigMap
    packer: Packer | None = None
    timing: Timing = Timing()
    source_halo_rows: int = 0  # The rows of SrcA before its first face.
    constants: dict[int, int] = {}  # Read-only register -> the bits in each of its lanes.
    features: tuple[str, ...] = ()
    errata: tuple[str, ...] = ()
    instructions: dict[str, Encoding]
    modes: dict[str, Modes] = {}  # For the instructions that do not use all four bits.
    latencies: dict[str, Count] = {}  # Cycles until a result can be read; 1 where none is given.
    latencies_from: str = ""  # The chip whose latencies these are, if they are borrowed.
    assumptions: tuple[str, ...] = ()  # Printed with each verdict.

    @property
    def latency_notes(self) -> list[str]:
        borrowed = f"{self.name} has no latencies of its own: cycles use those of {self.latencies_from}"
        return [borrowed] if self.latencies_from else []

    def __hash__(self) -> int:
        return hash(self.name)
