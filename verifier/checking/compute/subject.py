"""One compute kernel on one chip, as a job holds it."""

from verifier.base.events import Event, without_lines
from verifier.checking.job import Subject
from verifier.frontend.compute.build import ComputeBuild, ComputeProgram


class ComputeSubject(Subject, frozen=True, kw_only=True):
    build: ComputeBuild
    tested: bool = False  # Whether fuzzing is enough for a property that cannot be proved.

    @property
    def threads(self) -> tuple[tuple[Event, ...], ...]:
        """Empty if it could not be built."""
        return self.program.threads if isinstance(self.program, ComputeProgram) else ()

    def behaviour(self) -> object:
        events = [[without_lines(event) for event in thread] for thread in self.threads]
        return super().behaviour(), events, sorted(self.build.buffers.items())
