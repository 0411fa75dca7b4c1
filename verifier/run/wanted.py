"""The chips and kernels that a user selected."""

from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase


@dataclass(frozen=True)
class Wanted:
    chips: Sequence[str] = ()  # None means all.
    patterns: Sequence[str] = ()

    def chip(self, name: str) -> bool:
        return not self.chips or name in self.chips

    def kernel(self, name: str) -> bool:
        """A pattern is a part of the name, or a glob for all of it."""
        return not self.patterns or any(pattern in name or fnmatchcase(name, pattern) for pattern in self.patterns)
