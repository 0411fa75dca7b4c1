"""The vendor's launch code: how a kernel's `init` and its calls reach the chip. Every check runs kernels through it."""

from collections.abc import Hashable
from itertools import chain

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.formats import format_named
from verifier.base.program import IDLE, SETTLED_CALL, Program, Stream, Word, half_of_call
from verifier.checking.job import Subject
from verifier.chip.description import Chip
from verifier.machine.columns import run_folded
from verifier.machine.dst import PACKED, Dst
from verifier.machine.machine import Machine
from verifier.machine.records import Hazard
from verifier.spec.layouts import FACE_ROWS, TILE_ROWS
from verifier.terms import variables

_FROM_SAVED_COUNTER = _SET_DST_COUNTER = 4  # SETRWC's operands `saved` and `mask`.


def program_of(subject: Subject) -> Program:
    """An empty one if the kernel could not be built, so that its spec still names its properties."""
    if subject.program and subject.program.is_idle:
        raise InputError(f"'{subject.kernel}': {IDLE}")
    return subject.program or Program((), ((),), (0,) * subject.build.chunks)


def entry_machine(subject: Subject, prefix: str = "") -> Machine:
    return Machine(subject.chip, format_named(subject.format).width, prefix)


class Launcher:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._build = subject, subject.build
        self._other_half = subject.other_half and not self._build.whole_dst
        program = program_of(subject)
        self._program = program.other_half if self._other_half and program.other_half else program
        self._faces = subject.faces or 1
        # A static variable may give each face other words. The front end then counts faces, not calls.
        self._counts_faces = self._faces > 1 and program.variable_states > 0
        self.calls = self._build.chunks if self._build.chunks > 1 else self._build.repeats
        if self._counts_faces:
            self.calls = max(1, self.calls // self._faces)

    @property
    def stops_short(self) -> bool:
        """Whether counting faces has left out calls, in which the static variables may be in some new state."""
        return self._counts_faces and self.calls < self._program.variable_states

    def schedule(self) -> list[Hashable]:
        """For each call, a key that it shares only with calls that are launched just as it is."""
        varied = min(self.calls, len(self._program.schedule) + SETTLED_CALL)
        keys = [(self._inits(number), self.half(number), *self._streams(number)) for number in range(varied)]
        return [*keys, *keys[-1:] * (self.calls - varied)]

    def distinct_calls(self) -> list[int]:
        """The number of the first call of each kind."""
        schedule = self.schedule()
        return sorted(map(schedule.index, set(schedule)))

    def chunk(self, number: int) -> int:
        """The call after the last chunk begins the next window, with no `init` before it."""
        return number % self.calls if self._build.chunks > 1 else number

    def half(self, number: int) -> int:
        return half_of_call(number, chunked=self._build.chunks > 1) if self._other_half else 0

    def prepare(self, machine: Machine, number: int, *, bf16_inputs: bool = False) -> None:
        """All that comes before a call: the copy that fills Dst, and `init` if it is due."""
        by_tree = program_of(self._subject).debug_bit_11 and machine.dst.bits == 32 and not bf16_inputs
        machine.dst.debug_bit_11 = by_tree if self._subject.debug_bit_11 is None else self._subject.debug_bit_11
        if self._inits(number):
            machine.begin_kernel()
            self._run(machine, self._program.init)

    def call(self, machine: Machine, number: int) -> None:
        """Leaves the machine as the kernel does: `Machine.end_call` comes before the next call."""
        if self._counts_faces and not self._faces_were_run():
            raise UnsupportedError(
                "this routine for one face changes a static variable: "
                "call it through the vendor's launcher, or set `faces = 1` if it runs only once for a tile"
            )
        faces = [self._program.calls[stream] for stream in self._streams(number)]
        step = _next_face(machine.chip) if self._faces > 1 else ()
        machine.begin_call(self.half(number), shares_dst=self._build.chunks > 1)
        self._run(machine, tuple(chain.from_iterable(face + step for face in faces)))

    def _inits(self, number: int) -> bool:
        return number == 0 or self._build.init_each_call

    def _streams(self, number: int) -> list[int]:
        schedule, faces = self._program.schedule, range(self._faces)
        numbers = [number * self._faces + face if self._counts_faces else self.chunk(number) for face in faces]
        return [schedule[min(each, len(schedule) - 1)] for each in numbers]  # The last stream repeats.

    def _faces_were_run(self) -> bool:
        """Whether the front end's calls followed each other as the faces do, with nothing else between them."""
        build = self._build
        interrupted = build.chunks > 1 or build.init_each_call or self._program is not program_of(self._subject)
        return not interrupted and build.repeats >= self._faces

    def _run(self, machine: Machine, stream: Stream) -> None:
        before, first_step = machine.dst.fork(), len(machine.steps)
        run_folded(machine, stream)
        if not self._build.whole_dst:
            _report_trespass(machine, before, first_step)


def _next_face(chip: Chip) -> Stream:
    """Two steps of the saved counter, with no reset and no wait."""
    operands = {"saved": _FROM_SAVED_COUNTER, "d": FACE_ROWS // 2, "mask": _SET_DST_COUNTER}
    encoding = chip.instructions["SETRWC"]
    return (Word(encoding.encode(*[operands.get(name, 0) for name in encoding.fields])),) * 2


def _report_trespass(machine: Machine, before: Dst, first_step: int) -> None:
    """The packer owns the other half of Dst. A load from there is harmless only if its value is dropped."""
    dst, steps = machine.dst, machine.steps[first_step:]
    own_tiles = dst.rows // 2 // TILE_ROWS

    def report(verb: str, tile: int, word: Word) -> None:
        message = f"it {verb} tile {tile}, but the math thread owns only tiles 0 to {own_tiles - 1}"
        machine.report(Hazard("dst-range", f'{message}; set `dst = "full"` if it has all of Dst', word))

    foreign = {row // TILE_ROWS: word for row, word in dst.visited.items() if row // TILE_ROWS >= own_tiles}
    if not foreign:
        return
    for step in steps:
        if tiles := {row // TILE_ROWS for row, _ in step.cells if dst.rows // 2 <= row < PACKED}:
            report("writes", min(tiles), step.word)
    cells = [dst.read(*cell) for step in steps for cell in step.cells]
    kept = set(variables(chain(cells, *machine.data().values())))
    for tile, word in foreign.items():
        rows = range(tile * TILE_ROWS, (tile + 1) * TILE_ROWS)
        if kept.intersection(variables(before.read(row, column) for row in rows for column in range(dst.columns))):
            report("keeps what it reads from", tile, word)
