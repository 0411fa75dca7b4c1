"""Runs a kernel's instruction streams on its chip's model, under its spec."""

import traceback

from verifier.base.errors import InputError, UnsupportedError, require_known
from verifier.base.formats import format_named
from verifier.base.program import Program
from verifier.base.results import WHOLE_DST
from verifier.checking.job import Subject
from verifier.checking.watchdog import cpu_limit
from verifier.machine.columns import run_folded
from verifier.machine.machine import Machine
from verifier.spec import Kernel
from verifier.spec.assumptions import Assumption, assumption_from
from verifier.spec.claims import Claim
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import TRUE

SPEC_SECONDS = 20


class Execution:
    """One call of a kernel, on a machine that it takes over. `init` runs before chunk 0."""

    def __init__(self, subject: Subject, machine: Machine, chunk: int = 0, *, name_all_cells: bool = False) -> None:
        self.subject, self.machine, self.unsupported = subject, machine, subject.unsupported
        program = program_of(subject)
        self._streams = program.init if chunk == 0 else None, program.call(chunk)
        numbered = chunk if chunk or subject.build.chunks > 1 else None
        self.kernel = Kernel(machine, self._run, format_named(subject.format), numbered)
        if subject.spec:
            self._apply_spec()
        else:
            if name_all_cells or subject.assume:
                self.kernel.input(WHOLE_DST, 0, rows=self.machine.dst.rows, layout="dst")
            for name, output in subject.outputs.items():
                self.kernel.output(name, output.tile, rows=output.rows, layout=output.layout, format=output.format)
        self.kernel.run()
        for text in subject.assume:
            self._assume(assumption_from(text))

    @cpu_limit(None)  # The kernel's time is not the spec's.
    def _run(self) -> None:
        init, call = self._streams
        try:
            if init is not None:
                run_folded(self.machine, init)
                self.machine.launch()
            before_call = self.machine.cost
            run_folded(self.machine, call)
            self.cost = self.machine.cost - before_call
        except UnsupportedError as error:
            self.unsupported = str(error)

    def _apply_spec(self) -> None:
        spec = self.subject.spec
        assert spec
        try:
            with cpu_limit(SPEC_SECONDS):
                if spec.load()(self.kernel, **self.subject.arguments) is not None:
                    raise InputError("what a spec returns is not checked: state it with `claim` or `expect`")
        except (Exception, SystemExit) as error:
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.file]
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            raise InputError(f"spec '{spec.name}' ({spec.file}:{lines[-1] if lines else 1}): {cause}") from None
        if not self.kernel.outputs:
            raise InputError(f"spec '{spec.name}' ({spec.file}) declares no output")

    def _assume(self, assumption: Assumption) -> None:
        inputs = self.kernel.inputs
        more_inputs_later = self.subject.spec and self.subject.spec.chunked and self.kernel.first_chunk
        if more_inputs_later and not inputs.keys() >= set(assumption.names):
            return  # It may be about what earlier chunks leave. The next chunk finds a misspelt name.
        require_known("input", assumption.names, inputs, f"assume {assumption.text!r}")
        grids = [inputs[name] for name in assumption.names]
        if len({(grid.rows, grid.channels) for grid in grids}) > 1:
            raise InputError(f"assume {assumption.text!r}: its inputs differ in shape")
        condition = assumption.over(*[grid.format for grid in grids])
        for at in grids[0]:
            self.kernel.assume(condition([grid[at] for grid in grids]), assumption.text)

    @property
    def assumptions(self) -> list[str]:
        return [*self.kernel.notes, *self.machine.assumptions]

    def claim_frame(self) -> None:
        kernel = self.kernel
        kernel.problem.claims.append(Claim("frame", TRUE))
        kernel.claim_unchanged("frame", [cell for cell in kernel.changed if cell[0] // TILE_ROWS not in kernel.tiles])

    def hazard_claims(self) -> list[Claim]:
        found = [
            Claim("hazard-free", ~hazard.condition, message=f"{hazard.rule}: {hazard.message}", word=hazard.word)
            for hazard in self.machine.hazards
        ]
        return [Claim("hazard-free", TRUE), *found]


def program_of(subject: Subject) -> Program:
    """An empty one if the kernel could not be built, so that its spec still names its properties."""
    if subject.program and not any(subject.program.calls):
        raise InputError(f"the call of '{subject.kernel}' issues no instruction, so there is nothing to check")
    return subject.program or Program((), ((),), (0,) * subject.build.chunks)


def entry_machine(subject: Subject, prefix: str = "") -> Machine:
    return Machine(subject.chip, format_named(subject.format).width, prefix)
