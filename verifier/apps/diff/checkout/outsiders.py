"""What the code around tt-llk does with its functions: its own tests, and tt-metal with ttnn, or a release of those."""

import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.tokens import SUFFIXES
from verifier.apps.diff.checkout.assertions import only_asserts
from verifier.apps.diff.checkout.versions import Versions, is_device_code
from verifier.frontend.compute.trees import released_kernels
from verifier.frontend.trees import LENDER
from verifier.frontend.wheels import wheel_headers

_PUBLIC = re.compile(r"_llk_\w+|_(calculate|init)_\w+")  # The vendor's marks of a function that is there for tt-metal.
_OF_A_COMPUTE_KERNEL = re.compile(r"/ttnn/cpp/.*(/kernel_lib/|/kernel\w*/(?!dataflow/))")


class Outsiders:
    def __init__(self, versions: Versions) -> None:
        self._versions, self._root = versions, versions.roots["new"]

    def may_call(self, function: Function) -> bool:
        """Then its callers in the tree do not show all that a change to it does."""
        return bool(_PUBLIC.fullmatch(function.name)) or self.do_call(function)

    def do_call(self, function: Function) -> bool:
        return not all(map(only_asserts, self._mentions(function.name, self._paths)))

    def use_from_afar(self, name: str) -> bool:
        """Whether it has users that are not followed."""
        followed = {path for path in self._versions.libraries["new"].paths if is_device_code(path, self._root)}
        return not all(map(only_asserts, self._mentions(name, [p for p in self._paths if p not in followed])))

    def is_for_assertions(self, function: Function) -> bool:
        """Whether it gives a truth value that some assertion asks for, and nothing else does."""
        paths = [*self._versions.libraries["new"].paths, *self._paths]
        if function.returns != "bool":
            return False
        mentions = list(self._mentions(function.name, paths))
        return bool(mentions) and all(map(only_asserts, mentions))

    def _mentions(self, name: str, paths: list[Path]) -> Iterator[Piece]:
        for source in (source for path in paths if name in (source := self._versions.sources[path]).text):
            for piece in source.pieces:
                is_own = piece.place.function and piece.place.function.name == name
                if not is_own and any(token.text == name for token in piece.tokens):
                    yield piece

    @cached_property
    def _paths(self) -> list[Path]:
        root, chip = self._root, self._versions.chip.support
        is_metal = (root / "tt_metal").is_dir()
        metal = (root if is_metal else wheel_headers(LENDER) / "ttnn") / "tt_metal/hw"
        operations = (root if is_metal else released_kernels(LENDER)) / "ttnn/cpp"
        folders = [root / "tests/sources", root / "tests/helpers", metal / "inc/api", *metal.glob(f"ckernels/{chip}*")]
        found = [path for folder in folders for path in sorted(folder.rglob("*"))]
        found += [path for path in sorted(operations.rglob("*")) if _OF_A_COMPUTE_KERNEL.search(path.as_posix())]
        return [path for path in found if path.suffix in SUFFIXES and path.is_file()]
