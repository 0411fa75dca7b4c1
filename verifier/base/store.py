"""A cache of bytes on disk. An entry is whole and belongs to its key, or it is not returned."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.paths import cache_folder

_LIMIT_VARIABLE, _DEFAULT_MEGABYTES = "TENSIX_VERIFY_CACHE_MB", "512"
# The folder may hold a user's files too, so only these are ever removed: entries, and saved counterexamples.
_HEX = "[0-9a-f]"
_OURS = (*[f"{kind}/{_HEX * 64}" for kind in ("programs", "results", "sweeps")], f"counterexamples/*-{_HEX * 8}.json")


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(len(part).to_bytes(8))  # So that moving a boundary changes the digest.
        hashed.update(part)
    return hashed.hexdigest()


def load(kind: str, key: str) -> bytes | None:
    path = _path(kind, key)
    try:
        checksum, _, data = path.read_bytes().partition(b"\n")
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # For `prune`.
    return data if checksum == _checksum(kind, key, data) else None


def save(kind: str, key: str, data: bytes) -> None:
    """Does nothing if the cache cannot be written."""
    path = _path(kind, key)
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.write_bytes(_checksum(kind, key, data) + b"\n" + data)
            draft.replace(path)


def prune() -> None:
    """Removes the entries that were used longest ago, until the rest fit the limit."""
    megabytes = os.environ.get(_LIMIT_VARIABLE) or _DEFAULT_MEGABYTES
    if not megabytes.isdecimal():
        raise InputError(f"{_LIMIT_VARIABLE} must be a whole number of megabytes, not {megabytes!r}")
    entries = []
    for pattern in _OURS:
        with suppress(OSError):  # Another run may be pruning too.
            entries += [(path.stat(), path) for path in cache_folder().glob(pattern)]
    room = int(megabytes) << 20
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime):
        room -= status.st_size
        if room < 0:
            with suppress(OSError):
                path.unlink()


def _path(kind: str, key: str) -> Path:
    return cache_folder() / kind / digest(key.encode())


def _checksum(kind: str, key: str, data: bytes) -> bytes:
    return digest(kind.encode(), key.encode(), data).encode()
