"""A cache of bytes on disk. An entry is whole and belongs to its key, or it is not returned."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path

from verifier.base.paths import cache_folder


def digest(*parts: bytes) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(len(part).to_bytes(8))  # So that moving a boundary changes the digest.
        hashed.update(part)
    return hashed.hexdigest()


def load(kind: str, key: str) -> bytes | None:
    try:
        checksum, _, data = _path(kind, key).read_bytes().partition(b"\n")
    except OSError:
        return None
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


def _path(kind: str, key: str) -> Path:
    return cache_folder() / kind / digest(key.encode())


def _checksum(kind: str, key: str, data: bytes) -> bytes:
    return digest(kind.encode(), key.encode(), data).encode()
