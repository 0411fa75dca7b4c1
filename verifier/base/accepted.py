"""The file in which `tensix-verify accept` pins a manifest's known findings to the code that has them."""

from collections.abc import Iterable
from pathlib import Path

import msgspec
from msgspec import Struct

from verifier.base.errors import InputError
from verifier.base.saved import read_record

FORMAT = 1


class Pin(Struct, frozen=True, order=True):
    kernel: str
    chip: str
    number_format: str
    property: str
    fingerprint: str

    def finding(self) -> tuple[str, str, str, str]:
        return self.kernel, self.chip, self.number_format, self.property


class _Accepted(Struct):
    format: int
    findings: list[Pin]


def pins_file(manifest: Path) -> Path:
    return manifest.with_suffix(".accepted.json")


def load_pins(manifest: Path) -> list[Pin]:
    path = pins_file(manifest)
    return read_record(path, _Accepted, FORMAT, "list of accepted findings").findings if path.exists() else []


def save_pins(manifest: Path, pins: Iterable[Pin]) -> None:
    """One finding a line, so that a change to the file is easy to review."""
    path, lines = pins_file(manifest), [msgspec.json.format(msgspec.json.encode(pin), indent=0) for pin in sorted(pins)]
    try:
        if lines:
            path.write_bytes(b'{"format": %d, "findings": [\n%b\n]}\n' % (FORMAT, b",\n".join(lines)))
        else:
            path.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
