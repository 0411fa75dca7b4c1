"""What a check finds. These records are the stored formats: add fields with defaults, and change none."""

from collections.abc import Iterable
from operator import sub
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import astuple, replace

from verifier.base.profiles import Profile
from verifier.base.program import Location

FORMAT = 1
WHOLE_DST = "dst"  # The input of a kernel with no spec. Its rows and channels are Dst's own: 64 of 16 to a tile.
ISOLATED = "isolated"  # The property of a sequence.
Verdict = Literal["proved", "refuted", "tested", "unknown", "unsupported"]
# From the verdict that says least against a kernel to the one that says most.
SEVERITY: tuple[Verdict, ...] = ("proved", "tested", "unknown", "unsupported", "refuted")


class Value(Struct, omit_defaults=True):
    """An input, an output or a piece of entry state."""

    name: str
    bits: Annotated[str, Meta(pattern="^0[xX][0-9a-fA-F]{1,16}$")]
    number: str
    format: str
    row: int | None = None
    channel: int | None = None
    cell: tuple[int, int] | None = None  # Dst row and column.
    deciding: bool = False  # Not just background: the failure needs this value.
    buffer: int | None = None  # For a compute kernel: the circular buffer that holds it,
    address: int | None = None  # and where in L1.

    @property
    def label(self) -> str:
        return self.name if self.row is None else f"{self.name}[{self.row}][{self.channel}]"


class Move(Struct):
    """An instruction that moved the wrong element."""

    instruction: str
    target: str
    location: Location | None
    blamed: bool = False


class Fault(Struct):
    """A broken rule of the chip."""

    message: str
    location: Location | None


class Counterexample(Struct, omit_defaults=True, kw_only=True):
    summary: str
    inputs: list[Value] = []  # All that the failed claim reads. The rest of the tile does not matter.
    expected: Value | None = None
    actual: Value | None = None
    sides: tuple[str, str] = ("expected", "actual")
    chunk: int | None = None
    location: Location | None = None  # Where the wrong element won, or else where the result was last written.
    callers: list[Location] = []
    path: list[Move] = []
    faults: list[Fault] = []
    file: str = ""  # Where it is saved, for `tensix-verify replay`.


class Part(Struct, omit_defaults=True):
    """The verdict on one output of a comparison."""

    name: str
    verdict: Verdict
    scratch: bool = False  # Shown, but not counted.
    note: str = ""
    only_on_ties: bool = False  # Proved equal wherever no two inputs tie.
    counterexample: Counterexample | None = None


class Cost(Struct):
    instructions: int
    loads: int
    stores: int
    cycles: int

    def __sub__(self, earlier: "Cost") -> "Cost":
        return Cost(*map(sub, astuple(self), astuple(earlier)))


class Result(Struct, omit_defaults=True, kw_only=True):
    kernel: str
    chip: str
    format: str
    property: str
    verdict: Verdict
    seconds: float
    cases: int
    method: str = ""  # How it was proved or refuted.
    reason: str = ""  # Why it is undecided.
    assumptions: list[str] = []  # With the bounds.
    counterexample: Counterexample | None = None
    known: str | None = None  # The manifest's note, if this is a known finding.
    against: str = ""  # The kernel or chip that it is compared with.
    parts: list[Part] = []
    cost: Cost | None = None
    reference_cost: Cost | None = None
    leaves: list[str] = []  # With `hazard-free`: the state that the kernel leaves changed,
    inherits: list[str] = []  # and the state that it reads without setting.
    notes: list[str] = []
    manifest: str = ""
    cached: bool = False
    max_ulp: float | None = None  # With `accuracy`: the worst error.
    profile: Profile | None = None  # What a sweep measured,
    reference_profile: Profile | None = None  # and in a `diff`, what it measured of the old version.

    def timeless(self) -> "Result":
        """Without what differs from run to run, so that a job which builds on it keeps its key in the cache."""
        return replace(self, seconds=0, cached=False)

    def status(self) -> int:
        """The exit status that this result alone would give."""
        if self.known is not None:
            return {"refuted": 0, "proved": 1}.get(self.verdict, 3)
        return {"proved": 0, "tested": 0, "refuted": 1}.get(self.verdict, 3)


class Report(Struct):
    format: int
    results: list[Result]
    notes: list[str] = []  # What belongs to no result, such as a removed kernel.
    error: str = ""  # Why the run did not finish.
    version: str = ""  # Of tensix-verify.
    commit: str = ""  # Of the checkout that holds the first manifest, as `git describe` gives it.

    def status(self) -> int:
        statuses = {result.status() for result in self.results}
        return 2 if self.error else 1 if 1 in statuses else max(statuses, default=0)


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=SEVERITY.index)
