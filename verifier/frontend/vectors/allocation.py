"""Chooses registers. Our choice never shows: spills are free, and what the vendor's may destroy is unknown."""

from collections.abc import Collection, Iterable

from verifier.base.program import FIRST_SPILL_SLOT, Stream
from verifier.chip.decode import Decoder
from verifier.chip.description import Chip
from verifier.frontend.vectors.emission import Emitter
from verifier.frontend.vectors.homes import Lives, fixed_inputs, may_write, uses_registers
from verifier.frontend.vectors.operations import FIRST_TEMPLATE, OLD, ZERO, Operation, Value

_COPY_ALL_LANES = 2  # SFPMOV's mode.
_BF16, _UNSIGNED, _SIGNED, _LOWER_HALF = 0, 2, 4, 10  # SFPLOADI's modes.
_TABLES, _TABLE_ARGUMENT = ("SFPLUT", "SFPLUTFP32"), 3


def allocate(operations: list[Operation], chip: Chip, emitter: Emitter) -> Stream:
    operations = [part for op in operations for part in _split(op)]
    allocator = _Allocator(chip, Lives(operations, chip.registers), emitter)
    for time, op in enumerate(operations):
        allocator.add(time, op)
    allocator.settle()
    return emitter.stream()


def _split(op: Operation) -> list[Operation]:
    """An instruction that overwrites an operand cannot also merge its result with another value."""
    old = op.inputs.get(OLD)
    if old is None or (op.inputs.get("vd", old) is old and op.name not in _TABLES):
        return [op]
    move = Operation("SFPMOV", results=op.results, stack=op.stack)
    op.results = []
    move.take({"vc": op.add_result(), OLD: old})
    op.take({field: value for field, value in op.inputs.items() if field != OLD})
    return [op, move]


class _Allocator:
    def __init__(self, chip: Chip, lives: Lives, emitter: Emitter) -> None:
        self._lives, self._emitter, self._decode = lives, emitter, Decoder(chip)
        self._registers, self._fixed = range(chip.registers), chip.constants
        self._time = 0
        self._slots: dict[Value, int] = {}
        self._slots_used = 0
        self._locked: set[int] = set()  # The registers that the present operation needs.
        self._holders: list[Value | None] = [Value() for _ in self._registers]
        # What a raw instruction or a later call finds in each register. None if the compiler may have used it.
        self._kept = list(self._holders)

    def add(self, time: int, op: Operation) -> None:
        self._time, self._locked = time, set()
        if op.word:
            self._add_raw(op)
            return
        self._emitter.stack = op.stack
        fixed = fixed_inputs(op)
        for register, value in fixed.items():
            self._kept[register] = value
        if op.name == "read":
            self._read(op.fields["vd"], op.results[0])
        elif op.name != "write":
            for register, value in fixed.items():
                self._place(value, register)
            self._add_instruction(op)

    def _add_instruction(self, op: Operation) -> None:
        fields = {field: self._register_of(value) for field, value in op.inputs.items() if not field.startswith("L")}
        for value in op.results:
            for register in self._lives.homes(value):
                self._kept[register] = None
        if fields.get("vd", 0) >= FIRST_TEMPLATE and not op.results:
            fields["vd"] = self._writable(fields["vd"], ())
        targets = self._targets(op, fields)
        if op.name == "SFPARECIP":
            fields["imm"] = fields.get("vb", 0)
        if targets:
            fields["vd"] = targets[0]
        if op.name == "unset":
            self._emitter.move(targets[0], None)
        elif op.name == "constant":
            self._load_constant(targets[0], op.fields["imm"])
        else:
            reads = self._registers if op.name in ("SFPTRANSP", "SFPSWAP") else self._locked
            self._emitter.emit(op.name, reads, **(op.fields | fields))
        for register, value in zip(targets, op.results, strict=True):
            self._holders[register] = value

    def _targets(self, op: Operation, fields: dict[str, int]) -> list[int]:
        """The registers of the results. Where one must be an operand's, `fields` is changed to match."""
        if op.name == "SFPTRANSP":  # It transposes the other four registers too.
            for register in self._registers:
                self._kept[register] = None
                self._release(register)
            self._lose_values_in(self._registers[len(op.results) :])
            return list(range(len(op.results)))
        if op.name in _TABLES:
            self._release(_TABLE_ARGUMENT)
            return [_TABLE_ARGUMENT]
        if not op.results:
            return []
        homes = self._lives.homes(op.results[0])
        if op.name == "SFPSWAP":
            first = self._writable(fields["vd"], homes)
            fields["vc"] = self._writable(fields["vc"], (), shared=fields["vc"] == first)
            return [first, fields["vc"]]
        if (source := fields.get("vd", fields.get(OLD))) is not None:
            return [self._writable(source, homes)]
        if dying := [r for r in sorted(self._locked) if r in homes and self._is_spare(r)]:
            return dying[:1]
        register = self._claim(homes)
        if op.predicated:
            self._emitter.move(register, ZERO)
        return [register]

    def _load_constant(self, register: int, bits: int) -> None:
        upper, lower = divmod(bits, 1 << 16)
        if not upper or bits >= 0xFFFF8000:
            self._emitter.emit("SFPLOADI", (), vd=register, mode=_SIGNED if upper else _UNSIGNED, imm=lower)
            return
        self._emitter.emit("SFPLOADI", (), vd=register, mode=_BF16, imm=upper)
        if lower:
            self._emitter.emit("SFPLOADI", (), vd=register, mode=_LOWER_HALF, imm=lower)

    def _read(self, register: int, value: Value) -> None:
        if kept := self._kept[register]:
            self._place(kept, register)
        self._kept[register] = value
        self._release(register)
        if not kept:
            self._emitter.move(register, None)
        self._holders[register] = value

    def _add_raw(self, op: Operation) -> None:
        assert op.word
        instruction = self._decode(op.word.bits)
        if not uses_registers(instruction):
            self._emitter.pass_on(op.word)
            return
        self.settle()
        self._lose_values_in([register for register in self._registers if may_write(instruction, register)])
        self._emitter.hand_over(op.word)

    def settle(self) -> None:
        """Leaves the registers as the vendor's code would, and all values that are still needed in slots."""
        self._locked = set()
        for register, value in enumerate(self._kept):
            if value:
                self._place(value, register)
        doubtful = [register for register in self._registers if not self._kept[register]]
        self._kept = [Value() for _ in self._registers]
        for register in self._registers:
            self._release(register)
        for register in doubtful:
            self._emitter.move(register, None)
        self._holders = list(self._kept)

    def _lose_values_in(self, registers: Collection[int]) -> None:
        self._slots = {value: slot for value, slot in self._slots.items() if self._is_needed(value)}
        for value in self._slots:
            if value.maker and any(register in registers for register in self._lives.visits(value)):
                self._emitter.move(self._slots[value], None)

    def _is_needed(self, value: Value, by_this_operation: bool = False) -> bool:
        return self._lives.ends.get(value, -1) + by_this_operation > self._time or value in self._kept

    def _is_spare(self, register: int) -> bool:
        """Whether the present operation may overwrite it."""
        value = self._holders[register]
        return value is None or not self._is_needed(value)

    def _release(self, register: int) -> None:
        """Spills the register's value if it is still needed, and is nowhere else."""
        value, self._holders[register] = self._holders[register], None
        if value is None or value.register is not None or value in self._holders or value in self._slots:
            return
        if self._is_needed(value, by_this_operation=register not in self._locked):
            self._slots[value] = FIRST_SPILL_SLOT + self._slots_used
            self._slots_used += 1
            self._emitter.move(self._slots[value], register)

    def _claim(self, preferred: Iterable[int]) -> int:
        candidates = [register for register in (*preferred, *self._registers) if register not in self._locked]
        register = min(candidates, key=lambda register: not self._is_spare(register))
        self._release(register)
        self._locked.add(register)
        return register

    def _register_of(self, value: Value) -> int:
        if value.register is not None:
            return value.register
        if value not in self._holders:
            self._place(value, self._claim(self._lives.homes(value)))
        register = self._holders.index(value)
        self._locked.add(register)
        return register

    def _place(self, value: Value, register: int) -> None:
        if self._holders[register] is not value:
            self._locked.discard(register)
            self._release(register)
            if value.register is None and value not in self._holders:
                self._emitter.move(register, self._slots[value])
            elif value.register in self._fixed and value.bits is not None:  # A kernel may have changed any other.
                self._load_constant(register, value.bits)
            else:
                self._copy(register, self._holders.index(value) if value.register is None else value.register)
            self._holders[register] = value
        self._locked.add(register)

    def _writable(self, source: int, preferred: Iterable[int], shared: bool = False) -> int:
        """A register with the same content, which the present operation may overwrite."""
        if source in self._registers and self._is_spare(source) and not shared:
            return source
        register = self._claim(preferred)
        self._copy(register, source)
        return register

    def _copy(self, target: int, source: int) -> None:
        self._emitter.emit("SFPMOV", (source,), vc=source, vd=target, mode=_COPY_ALL_LANES)
