"""Runs the three threads of a compute kernel on one core."""

from collections.abc import Iterator, Sequence

from verifier.base.events import THREADS, Event
from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.machine.addressing import OFFSET
from verifier.machine.core.backend import Backend
from verifier.machine.core.dst import UPPER_HALVES
from verifier.machine.core.ordering import Moment, Timeline
from verifier.machine.core.records import Buffer, Outcome, Site, Unfinished
from verifier.machine.core.registers import field_name
from verifier.machine.core.riscv import RiscV
from verifier.machine.core.thread import Haste, Thread
from verifier.machine.core.unpacker import AIMED_AT_DST
from verifier.machine.core.vector import VectorUnit
from verifier.machine.units import packer
from verifier.machine.units.shapes import Bits

_AT_REST = "the kernel finds the state that the vendor's routines never set as it is after reset: see docs/core.md"
# Where a chip takes these to be at rest, the vendor's routines return them to 0, and none sets them up.
_TO_RESTORE = ("configuration_bank", "modifier_bank", "fidelity_base", "unpack_offset", "pack_accumulates")


class Core:
    """Starts as the firmware leaves it, or with `reset` as recorded cases do. `prefix` begins each variable's name.

    The threads run in one order. `Outcome.races` says whether any other could give another result.
    """

    def __init__(self, chip: Chip, prefix: str = "", *, reset: bool = False) -> None:
        self._backend = Backend(chip, prefix, zeroed=reset)
        self._vector_unit = VectorUnit(self._backend, prefix)
        self._cores = [RiscV(Thread(number, self._backend, self._vector_unit)) for number in range(len(THREADS))]
        self._firmware = Timeline()
        self.l1 = self._backend.l1

    def run(self, threads: Sequence[Sequence[Event]], buffers: Sequence[Buffer] = ()) -> Outcome:
        """All state carries over to the next run, but for the counts of the circular buffers."""
        backend, start = self._backend, self._launch()
        inherited = dict(self._unrestored())
        for buffer in buffers:
            backend.buffer(buffer.number).attach(buffer, start)
        for core, events in zip(self._cores, threads, strict=True):
            core.begin(events, start)
        while any(self._advance(haste) for haste in Haste):
            pass
        obstacles = [obstacle for core in self._cores if (obstacle := core.obstacle())]
        stuck = [Unfinished(site, f"waits for ever for {reason}") for site, reason in obstacles]
        unrestored = [
            Unfinished(site, f"leaves {what} changed, which the next kernel takes to be 0")
            for what, site in self._unrestored()
            if what not in inherited
        ]
        return Outcome(
            unfinished=stuck or [*self._left_undone(), *unrestored],
            deadlocked=bool(stuck),
            races=list(backend.races.found.values()),
            hazards=list(backend.hazards),
            written=backend.written,
            pushed={number: buffer.pushed.value for number, buffer in backend.buffers.items()},
            popped={number: buffer.popped.value for number, buffer in backend.buffers.items()},
            blocks=backend.blocks,
            left_changed=dict(self._left_changed()),
            settings={f.what: (f.first_written, f.value) for f in backend.configuration.fields[0].values()},
            assumptions=[*([] if backend.zeroed else [_AT_REST]), *backend.assumptions],
            instructions=backend.instructions,
        )

    def set_up(self) -> dict[str, object]:
        """All that an init may have prepared for later calls."""
        fields = self._backend.configuration.fields[0].values()
        found = {field.what: field.value for field in fields} | self._vector_unit.set_up
        for core in self._cores:
            words = {f"word {number} of the macro-op": word for number, word in enumerate(core.macro_words)}
            own = {**core.thread.settings, **core.front.state.settings, **words}
            found |= {f"the {core.thread.name} thread's {name}": value for name, value in own.items() if name != OFFSET}
        return {name: value.effect if isinstance(value, Word) else value for name, value in found.items()}

    def _launch(self) -> Moment:
        """The firmware waits for all that the last kernel has started."""
        backend = self._backend
        ends = [end for core in self._cores for end in core.latest()]
        for end in [*ends, *(buffer.last_outside for buffer in backend.buffers.values())]:
            self._firmware.follow(end)
        self._vector_unit.wait_until_idle()
        backend.begin_run()
        return self._firmware.step(Site("firmware", "the launch"))

    def _advance(self, haste: Haste) -> bool:
        """Lets each thread go as far as it can in step, or else the first that can take one hasty step."""
        moved = False
        for core in self._cores:
            if core.advance(haste):
                moved = True
                while core.advance(Haste.IN_STEP):
                    pass
                self._vector_unit.finish()
                if haste > Haste.IN_STEP:
                    break
        return moved

    def _left_changed(self) -> Iterator[tuple[str, object]]:
        backend = self._backend
        first_bank, second_bank = backend.configuration.fields
        fields = [field for (name, _), field in first_bank.items() if name in backend.description.at_rest]
        fields += [field for instance, field in second_bank.items() if field is not first_bank[instance]]
        names = (packer.position_name, packer.column_name)
        positions = [backend.unit_register(name(each)) for each in range(backend.description.packers) for name in names]
        modes = [backend.unit_register(name) for name in (UPPER_HALVES, AIMED_AT_DST)]
        yield from ((each.what, each.value) for each in (*fields, *positions, *modes) if each.value != 0)
        yield from self._vector_unit.left_changed.items()
        for thread in (core.thread for core in self._cores):
            changed = [name for name in thread.at_rest if thread.settings[name] != 0]
            yield from ((f"the {thread.name} thread's {name}", thread.settings[name]) for name in changed)
            if (zero := thread.scalars[0]).value != Bits(0):
                yield f"the {thread.name} thread's {zero.what}", zero.value

    def _unrestored(self) -> Iterator[tuple[str, Site]]:
        names = [name for name in _TO_RESTORE if name in self._backend.description.at_rest]
        for (name, _), field in self._backend.configuration.fields[0].items():
            if name in names and field.value != 0 and field.changed_by:
                yield field.what, field.changed_by.site
        for thread in (core.thread for core in self._cores):
            for setting in (field_name((name, 0)) for name in names):
                if thread.settings.get(setting):
                    yield f"the {thread.name} thread's {setting}", Site(thread.name, "the end")

    def _left_undone(self) -> Iterator[Unfinished]:
        """Whatever would hang or corrupt the next kernel, or never reach the writer."""
        backend = self._backend
        for buffer in backend.buffers.values():
            yield from buffer.unpushed(backend.written)
        for number in range(backend.description.packers):
            output = backend.unit_register(packer.stream_names(number)[0])
            if output.value and output.changed_by:
                yield Unfinished(output.changed_by.site, f"leaves {output.what} open")
        for number, site in backend.mutexes.items():
            yield Unfinished(site, f"takes mutex {number}, which is never freed")
        for mailbox in filter(None, backend.mailboxes.values()):
            yield Unfinished(mailbox[0][1].site, "posts a word to a mailbox, which is never read")
        for semaphore in backend.semaphores:
            if semaphore.value and semaphore.last_post:
                yield Unfinished(semaphore.last_post.site, f"raises {semaphore.what}, which is never lowered again")
        for bank in (bank for source in backend.sources for bank in source.banks):
            if bank.is_given and bank.handed:
                yield Unfinished(bank.handed.site, f"gives {bank.name} to the matrix unit, which never hands it back")
        if last := self._vector_unit.open_branch:
            yield Unfinished(last, "ends the vector work with entries left on the flag stack")
        for core in self._cores:
            if word := core.recorder.recording:
                yield Unfinished(Site(core.thread.name, "REPLAY", word.stack), core.recorder.shortfall)
