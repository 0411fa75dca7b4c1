"""Where a variable comes from. Verdicts turn on this, and never on its name."""

from enum import Flag, auto


class Origin(Flag):
    INPUT = auto()  # An element that a spec declares.
    STATE = auto()  # What the chip may hold or draw: any value of it can really occur.
    UNSPECIFIED = auto()  # A result that the chip's sources leave open. The chip gives one value, but which is unknown.
    CARRIED = auto()  # Stands for whatever earlier calls have left, so for more values than may be able to occur.
    EARLIER_CALL = auto()  # With one of the others: it belongs to a call that came before the checked one.
    AUXILIARY = auto()  # The prover makes it for one query. No claim has one, so it is distinct from all of theirs.
