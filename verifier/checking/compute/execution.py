"""One run of a compute kernel on its chip's model, under its spec."""

from itertools import takewhile
from typing import Literal

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.events import Event, Push, Wait
from verifier.checking.compute.subject import ComputeSubject
from verifier.checking.specs import apply_spec, conditions
from verifier.checking.watchdog import cpu_limit
from verifier.frontend.compute.buffers import COUNTER_STRIDE, COUNTERS, addresses
from verifier.machine.core.core import Core
from verifier.machine.core.l1 import L1
from verifier.machine.core.records import Buffer, Outcome, Site
from verifier.machine.units.shapes import LINE
from verifier.spec.assumptions import assumption_from
from verifier.spec.buffers import ComputeKernel

_BYTES_FOR_A_SPEC = 64 << 10  # Buffers of this size give a spec as much time again.


class ComputeExecution:
    """`state` opens the names of what the core holds before the run, and `inputs` those of the inputs."""

    outcome: Outcome  # Unless it is `unsupported`.

    def __init__(self, subject: ComputeSubject, *, state: str = "", inputs: str = "", core: Core | None = None) -> None:
        self.subject, self.unsupported = subject, subject.unsupported
        self.addresses = addresses(subject.build.buffers)
        for number, buffer in subject.build.buffers.items():
            if buffer.capacity and buffer.capacity != buffer.pages and self.role(number) == "local":
                cause = "no reader or writer uses it, so `pages` is its size and it takes no `capacity`"
                raise InputError(f"{subject.build.origin}: buffer {number}: {cause}")
        self.core = core
        try:
            self.core = core or Core(subject.chip, prefix=state)
        except UnsupportedError as error:
            self.unsupported = str(error)
        self.kernel = ComputeKernel(self.core.l1 if self.core else L1(), self._run, subject.build, inputs)
        if subject.spec:
            size = sum(buffer.size for buffer in subject.build.buffers.values()) / _BYTES_FOR_A_SPEC
            apply_spec(subject.spec, self.kernel, subject.arguments, lambda: len(self.kernel.problem.claims), 1 + size)
        self.kernel.run()
        for text in subject.assume:
            for condition in conditions(assumption_from(text), self.kernel.inputs, "assume"):
                self.kernel.assume(condition, text)

    @cpu_limit(None)  # The kernel's time is not the spec's.
    def _run(self) -> None:
        if self.unsupported or not self.core:
            return
        try:
            self.outcome = self.core.run(self.subject.threads, buffers=self._buffers())
        except UnsupportedError as error:
            self.unsupported = str(error)

    def _buffers(self) -> list[Buffer]:
        return [
            Buffer(number, self.addresses[number], buffer.page_size, buffer.pages, self.role(number))
            for number, buffer in self.subject.build.buffers.items()
        ]

    def restored(self) -> dict[str, object]:
        """The set-up that `init` leaves, and that is the same again after `call`."""
        assert self.core
        core = Core(self.subject.chip)
        untouched = core.set_up()
        core.run([list(takewhile(_precedes_call, thread)) for thread in self.subject.threads], self._buffers())
        prepared, last = core.set_up(), self.core.set_up()
        return {name: value for name, value in prepared.items() if untouched.get(name) != value == last.get(name)}

    def role(self, number: int) -> Literal["input", "output", "local"]:
        buffer = self.subject.build.buffers[number]
        if buffer.input:
            return "local" if buffer.resident else "input"
        return "local" if self.read_back(number) or buffer.scratch or buffer.resident else "output"

    def read_back(self, number: int) -> Wait | None:
        """Where the kernel first waits for a buffer's pages."""
        counters = COUNTERS[number * COUNTER_STRIDE :][:COUNTER_STRIDE]
        unpack = self.subject.threads[0] if self.subject.threads else ()
        return next((event for event in unpack if isinstance(event, Wait) and event.address in counters), None)

    @property
    def delivered(self) -> list[int]:
        """The results that a writer takes. The kernel may keep pages of its own in a buffer that it reads back."""
        filled = [number for number in self.results if self.pages_left(number) > 0]
        plain = [number for number in filled if not self.read_back(number)]
        return [number for number in filled if number in plain or number in self.kernel.output_pages or not plain]

    @property
    def results(self) -> list[int]:
        """The buffers that hold what the kernel makes."""
        return [number for number, b in sorted(self.subject.build.buffers.items()) if not (b.input or b.scratch)]

    def extent(self, number: int) -> range:
        return range(self.addresses[number], self.addresses[number] + self.subject.build.buffers[number].size)

    def written(self, number: int) -> set[int]:
        """The lines of a buffer that the kernel wrote, by their offsets in it."""
        extent = self.extent(number)
        return {line - extent.start for line in self.outcome.written if line in extent}

    def pages_left(self, number: int) -> int:
        """Those that are pushed and not popped, and so reach the writer."""
        return self.outcome.pushed.get(number, 0) - self.outcome.popped.get(number, 0)

    def writer(self, address: int) -> Site | None:
        return self.outcome.written.get(address - address % LINE)

    @property
    def assumptions(self) -> list[str]:
        of_program = self.subject.program.assumptions if self.subject.program else ()
        return [*self.kernel.notes, *of_program, *(() if self.unsupported else self.outcome.assumptions)]


def _precedes_call(event: Event) -> bool:
    return all(frame.file != "<call>" for frame in (event.word if isinstance(event, Push) else event).stack)
