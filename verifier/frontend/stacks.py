"""Chooses the source lines that a reader wants to see for an instruction."""

import re
from collections.abc import Iterable
from pathlib import Path

from verifier.base.program import Location
from verifier.frontend import limits
from verifier.frontend.harness import MAIN

# Among a tree's headers, those that hold kernels rather than the helpers which kernels call.
KERNEL_HEADER = re.compile(r"ckernel_sfpu_(?!load_config).*")


class Stacks:
    def __init__(self, snippets: dict[str, str], library: Iterable[Path], source: Path | None) -> None:
        self._snippets, self._library, self._source = snippets, tuple(library), source
        self._texts = {name: text.split("\n") for name, text in snippets.items()}
        self._located: dict[Location, tuple[int, Location]] = {}

    def of(self, frames: Iterable[Location]) -> tuple[Location, ...]:
        """Takes an instruction's own line, then those of the calls that led to it.

        Returns the lines in kernels. Failing those, the manifest's own line; failing that, the lines in helpers.
        """
        ranked = [self._locate(frame) for frame in frames if not frame.file.endswith(MAIN)]
        best = min((rank for rank, _ in ranked), default=0)
        return tuple(location for rank, location in ranked if rank == best)

    @property
    def files(self) -> list[Path]:
        """Those that lines were quoted from."""
        return [Path(name) for name in self._texts if name not in self._snippets and self._texts[name]]

    def _locate(self, frame: Location) -> tuple[int, Location]:
        if frame not in self._located:
            if frame.file in self._snippets:
                rank, name = 1, frame.file
            else:
                path = Path(frame.file).resolve()
                rank, name = 2 * self._is_helper(path), str(path)
            if name not in self._texts:
                self._texts[name] = _read_lines(Path(name))
            text = "".join(self._texts[name][frame.line - 1 : frame.line]).strip()
            self._located[frame] = rank, Location(name, frame.line, frame.function, text)
        return self._located[frame]

    def _is_helper(self, path: Path) -> bool:
        if path == self._source or KERNEL_HEADER.fullmatch(path.name):
            return False
        return any(path.is_relative_to(folder) for folder in self._library)


def _read_lines(path: Path) -> list[str]:
    if not path.is_file() or path.stat().st_size > limits.SOURCE_BYTES:
        return []
    return path.read_text("utf-8-sig", "replace").split("\n")
