"""One call of a kernel on its chip's model, under its spec."""

from collections.abc import Iterable, Set
from functools import cached_property

from msgspec.structs import replace

from verifier.base.errors import UnsupportedError, choose
from verifier.base.formats import BF16, format_named
from verifier.base.grouping import grouped
from verifier.base.results import WHOLE_DST
from verifier.checking.job import Output, Subject
from verifier.checking.launcher import Launcher, entry_machine, program_of
from verifier.checking.specs import apply_spec, conditions
from verifier.checking.watchdog import cpu_limit
from verifier.machine.dst import Position, whole_row
from verifier.machine.machine import Machine
from verifier.spec import Kernel
from verifier.spec.assumptions import assumption_from
from verifier.spec.claims import Claim
from verifier.spec.layouts import COLUMNS, FACE, FACE_ROWS, FACES, LAYOUTS, TILE_ROWS
from verifier.terms import TRUE, Origin, Term, variables


class Execution:
    """Takes the machine over. No input replaces the `kept` cells, which hold what an earlier call has left."""

    def __init__(
        self,
        subject: Subject,
        machine: Machine,
        chunk: int = 0,
        *,
        name_all_cells: bool = False,
        kept: Set[Position] = frozenset(),
    ) -> None:
        self.subject, self.machine, self.unsupported = subject, machine, subject.unsupported
        self.start, self.chunk, self.kept = machine.fork(), chunk, kept
        self._launcher = Launcher(subject)
        self._later_claims: list[Claim] = []
        numbered = self._launcher.chunk(chunk) if chunk or subject.build.chunks > 1 else None
        self.kernel = Kernel(machine, self._launch, format_named(subject.format), numbered, kept)
        if not subject.spec and (name_all_cells or subject.assume):
            self.kernel.name_all_cells(WHOLE_DST, machine.dst.rows // (1 if subject.build.whole_dst else 2))
        self._first_outputs = subject.outputs
        if (subject.faces or 1) > 1 and (subject.spec or subject.outputs):
            self.kernel.declare_next_face = self._declare_next_face
            self._first_outputs = {name: each for name, each in subject.outputs.items() if _in_first_face(each)}
        self._declare()
        self.kernel.declare_next_face = None  # An output that reaches past one face is compared just as it is named.
        self._declare_outputs({name: each for name, each in subject.outputs.items() if name not in self._first_outputs})
        self.kernel.problem.claims += self._later_claims
        if chunk and not numbered:
            self.kernel.problem.circumstances.append("when chunk 0 comes again with no `init` before it")
        elif numbered and numbered < chunk:
            self.kernel.problem.circumstances.append("in a later window")
        if self._launcher.half(chunk):
            self.kernel.problem.circumstances.append("in the second half of Dst")
        for text in subject.assume:
            for condition in self.conditions(text, "assume"):
                if subject.spec or not any(Origin.CARRIED in each.origin for each in variables([condition])):
                    self.kernel.assume(condition, text)

    def _declare(self) -> None:
        """The first output launches the kernel."""
        if self.subject.spec:
            apply_spec(self.subject.spec, self.kernel, self.subject.arguments, self._own_claims)
        self._declare_outputs(self._first_outputs)
        self.kernel.run()

    def _declare_outputs(self, outputs: dict[str, Output]) -> None:
        for name, output in outputs.items():
            self.kernel.output(name, output.tile, rows=output.rows, layout=output.layout, format=output.format)

    def _declare_next_face(self) -> None:
        """A later face's spec finishes first. Its claims wait, so that the first face's faults are the ones shown."""
        claims = self.kernel.problem.claims
        count = len(claims)
        self._declare()
        self._later_claims[:0] = claims[count:]
        del claims[count:]

    @cpu_limit(None)  # The kernel's time is not the spec's.
    def _launch(self) -> None:
        formats = {grid.format for grid in self.kernel.inputs.values()}
        try:
            self._launcher.prepare(self.machine, self.chunk, bf16_inputs=formats == {BF16})
            before_call = self.machine.cost
            self._launcher.call(self.machine, self.chunk)
            self.cost = self.machine.cost - before_call
        except UnsupportedError as error:
            self.unsupported = str(error)

    def _own_claims(self) -> int:
        return len(self.kernel.problem.claims) + len(self._later_claims) - self.kernel.unchanged_claims

    def conditions(self, text: str, key: str) -> list[Term]:
        """A manifest's condition, for each element of the inputs that it names."""
        line, inputs = assumption_from(text), self.kernel.inputs
        more_inputs_later = self.subject.spec and self.subject.spec.chunked and self.kernel.first_chunk
        if more_inputs_later and not inputs.keys() >= set(line.names):
            return []  # It may be about what earlier chunks leave. The next chunk finds a misspelt name.
        return conditions(line, inputs, key)

    @property
    def assumptions(self) -> list[str]:
        return [*self.kernel.notes, *self.machine.assumptions, *program_of(self.subject).assumptions]

    @property
    def has_real_cost(self) -> bool:
        """The instructions of lowered vector code are ours, and not the vendor's."""
        return not self.unsupported and not any(step.word.lowered for step in self.machine.steps)

    @property
    def written(self) -> set[Position]:
        return {cell for step in self.machine.steps for cell in step.cells}

    def is_renewed(self, cell: Position) -> bool:
        """Whether the same call, made again, is known to find new data there. With no spec, only outputs' tiles are."""
        return bool(self.subject.spec) or not self._output_tiles or cell[0] // TILE_ROWS in self._output_tiles

    @cached_property
    def _output_tiles(self) -> set[int]:
        return self.kernel.output_tiles

    @property
    def widens_dst(self) -> bool:
        """Whether it uses a 16-bit Dst as a 32-bit one, in which each row takes two."""
        return self.machine.dst.bits == 16 and "dst32" in self.machine.features_used

    @property
    def _written_in_own_view(self) -> set[Position]:
        return {(whole_row(row), column) for row, column in self.written} if self.widens_dst else set(self.written)

    @property
    def keeps_to_first_faces(self) -> bool:
        if self.subject.spec and not self.kernel.declares_first_faces:
            return False
        return all(row % TILE_ROWS < FACE_ROWS for row, _ in self._written_in_own_view)

    @property
    def handles_one_face(self) -> bool:
        """Whether it is a routine for the vendor's launcher to call once for each face.

        A spec of one face says so even if the kernel runs over, which is then the fault to be found.
        """
        if not self.subject.spec:
            is_just_a_face = self.keeps_to_first_faces and self._fills_a_face(self._written_in_own_view)
            return is_just_a_face or self._has_a_face_for_result()
        outputs = self.kernel.output_cells
        whole_tiles = {(row + face * FACE_ROWS, column) for row, column in outputs for face in range(FACES)}
        is_for_a_face = self.kernel.declares_first_faces and self._fills_a_face(outputs)
        if is_for_a_face and whole_tiles <= self.written and not self.kernel.guarded(whole_tiles):
            raise UnsupportedError(
                "its spec is for one face, but it writes whole tiles: widen the spec, or set `faces`"
            )
        return is_for_a_face and not whole_tiles <= self.written

    def _has_a_face_for_result(self) -> bool:
        """Whether it fills just the first face of a compared tile, and no whole one, wherever it keeps scratch."""
        by_tile = grouped(self.written, lambda cell: cell[0] // TILE_ROWS)
        compared = [by_tile.get(tile, []) for tile in self.kernel.output_tiles or by_tile]
        return any(map(self._fills_a_face, compared)) and all(len(cells) < FACES * len(FACE) for cells in compared)

    def _fills_a_face(self, cells: Iterable[Position]) -> bool:
        return {(row % TILE_ROWS, column) for row, column in cells if row < self.machine.dst.rows} == FACE

    def hazard_claims(self) -> list[Claim]:
        found = [
            Claim("hazard-free", ~hazard.condition, message=f"{hazard.rule}: {hazard.message}", word=hazard.word)
            for hazard in self.machine.hazards
        ]
        return [Claim("hazard-free", TRUE), *found]


def _in_first_face(output: Output) -> bool:
    channels, dst_row = choose("layout", output.layout, LAYOUTS)
    return dst_row(output.rows - 1, channels // COLUMNS - 1) < FACE_ROWS


def with_faces(subject: Subject) -> Subject:
    """Settles how often the launcher calls it for one tile, unless its entry says so."""
    if subject.faces:
        return subject
    return replace(subject, faces=FACES if Execution(subject, entry_machine(subject)).handles_one_face else 1)
