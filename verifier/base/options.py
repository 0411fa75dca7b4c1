"""The settings of a run that can change its results."""

from typing import Literal

from msgspec import Struct

from verifier.base.errors import InputError

MOST_CASES = 10**9
LONGEST_TIMEOUT = 7 * 24 * 3600


class Options(Struct, frozen=True, kw_only=True):
    only: Literal["fuzz", "prove", "replay"] | None = None  # "replay" runs saved inputs alone.
    cases: int = 4096
    seed: int = 0
    timeout: float = 60  # Seconds for the proof of one property.
    exhaust: Literal[16, 32] = 16  # The most input bits for a proof by exhaustion.
    plain_inputs: bool = False  # Fuzz with normally distributed values alone, to measure what that misses.

    def __post_init__(self) -> None:
        if not 1 <= self.cases <= MOST_CASES:
            raise InputError(f"cases must be from 1 to {MOST_CASES:,}, not {self.cases}")
        if not 0 < self.timeout <= LONGEST_TIMEOUT:
            raise InputError(f"timeout must be above 0 and at most {LONGEST_TIMEOUT:,} seconds, not {self.timeout}")
        if not 0 <= self.seed < 1 << 63:
            raise InputError(f"seed must be from 0 to 2^63 - 1, not {self.seed}")
