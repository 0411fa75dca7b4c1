"""The chips and kernels that a user selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from verifier.base.spellings import our_spelling


@dataclass
class Wanted:
    chips: Sequence[str] = ()  # None means all.
    patterns: Sequence[str] = ()

    def __post_init__(self) -> None:
        self.chips = [our_spelling(name) for name in self.chips]

    def chip(self, name: str) -> bool:
        return not self.chips or name in self.chips

    def kernel(self, name: str) -> bool:
        """A pattern is a part of the name, or a glob for all of it."""
        return not self.patterns or any(pattern in name or fnmatchcase(name, pattern) for pattern in self.patterns)
