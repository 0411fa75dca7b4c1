"""Runs a kernel's instruction streams on its chip's model, under its spec."""

import traceback
from collections.abc import Hashable
from contextlib import suppress
from functools import cached_property

from verifier.claims import Claim
from verifier.errors import InputError, UnsupportedError, unknown_name
from verifier.formats import format_named
from verifier.jobs import Subject
from verifier.machine.machine import Machine
from verifier.program import Program
from verifier.spec import Kernel
from verifier.spec.assumptions import Assumption
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import TRUE, Term, var

WHOLE_DST = "dst"


class Execution:
    """One call of a kernel, from a state that covers every way of reaching that chunk."""

    def __init__(self, runs: "Runs", chunk: int, *, name_all_cells: bool) -> None:
        subject = self.subject = runs.subject
        self.unsupported = subject.unsupported
        self.machine = runs.machine_before(chunk)
        self._streams = runs.program.init if chunk == 0 else None, runs.program.calls[runs.program.schedule[chunk]]
        self.kernel = Kernel(self.machine, self._run, format_named(subject.format), chunk if runs.chunks > 1 else None)
        if subject.spec:
            self._apply_spec()
        else:
            if name_all_cells or subject.assume:
                self.kernel.input(WHOLE_DST, 0, rows=self.machine.dst.rows, layout="dst")
            for name, output in subject.outputs.items():
                self.kernel.output(name, output.tile, rows=output.rows, layout=output.layout, format=output.format)
        self.kernel.run()
        for text in subject.assume:
            self._assume(Assumption(text))

    def _run(self) -> None:
        self.before = self.machine.fork()
        init, call = self._streams
        try:
            if init is not None:
                self.machine.run(init)
                self.machine.launch()
            before_call = self.machine.cost
            self.machine.run(call)
            self.cost = self.machine.cost - before_call
        except UnsupportedError as error:
            self.unsupported = str(error)

    def _apply_spec(self) -> None:
        spec = self.subject.spec
        assert spec
        try:
            spec.load()(self.kernel, **self.subject.arguments)
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.file]
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"spec '{spec.name}' ({spec.file}:{lines[-1] if lines else 1}): {cause}") from None
        if not self.kernel.outputs:
            raise InputError(f"spec '{spec.name}' ({spec.file}) declares no output")

    def _assume(self, assumption: Assumption) -> None:
        inputs = self.kernel.inputs
        for name in set(assumption.names) - set(inputs):
            raise InputError(f"assume {assumption.text!r}: {unknown_name('input', name, inputs)}")
        grids = [inputs[name] for name in assumption.names]
        if len({(grid.rows, grid.channels) for grid in grids}) > 1:
            raise InputError(f"assume {assumption.text!r}: its inputs differ in shape")
        condition = assumption.over([(grid.name, grid.format) for grid in grids])
        for at in grids[0]:
            self.kernel.assume(condition([grid[at] for grid in grids]), assumption.text)

    @cached_property
    def changed(self) -> list[tuple[int, int]]:
        """The Dst cells that the kernel may have changed."""
        return sorted(
            cell for cell, term in self.machine.dst.cells().items() if term is not self.before.dst.read(*cell)
        )

    def frame_claims(self) -> list[Claim]:
        claims = [Claim("frame", TRUE)]
        for cell in self.changed:
            if cell[0] // TILE_ROWS not in self.kernel.tiles:
                (place, now), (_, before) = self.kernel.cell(self.machine, cell), self.kernel.cell(self.before, cell)
                claims.append(Claim("frame", now.eq(before), place, now, before))
        return claims

    def hazard_claims(self) -> list[Claim]:
        found = [
            Claim("hazard-free", ~hazard.condition, message=f"{hazard.rule}: {hazard.message}", word=hazard.word)
            for hazard in self.machine.hazards
        ]
        return [Claim("hazard-free", TRUE), *found]


class Runs:
    """The calls of one kernel for chunk 0, 1, 2 and so on."""

    def __init__(self, subject: Subject, prefix: str = "") -> None:
        self.subject, self._prefix, self.chunks = subject, prefix, subject.build.chunks
        self.program = subject.program or Program((), ((),), (0,) * self.chunks)
        if subject.program and not any(subject.program.calls):
            raise InputError(f"the call of '{subject.kernel}' issues no instruction, so there is nothing to check")

    def machine_before(self, chunk: int) -> Machine:
        if chunk == 0:
            return Machine(self.subject.chip, format_named(self.subject.format).width, self._prefix)
        return self._states[0][self._states[1][chunk]].fork()

    def situation(self, chunk: int) -> Hashable:
        """Equal for two chunks that issue the same stream from the same state."""
        return chunk and (self._states[1][chunk], self.program.schedule[chunk])

    @cached_property
    def _states(self) -> tuple[list[Machine], list[int]]:
        """The distinct states between calls, and which of them each chunk starts from.

        Counters and settings carry over exactly. Dst, and any register that a call changes, become arbitrary.
        """
        start = self.machine_before(0)
        with suppress(UnsupportedError):  # Chunk 0 reports it, and so for the calls below.
            start.run(self.program.init)
        start.launch()
        after_init = start.data()
        machines, numbers, starts = [start], dict[Hashable, int](), [0]
        successor: dict[tuple[int, int], int] = {}
        for stream in self.program.schedule[:-1]:
            step = starts[-1], stream
            if step not in successor:
                machine = machines[starts[-1]].fork()
                with suppress(UnsupportedError):
                    machine.run(self.program.calls[stream])
                self._forget_work(machine, after_init)
                successor[step] = numbers.setdefault((machine.control(), *machine.data().items()), len(machines))
                if successor[step] == len(machines):
                    machines.append(machine)
            starts.append(successor[step])
        return machines, starts

    def _forget_work(self, machine: Machine, after_init: dict[str, tuple[Term, ...]]) -> None:
        machine.launch()
        machine.dst.forget(f"{self._prefix}later ")
        machine.steps = []
        for name, terms in machine.data().items():
            if terms != after_init.get(name) and any(term.value is None for term in terms):
                arbitrary = [var(f"{self._prefix}later {name}[{lane}]", term.width) for lane, term in enumerate(terms)]
                machine.set_data(name, tuple(arbitrary))
