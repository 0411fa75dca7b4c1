"""Where the headers are: the include path of a build, from our own headers or a vendor's tree."""

import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path

import msgspec

from verifier.base.errors import InputError, require_known
from verifier.base.paths import ARCH
from verifier.chip.description import Chip
from verifier.frontend.build import Build
from verifier.frontend.vectors.release import Release, find_release
from verifier.frontend.wheels import wheel_headers

COMMON = ARCH / "common"
# A tt-llk checkout has no register maps of its own, so it borrows those of this release.
LENDER = "ttnn==0.81.1"


class Target(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A chip's build.toml."""

    defines: tuple[str, ...]
    zig_defines: tuple[str, ...] = ()  # What the vendor's compiler defines by itself.
    sfpi_cpus: tuple[str, ...] = ()  # The chip's `-mcpu` in the releases of the vendor's compiler.
    sfpi_architecture: str = ""  # Its `-march` in SFPI 6, for when the driver cannot be asked.
    llk_folder: str = ""
    metal_folders: tuple[str, ...] = ()


@dataclass(frozen=True)
class Headers:
    target: Target
    own: tuple[Path, ...]  # The user's folders.
    library: tuple[Path, ...]  # The tree's, or ours.
    vendor: bool  # Whether ckernel.h is the vendor's.
    release: Release = field(default_factory=Release)  # Of the vendor's compiler. With no tree, the newest.

    @property
    def modelled_release(self) -> Release | None:
        """None for a chip whose vector code we cannot translate."""
        return self.release if self.target.sfpi_cpus else None

    @property
    def folders(self) -> tuple[Path, ...]:
        return self.own + self.library

    def find(self, name: str) -> Path | None:
        return _first(folder / name for folder in self.folders if (folder / name).is_file())

    def unpacker_setup(self) -> list[Path]:
        """The header that prepares a copy into Dst: tt-metal's, or else tt-llk's."""
        found = self.find("llk_unpack_A_api.h") or self.find("llk_unpack_common.h")
        return [found] if found else []

    def sets_debug_bit_11(self) -> bool:
        return any(b"unpack_dbg_feature_disable" in path.read_bytes() for path in self.unpacker_setup())


def find_headers(build: Build, chip: Chip) -> Headers:
    target = _target(chip)
    own = tuple(_folder(build, name) for name in (".", *build.includes))
    ours = (ARCH / chip.support / "include", COMMON / "include", COMMON / "include/sfpu", COMMON / "shims")
    if not build.tree:
        return Headers(target, own, ours, vendor=False)
    is_release = bool(set(build.tree) & set("=<>")) and not build.path(build.tree).is_dir()
    root = wheel_headers(build.tree) if is_release else _folder(build, build.tree)
    if not target.llk_folder and (root / "common/inc/sfpu").is_dir():
        # Grayskull's repository needs firmware headers that were never released, so only its kernels are used.
        return Headers(target, own, (*ours, root / "common/inc", root / "common/inc/sfpu"), vendor=False)
    folders, release = _vendor_tree(root, target, chip, build.tree)
    return Headers(target, own, folders, vendor=True, release=release)


def resolve_source(build: Build, chip: Chip) -> Path:
    """The file that `source` names: beside the manifest, else on the include path."""
    return find_source(build, chip, find_headers(build, chip))


def find_source(build: Build, chip: Chip, headers: Headers) -> Path:
    if found := headers.find(build.source):
        return found.resolve()
    names = {path.name for folder in headers.folders for path in folder.glob("*.h")}
    hint = "".join(f"; did you mean '{name}'?" for name in get_close_matches(build.source, names, n=1, cutoff=0.8))
    where = f" or in the tree '{build.tree}' for {chip.name}" if build.tree else ""
    raise InputError(f"cannot find source '{build.source}' in {headers.own[0]}{where}{hint}")


def tree_holding(header: Path) -> str:
    """The folder of the vendor's tree in which a header lies, if there is one."""
    for part, mark in (("tt_metal", "hw/inc"), ("tt_llk_*", "common/inc")):
        for inside in header.parents:
            if inside.match(part) and (inside / mark).is_dir():
                return str(inside.parent)
    return ""


def _target(chip: Chip) -> Target:
    known = {path.parent.name: path for path in ARCH.glob("*/build.toml")}
    require_known("support", [chip.support], known, f"chip {chip.name}")
    return msgspec.convert(tomllib.loads(known[chip.support].read_text("utf-8")), Target)


def _folder(build: Build, name: str) -> Path:
    if not build.path(name).is_dir():
        raise InputError(f"{build.path(name)} is not a folder")
    return build.path(name)


def _vendor_tree(root: Path, target: Target, chip: Chip, tree: str) -> tuple[tuple[Path, ...], Release]:
    metal = _first(root / name for name in ("tt_metal", "ttnn/tt_metal", ".") if (root / name / "hw/inc").is_dir())
    places = [metal / "tt-llk", metal / "third_party/tt_llk"] if metal else [root]
    llk = _first(place / target.llk_folder for place in places if (place / target.llk_folder / "common/inc").is_dir())
    if llk is None:
        raise InputError(
            f"the tree '{tree}' has no headers for {chip.name}: expected a tt-llk checkout, an unpacked ttnn wheel, "
            "or a tt-metal checkout with its submodules"
        )
    lender = metal or wheel_headers(LENDER) / "ttnn/tt_metal"
    borrowed = [name for name in target.metal_folders if metal or name.startswith("hw/inc")]
    folders = [
        COMMON / "shims",
        *(llk / name for name in ("common/inc", "llk_lib", "../common", "../tools/include")),
        *(lender / name for name in borrowed),
        llk / "common/inc/sfpu",
        *([metal] if metal else [root / "tests/helpers/include", root / "tests/firmware/riscv/common"]),
        *([] if metal else [COMMON / "lent"]),
    ]
    return tuple(folder.resolve() for folder in folders if folder.is_dir()), find_release(metal, llk.parent)


def _first(paths: Iterable[Path]) -> Path | None:
    return next(iter(paths), None)
