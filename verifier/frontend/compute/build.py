"""What to build for a compute kernel, and what comes of it."""

from verifier.base.events import Event
from verifier.base.program import Program
from verifier.frontend.build import Build
from verifier.frontend.compute.buffers import CircularBuffer

Arguments = tuple[int, ...] | dict[str, int]  # By position, or by name.
FIDELITIES = {"LoFi": 0, "HiFi2": 2, "HiFi3": 3, "HiFi4": 4}


class ComputeBuild(Build, frozen=True, kw_only=True):
    """`startup`, `init` and `call` are the kernel's body. Without them, the source's own entry point runs."""

    startup: str = ""
    call: str = ""
    buffers: dict[int, CircularBuffer]
    compile_args: Arguments = ()
    runtime_args: Arguments = ()
    common_args: Arguments = ()
    fidelity: str = "HiFi4"
    approximate: bool = False
    precise_bfp: bool = False

    def snippets(self) -> dict[str, str]:
        return {"<startup>": self.startup} | super().snippets()


class ComputeProgram(Program, frozen=True, kw_only=True):
    """Its threads take the place of `init` and `calls`, which are empty."""

    threads: tuple[tuple[Event, ...], ...]
    source: str  # The file that was built.


def values_of(arguments: Arguments) -> list[int]:
    """As the kernel gets them."""
    return [value % (1 << 32) for value in (arguments.values() if isinstance(arguments, dict) else arguments)]
