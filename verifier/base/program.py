"""What the front end hands to the chip models: instruction words with their source lines."""

from collections.abc import Hashable

from msgspec import Struct

IDLE = "its call issues no instruction, so there is nothing to check"
FIRST_SPILL_SLOT = 32  # Lower numbers in a `Move` are registers.


class Location(Struct, frozen=True):
    file: str
    line: int
    function: str = ""
    text: str = ""  # The source line itself, so that a report needs no access to the file.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Move(Struct, frozen=True, array_like=True):
    """A copy of all lanes that takes no time, by which lowered vector code hides our choice of registers."""

    target: int
    source: int | None  # None leaves a value of which nothing is known.


class Word(Struct, frozen=True, omit_defaults=True):
    bits: int
    # The kernel line that issued the word, then the calls that led to it.
    stack: tuple[Location, ...] = ()
    # Says which operand did not fit its field, where the front end saw that happen.
    overflow: str = ""
    lowered: bool = False  # Made by our model of the vendor's compiler, whose own instructions and cycles may differ.
    before: tuple[Move, ...] = ()
    after: tuple[Move, ...] = ()

    @property
    def effect(self) -> Hashable:
        """Equal for two words that do the same."""
        return self.bits, self.before, self.after

    @property
    def location(self) -> Location | None:
        return self.stack[0] if self.stack else None

    @property
    def where(self) -> str:
        return str(self.location or f"word {self.bits:08x}")


Stream = tuple[Word, ...]
SETTLED_CALL = 2  # From this call on, `half_of_call` gives one answer.


def half_of_call(call: int, *, chunked: bool) -> int:
    """The half of Dst that each call gets in a kernel's second run. In the first run, all get half 0.

    Chunks share one Dst. Other calls change halves both ways, which shows a kernel that remembers where it was.
    """
    return 0 if call == 1 and not chunked else 1


class Program(Struct, frozen=True):
    init: Stream
    # The distinct streams that `call` issues, and which of them it issues for chunk 0, 1, 2 and so on.
    calls: tuple[Stream, ...]
    schedule: tuple[int, ...] = (0,)
    variable_states: int = 0  # How many states `init` and the calls put the static variables in.
    static_doubt: str = ""  # Why those may give a later window or launch other words.
    seeds: tuple[tuple[str, int], ...] = ()  # Each that it gives the random numbers, after when it does so.
    files: tuple[str, ...] = ()  # Those that it was built from, but for the compiler's, ours and a downloaded tree's.
    # The same kernel when it is launched as `half_of_call` says, if its code asks which half it has.
    other_half: "Program | None" = None
    debug_bit_11: bool = False  # Whether its tree sets that bit when it fills a 32-bit Dst.
    assumptions: tuple[str, ...] = ()  # What every verdict on it rests on.
    # What the vendor's compiler may make of the same vector code instead. A property must hold for each.
    alternatives: "tuple[Program, ...]" = ()
    reading: str = ""  # What an alternative supposes of that compiler.

    @property
    def is_idle(self) -> bool:
        """Whether its calls issue nothing. A compute kernel has no calls."""
        return bool(self.calls) and not any(self.calls)

    def call(self, chunk: int) -> Stream:
        return self.calls[self.schedule[min(chunk, len(self.schedule) - 1)]]

    def streams(self, calls: int) -> tuple[int, ...]:
        """The schedule of at least that many calls. Its last stream repeats."""
        return self.schedule + self.schedule[-1:] * (calls - len(self.schedule))


def instructions(program: Program) -> object:
    """What it issues, whichever lines that comes from."""
    streams = [[word.effect for word in stream] for stream in (program.init, *program.calls)]
    others = [instructions(other) for other in (program.other_half, *program.alternatives) if other]
    return streams, program.schedule, program.debug_bit_11, others, *program.seeds
