"""The headers of a ttnn release, downloaded once, and again if the copy is damaged."""

import os
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.paths import trees_folder
from verifier.frontend import limits

_HEADER = re.compile(
    r"(?!.*(quasar|tt-2xx))ttnn/tt_metal/(hw|hostdevcommon|tools|tt-llk|third_party)/.*\.(h|hpp|inc|inl)"
)
# The wheels are only unpacked, so their tags need not match this machine.
_TAGS = ["--python-version=3.10", *(f"--platform=manylinux_2_{minor}_x86_64" for minor in (27, 28, 31, 34, 35))]
_PINS = re.compile(r"ttnn/tt_metal/.*sfpi-version(\.sh)?")  # They name the release of the vendor's compiler.
_SEAL = "checksum"
_HAS_PINS = "pins"  # An empty file, which the folders of release 0.2.0 lack.
_intact: set[Path] = set()  # The folders that this process has checked.


def wheel_headers(requirement: str, wanted: re.Pattern[str] = _HEADER, suffix: str = "") -> Path:
    """Other files than the usual ones get a folder of their own, whose name ends in the suffix."""
    if not re.fullmatch(r"ttnn==\d[\w.]*", requirement):
        raise InputError(f"tree '{requirement}' must be a folder or one release, such as 'ttnn==0.81.1'")
    folder = trees_folder() / (requirement.replace("==", "-") + suffix)
    if folder not in _intact and not _is_intact(folder):
        try:
            _unpack(requirement, wanted, folder)
        except (OSError, zipfile.BadZipFile) as error:
            raise InputError(f"cannot unpack the headers of {requirement} into {folder}: {error}") from None
    _intact.add(folder)
    return folder


def _unpack(requirement: str, wanted: re.Pattern[str], folder: Path) -> None:
    from filelock import FileLock  # Slow to import, and seldom needed.

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if _is_intact(folder):  # Another process was quicker.
            return
        draft = Path(scratch, "draft")
        with zipfile.ZipFile(_download(requirement, Path(scratch))) as wheel:
            wheel.extractall(draft, [name for name in wheel.namelist() if wanted.fullmatch(name) or _PINS.match(name)])
        (draft / _SEAL).write_bytes(_checksum(draft))
        (draft / _HAS_PINS).touch()
        if folder.exists():
            folder.rename(Path(scratch, "damaged"))
        draft.rename(folder)


def _is_intact(folder: Path) -> bool:
    try:
        return (folder / _HAS_PINS).exists() and (folder / _SEAL).read_bytes() == _checksum(folder)
    except OSError:
        return False


def _checksum(folder: Path) -> bytes:
    checksum = 0
    for parent, _, names in sorted(os.walk(folder / "ttnn")):
        for name in sorted(names):
            with open(f"{parent}/{name}", "rb") as file:  # noqa: PTH123 (thousands of Paths are slow)
                checksum = zlib.crc32(os.fsencode(name) + file.read(), checksum)
    return checksum.to_bytes(4)


def _download(requirement: str, folder: Path) -> Path:
    options = ["--no-deps", "--only-binary=:all:", "--no-input", "--disable-pip-version-check", "--retries=1", *_TAGS]
    command = [sys.executable, "-P", "-m", "pip", "download", *options, "--dest", str(folder), requirement]
    try:
        pip = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=limits.DOWNLOAD_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"cannot download {requirement} within {limits.DOWNLOAD_SECONDS} s") from None
    if pip.returncode == 0:
        return next(folder.glob("*.whl"))
    if releases := re.search(r"from versions: (\d.*)\)", pip.stderr):
        raise InputError(f"there is no {requirement} (the newest releases: {', '.join(releases[1].split(', ')[-8:])})")
    reason = pip.stderr.strip().rpartition("\n")[2]
    raise InputError(f"cannot download {requirement}: is the network up? Or set `tree` to a folder. pip says: {reason}")
