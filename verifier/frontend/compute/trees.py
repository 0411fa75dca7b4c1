"""The folders that a compute kernel needs beyond a tree's headers, and which file `source` names."""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.paths import trees_folder
from verifier.chip.description import Chip
from verifier.frontend.build import Build
from verifier.frontend.trees import COMMON, Headers, find_headers
from verifier.frontend.wheels import wheel_headers

SUPPORT = COMMON / "compute"
_IN_WHEEL = re.compile(r"(?!.*quasar)ttnn/(tt_metal/(api|include)|(ttnn/)?cpp)/.*\.(h|hpp|inl|cpp)")
_FOLDERS = ("tt_metal/api", "tt_metal/api/tt-metalium", "tt_metal/include", ".", "ttnn", "ttnn/cpp", "cpp")
_LLK_HEADER = re.compile(r"(llk|ckernel|cunpack|cmath|cpack)_\w+\.h")


def compute_headers(build: Build, chip: Chip) -> Headers:
    headers = find_headers(build, chip)
    metal = next((folder for folder in headers.library if (folder / "hw/inc").is_dir()), None)
    if metal is None:
        raise InputError('compute kernels need a `tree` with the compute API: "ttnn==VERSION" or a tt-metal checkout')
    roots = [metal.parent]
    if metal.is_relative_to(trees_folder().resolve()) and not build.path(build.tree).is_dir():
        roots.append(released_kernels(build.tree))
    more = [root / name for root in roots for name in _FOLDERS] + [folder / "noc" for folder in headers.library]
    return replace(headers, library=(*headers.library, *filter(Path.is_dir, more), SUPPORT / "include"))


def find_kernel(build: Build, headers: Headers) -> Path:
    """Beside the manifest or on the include path. Failing that, the one kernel of ttnn whose path ends so."""
    if found := headers.find(build.source):
        return found.resolve()
    kernels = [path for folder in headers.library if folder.name == "cpp" for path in folder.rglob("*.cpp")]
    matches = sorted(path for path in kernels if str(path).endswith(f"/{build.source}") and "quasar" not in path.parts)
    if len(matches) == 1:
        return matches[0]
    choices = "".join(f"\n    {str(path).rpartition('/cpp/')[2]}" for path in matches)
    in_tree = f"; the tree has several of that name:{choices}" if matches else f" or in the tree '{build.tree}'"
    raise InputError(f"cannot find source '{build.source}' in {headers.own[0]}{in_tree}")


def refuse_ignored_copies(included: Iterable[Path], headers: Headers) -> None:
    """A tree's header finds its own neighbours first, whatever the include path says."""
    read = {path.resolve() for path in included}
    for path in sorted(read):
        if any(map(path.is_relative_to, headers.library)):
            # A copy lies at the same path below a folder of the user's. An LLK header's name alone is telling too.
            mirrored = [Path(*path.parts[-count:]) for count in range(2, len(path.parts))]
            names = mirrored + [Path(path.name)] * bool(_LLK_HEADER.fullmatch(path.name))
            for copy in (folder / name for folder in headers.own for name in names):
                if copy.is_file() and copy.resolve() not in read and copy.read_bytes() != path.read_bytes():
                    raise InputError(f"{path} would be built in place of {copy}: set `tree` to a folder that has yours")


def released_kernels(requirement: str) -> Path:
    """The root of a tree with only a release's compute kernels, and what they need besides its headers."""
    return wheel_headers(requirement, _IN_WHEEL, "-compute").resolve() / "ttnn"
