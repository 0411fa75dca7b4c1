"""The headers of a ttnn release, downloaded once."""

import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from verifier.errors import InputError
from verifier.frontend import limits
from verifier.paths import cache_folder

_HEADER = re.compile(r"ttnn/(tt_metal/(hw|hostdevcommon|tools|tt-llk|third_party)|(ttnn/)?cpp)/.*\.(h|hpp|inc|inl)")
# The wheels are only unpacked, so their tags need not match this machine.
_TAGS = ["--python-version=3.10", *(f"--platform=manylinux_2_{minor}_x86_64" for minor in (27, 28, 31, 34, 35))]


def wheel_headers(requirement: str) -> Path:
    if not re.fullmatch(r"ttnn==\d[\w.]*", requirement):
        raise InputError(f"tree '{requirement}' must be a folder or one release, such as 'ttnn==0.81.1'")
    folder = cache_folder().resolve() / "trees" / requirement.replace("==", "-")
    if folder.is_dir():
        return folder
    from filelock import FileLock  # Slow to import, and seldom needed.

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            if not folder.is_dir():
                with zipfile.ZipFile(_download(requirement, Path(scratch))) as wheel:
                    headers = [name for name in wheel.namelist() if _HEADER.fullmatch(name)]
                    wheel.extractall(Path(scratch, "tree"), headers)
                Path(scratch, "tree").rename(folder)
    except (OSError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot unpack the headers of {requirement} into {folder}: {error}") from None
    return folder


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
