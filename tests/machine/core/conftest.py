"""A hand-written compute kernel that copies faces from buffer 0 to buffer 16, and ways to change it.

Each line is an instruction, or one of:
    set FIELD=VALUE...          every instance of shared fields, or FIELD.N for one
    store FIELD=VALUE           the same from the RISC-V core
    own FIELD.N=VALUE...        the thread's own fields
    macro N LINE                a word of the macro-op's configuration
    wait pushed|popped BUFFER COUNT, count pushed|popped BUFFER COUNT, sync, sync_macros
A line may end in `# label`, by which a test replaces it.
"""

from functools import cache

import pytest

from verifier.base.events import THREADS, Load, Push, Store, Sync, Wait
from verifier.base.program import Location, Word
from verifier.chip.loading import load_chip
from verifier.machine.core.core import Core
from verifier.machine.core.description import describe
from verifier.machine.core.records import Buffer
from verifier.machine.units.formats import DataFormat

INPUT, OUTPUT, PAGE = 0x10000, 0x80000, 0x400  # A page holds a face of any format.

UNPACK_SETUP = """
set unpack_uncompressed=1 unpack_to_dst=0 unpack_transposes=0 unpack_tilizes=0 unpack_shift=0 add_source_position=0
set tile_x_size=256 described_x_size=256 tile_y_size=1 tile_z_size=1 source_position=64
set unpack_in_format={given} unpack_out_format={held}  # unpack formats
own whole_bank_addresses.0=1 unpack_context.0=0
SETADCXX counters=3 last=255  # unpack span
SETADCXY counters=3 mask=10
SETADCZW counters=3 mask=15  # unpack setup
"""
UNPACK = """
wait pushed 0 {done}  # wait front
set unpack_address={input}  # unpack address
UNPACR multi_context=1 give=1  # unpack
STALLWAIT block=scalar wait=unpacker_0  # unpacked
count popped 0 {done}  # pop
"""
MATH_SETUP = """
ZEROACC mode=3
SEMINIT semaphores=2 maximum=1  # semaphore
set force_a_format=0 source_format={held} wide_dst={wide} wide_vectors={wide} integer_math=0 keep_subnormals=0
own keep_bank.0=0 dst_offset.0=0 source_steps.0=0 dst_step.0=0 bias_step.0=0  # modifier
SETRWC mask=15  # math setup
"""
MATH = """
SEMWAIT block=matrix,sync semaphores=2 while_full=1  # acquire
MOVA2D mode=2; MOVA2D mode=2 source=8 address=8; SETRWC release=1  # math
STALLWAIT block=sync wait=matrix,vector  # computed
SEMPOST semaphores=2  # commit
"""
PACK_SETUP = """
set intermediate_format={intermediate} pack_in_format={intermediate} pack_out_format={wanted} pack_wide={wide}
set pack_raw=0 pack_rounds_to_tf32=0 pack_uncompressed=1 pack_accumulates=0 pack_without_zero_flags=0 relu_mode=0
set pack_y_stride={stride} pack_row_offset=0 pack_exponent_section=1
set edge_mask=0xFFFF row_mapping=0 row_mapping_choice=0 position_limit=16  # masks
own packer_steps.0=1 packer_steps.1=0x20
SETADCXX counters=4 last=15
SETADCXY counters=4 mask=10
SETADCZW counters=4 mask=15
macro 0 1; macro 1 16; macro 2 NOP; macro 3 NOP; macro 5 PACR packers=1; macro 6 NOP  # macro
macro 7 PACR packers=1 modifier=1 last=1  # pack setup
"""
PACK = """
SEMWAIT block=packer,sync semaphores=2 while_zero=1  # wait
wait popped 16 {free}  # reserve
set pack_address={output}  # pack address
MOP template=1  # pack
STALLWAIT block=matrix,scalar wait=packer_0  # packed
ZEROACC mode=3  # clear
SEMGET semaphores=2  # release
count pushed 16 {done}  # push
"""


class Assembler:
    def __init__(self, chip):
        self.description = describe(chip)
        self.instructions = self.description.extend(chip).instructions

    def word(self, name, *operands, **numbers):
        numbers |= {field: self.number(field, text) for field, text in (each.split("=") for each in operands)}
        encoding = self.instructions[name]
        assert numbers.keys() <= encoding.fields.keys(), name
        return encoding.encode(*[numbers.get(field, 0) for field in encoding.fields])

    def number(self, field, text):
        if text in DataFormat.__members__:
            return DataFormat[text]
        if text[0].isdigit():
            return int(text, 0)
        names = text.replace("_", " ").split(",")
        if field == "wait":
            return sum(1 << self.description.waits.conditions.index(name) for name in names)
        masks = [self.description.units[name].blocked_by for name in names]
        return sum({1 << mask.bit_length() - 1 for mask in masks})

    def fields(self, table, settings):
        for setting in settings:
            target, text = setting.split("=")
            name, _, index = target.partition(".")
            instances = table.get(name, ())
            for field in [instances[int(index)]] if index and instances else instances:
                yield field, self.number(name, text) << field.low

    def counter(self, which, buffer):
        return 0xFFB40000 + 0x1000 * int(buffer) + getattr(self.description, f"{which}_counter")

    def events(self, verb, *rest, stack):
        def push(*operands, **numbers):
            return Push(Word(self.word(*operands, **numbers), stack))

        if verb == "set":
            for field, bits in self.fields(self.description.fields, rest):
                for byte in (byte for byte in range(4) if field.mask >> 8 * byte & 0xFF):
                    yield push(f"RMWCIB{byte}", mask=field.mask >> 8 * byte, value=bits >> 8 * byte, register=field[0])
        elif verb == "store":
            for field, bits in self.fields(self.description.fields, rest):
                yield Store(0xFFEF0000 + 4 * field.register, bits, stack)
        elif verb == "own":
            for field, bits in self.fields(self.description.thread_fields, rest):
                yield push("SETC16", register=field.register, value=bits)
        elif verb == "macro":
            yield Store(
                0xFFB80000 + 4 * int(rest[0]), int(rest[1]) if rest[1].isdigit() else self.word(*rest[1:]), stack
            )
        elif verb == "wait":
            yield Wait(self.counter(*rest[:2]), int(rest[2]), 0xFFFF, stack)
        elif verb == "count":
            yield push("SETDMAREG", half=2, low=int(rest[2]))
            yield push("STOREREG", scalar=1, word=self.counter(*rest[:2]) - 0xFFB00000 >> 2)
        elif verb.startswith("sync"):
            yield Sync(0xFFE80008 if verb == "sync_macros" else 0xFFE80004, stack)
        elif verb in ("Store", "Load", "Wait"):
            yield {"Store": Store, "Load": Load, "Wait": Wait}[verb](*[int(each, 0) for each in rest], stack)
        elif verb == "word":
            yield Push(Word(int(rest[0], 0), stack))
        else:
            yield push(verb, *rest)


class Kernel:
    """`changes` maps a label to the text that replaces its line, in which `...` stands for the line itself."""

    def __init__(self, chip, changes=None, *, pages=2, given="BF16", wanted="BF16", wide=False, **formats):
        self.chip, self.pages, self.changes = chip, pages, changes or {}
        self.given, self.wanted = DataFormat[given], DataFormat[wanted]
        intermediate = formats.get("intermediate", "FP32" if wide else "BF16")
        self.names = {"given": given, "held": given, "wanted": wanted, "intermediate": intermediate} | formats
        self.names |= {"wide": int(wide), "stride": 16 * DataFormat[intermediate].bytes}
        self.buffers = [Buffer(0, INPUT, PAGE, pages, "input"), Buffer(16, OUTPUT, PAGE, pages, "output")]
        self._labels = set()

    def threads(self):
        texts = zip(THREADS, (UNPACK_SETUP, MATH_SETUP, PACK_SETUP), (UNPACK, MATH, PACK), strict=True)
        threads = [
            [
                *self._events(name, setup, 0),
                *(each for page in range(self.pages) for each in self._events(name, body, page)),
            ]
            for name, setup, body in texts
        ]
        assert self.changes.keys() <= self._labels
        return threads

    def _events(self, thread, text, page):
        assembler = Assembler(self.chip)
        places = {
            "input": (INPUT + page * PAGE) // 16 - 1,
            "output": (OUTPUT + page * PAGE) // 16 - 1,
            "done": page + 1,
            "free": page + 1 - self.pages,
        }
        for number, line in enumerate(text.splitlines()):
            line, _, label = line.partition("  # ")
            self._labels.add(label)
            line = self.changes.get(label, "...").replace("...", line).format(**self.names, **places)
            for statement in filter(str.strip, line.split(";")):
                yield from assembler.events(*statement.split(), stack=(Location(f"{thread}.cpp", number, text=label),))

    def run(self, *faces, core=None):
        """Each face is a list of terms, which fill an input page from its start."""
        self.core = core or Core(self.chip)
        for page, terms in enumerate(faces):
            self.core.l1.write(INPUT + page * PAGE, terms)
        return self.core.run(self.threads(), self.buffers)

    def output(self, page=0, count=256, width=None, skip=0):
        return self.core.l1.read(OUTPUT + page * PAGE + skip, width or self.wanted.bits, count)


@pytest.fixture(params=["wormhole", "blackhole"])
def chip(request):
    return _chip(request.param)


_chip = cache(load_chip)


@pytest.fixture
def kernel(chip):
    return lambda *changes, **options: Kernel(chip, *changes, **options)
