"""A git revision as files in a temporary folder. The working tree, its index and its branches are not touched."""

import filecmp
import os
import subprocess
from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from verifier.base.errors import InputError

_LINK, _SUBMODULE = "120000", "160000"


def _git(folder: Path, *arguments: str, index: Path | None = None, statuses: Container[int] = (0,)) -> str:
    environment = os.environ | {"GIT_LFS_SKIP_SMUDGE": "1"} | ({"GIT_INDEX_FILE": str(index)} if index else {})
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, env=environment, capture_output=True, check=False)
    except OSError as error:
        raise InputError(f"cannot run git: {error}") from None
    if done.returncode not in statuses:
        raise InputError(f"{folder}: git {arguments[0]}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def repository(path: Path) -> Path:
    return Path(_git(path if path.is_dir() else path.parent, "rev-parse", "--show-toplevel")).resolve()


def commit_of(top: Path, revision: str) -> str:
    try:
        return _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    except InputError:
        raise InputError(f"{top}: git knows no revision '{revision}' (a shallow clone must fetch it first)") from None


@dataclass(frozen=True)
class Snapshot:
    top: Path  # Of the working tree.
    copy: Path

    def then(self, path: Path) -> Path:
        """The revision's version of a path, if the path lies in the repository."""
        path = path.resolve()
        return self.copy / path.relative_to(self.top) if path.is_relative_to(self.top) else path

    def now(self, path: Path) -> Path:
        return self.top / path.relative_to(self.copy)

    def is_tracked(self, path: Path) -> bool:
        return path.is_relative_to(self.top) and bool(_git(self.top, "ls-files", "--", f":(literal){path}"))

    def ignores(self, path: Path) -> bool:
        return not _git(self.top, "ls-files", "--cached", "--others", "--exclude-standard", "--", f":(literal){path}")

    def has_changed(self, path: Path) -> bool:
        return _differ(self.then(path), path.resolve())

    def includers(self, headers: Sequence[Path], is_wanted: Callable[[Path], bool]) -> list[Path]:
        """Today's files that name one of them in quotes, or name such a file in turn."""
        found, latest = dict.fromkeys(headers), list(headers)
        while latest:
            patterns = [part for path in latest for lead in '/"' for part in ("-e", f'{lead}{path.name}"')]
            listed = _git(self.top, "grep", "-lzIF", "--untracked", *patterns, statuses=(0, 1)).split("\0")[:-1]
            latest = [path for name in listed if (path := self.top / name) not in found and is_wanted(path)]
            found |= dict.fromkeys(latest)
        return [path for path in found if path not in headers]

    def changed_files(self) -> list[Path]:
        """By their contents, since git can be told to overlook a file. A sparse checkout has deleted none."""
        tagged = _listed(self.top, "-t", "--cached", "--recurse-submodules")
        absent = {self.top / line[2:] for line in tagged if line.startswith("S") and not (self.top / line[2:]).exists()}
        untracked = [self.top / name for name in _listed(self.top, "--others", "--exclude-standard")]
        installed = {path.parent for path in untracked if path.name == "pyvenv.cfg"}
        paths = {self.top / line[2:] for line in tagged} | {self.now(path) for path in self.copy.rglob("*")}
        paths |= {path for path in untracked if installed.isdisjoint(path.parents)}
        return sorted(path for path in paths - absent if _differ(self.copy / path.relative_to(self.top), path))


def _listed(top: Path, *options: str) -> list[str]:
    return _git(top, "ls-files", "-z", *options).split("\0")[:-1]


def _differ(old: Path, new: Path) -> bool:
    exist = [path.is_file() and not path.is_symlink() for path in (old, new)]
    return not filecmp.cmp(old, new, shallow=False) if all(exist) else any(exist)


@contextmanager
def snapshot(top: Path, commit: str) -> Iterator[Snapshot]:
    with TemporaryDirectory(prefix="tensix-verify-") as folder:
        taken = Snapshot(top, Path(folder).resolve() / "tree")
        _export(taken, top, commit)
        yield taken


def _export(taken: Snapshot, repository: Path, commit: str) -> None:
    target, index = taken.then(repository), taken.copy.with_name("index")
    target.mkdir(parents=True, exist_ok=True)
    _git(repository, "read-tree", "--no-sparse-checkout", commit, index=index)
    _git(repository, "checkout-index", "--all", f"--prefix={target}/", index=index)
    for entry in _git(repository, "ls-files", "--stage", "-z", index=index).split("\0")[:-1]:
        details, _, name = entry.partition("\t")
        mode, identifier, _ = details.split()
        if mode == _SUBMODULE and (repository / name / ".git").exists():
            _export(taken, repository / name, identifier)
        elif mode == _LINK and (link := target / name).is_symlink():
            # A link that leaves the copy must not lead to today's files, nor dangle.
            aim = Path(os.path.normpath((repository / name).parent / link.readlink()))
            link.unlink()
            link.symlink_to(taken.copy / aim.relative_to(taken.top) if aim.is_relative_to(taken.top) else aim)
