"""Which release of SFPI builds a tree, and with which options for floating point."""

import re
from dataclasses import dataclass
from pathlib import Path

Version = tuple[int, int]

OLDEST: Version = (6, 12)
NEWEST: Version = (7, 89)  # The last whose rules are known.
# Wheels before ttnn 0.67.4 hold only the pin of tt-llk's own tests, which from SFPI 7 on lags behind theirs.
_LAGGING = ((7, 0), (7, 33))
_STRICT_MATH_SINCE: Version = (7, 69)  # The pin of ttnn 0.77.0, the first release with these options.
_STRICT_MATH = ("-fno-finite-math-only", "-fsigned-zeros", "-fno-associative-math")
_PIN_NAMES = ("sfpi-version", "sfpi-version.sh")
_PIN = re.compile(r"^sfpi_version=['\"]?v?(\d+)\.(\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Release:
    pinned: Version = NEWEST
    latest: Version = NEWEST  # It may be any release from `pinned` to this one.
    math_options: tuple[str, ...] = ("-ffast-math", *_STRICT_MATH)

    def __str__(self) -> str:
        first, last = (f"{major}.{minor}" for major, minor in (self.pinned, self.latest))
        return f"SFPI {first}" if first == last else f"SFPI {first} to {last}"

    @property
    def define(self) -> str:
        """Tells our sfpi.h which release it stands in for."""
        return f"TENSIX_VERIFY_SFPI={1000 * self.pinned[0] + self.pinned[1]}"


def find_release(metal: Path | None, llk: Path) -> Release:
    """From the folder `tt_metal`, if the tree has one, and the root of its tt-llk."""
    own, borrowed = _pin(metal) if metal else None, _pin(llk / "tests")
    pinned = latest = own or borrowed or OLDEST
    if metal and not own and _LAGGING[0] <= pinned < _LAGGING[1]:
        latest = _LAGGING[1]
    builder = metal / "jit_build/build.cpp" if metal else llk / "tests/python_tests/helpers/test_config.py"
    if builder.is_file():
        strict = tuple(option for option in _STRICT_MATH if option.encode() in builder.read_bytes())
    else:
        strict = _STRICT_MATH if pinned >= _STRICT_MATH_SINCE else ()
    return Release(pinned, latest, ("-ffast-math", *strict))


def _pin(folder: Path) -> Version | None:
    for path in (folder / name for name in _PIN_NAMES):
        if path.is_file() and (found := _PIN.search(path.read_text("utf-8-sig", "replace"))):
            return int(found[1]), int(found[2])
    return None
