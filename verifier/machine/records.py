"""What a run leaves behind for reports."""

from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct

from verifier.base.program import Word
from verifier.machine.dst import Position
from verifier.machine.state import Vector
from verifier.terms import TRUE, Term

if TYPE_CHECKING:
    from verifier.machine.columns import Columns


class Hazard(Struct, frozen=True):
    rule: str
    message: str
    word: Word
    condition: Term = TRUE  # The inputs for which the rule is broken.
    blinding: bool = False  # The model cannot even tell what the kernel means to do here.


class Step(Struct):
    """One executed instruction."""

    word: Word  # For a replayed instruction, the recorded word; for a scheduled one, its SFPLOADMACRO.
    mnemonic: str
    text: str
    cycle: int
    writes: dict[str, Vector]  # The new content of each register (or the flags) that it wrote.
    cells: dict[Position, Term]  # The new content of each Dst cell that it wrote.
    replay: Word | None = None  # The REPLAY that issued it.
    scheduled: bool = False  # By a load macro, so it took no issue slot.
    fields: Mapping[str, int] = {}  # Its operands.
    settings: dict[str, Hashable] = {}  # Those that it wrote.
    columns: "Columns | None" = None  # What its terms stand for, if it ran folded.
