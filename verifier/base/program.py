"""What the front end hands to the chip models: instruction words with their source lines."""

from msgspec import Struct


class Location(Struct, frozen=True):
    file: str
    line: int
    function: str = ""
    text: str = ""  # The source line itself, so that a report needs no access to the file.

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Word(Struct, frozen=True, omit_defaults=True):
    bits: int
    # The kernel line that issued the word, then the calls that led to it.
    stack: tuple[Location, ...] = ()
    # Says which operand did not fit its field, where the front end saw that happen.
    overflow: str = ""

    @property
    def location(self) -> Location | None:
        return self.stack[0] if self.stack else None

    @property
    def where(self) -> str:
        return str(self.location or f"word {self.bits:08x}")


Stream = tuple[Word, ...]


class Program(Struct, frozen=True):
    init: Stream
    # The distinct streams that `call` issues, and which of them it issues for chunk 0, 1, 2 and so on.
    calls: tuple[Stream, ...]
    schedule: tuple[int, ...] = (0,)
    changes_variables: bool = False  # Whether `init` or a call changes a static variable.
    files: tuple[str, ...] = ()  # Those that it was built from, but for the compiler's, ours and a downloaded tree's.

    def call(self, chunk: int) -> Stream:
        return self.calls[self.schedule[min(chunk, len(self.schedule) - 1)]]

    def streams(self, calls: int) -> tuple[int, ...]:
        """The schedule of at least that many calls. Its last stream repeats."""
        return self.schedule + self.schedule[-1:] * (calls - len(self.schedule))
