"""Prints the table of docs/functions.md from the report.json files of `sweep` or `check` that are named."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from verifier.base.grouping import grouped
from verifier.base.profiles import ACCURACY, INFINITE_ERROR
from verifier.base.results import Report, Result

COLUMNS = [(format, chip) for format in ("bf16", "fp32") for chip in ("wormhole", "blackhole")]
LETTERS = {
    "infinite input": "I",
    "NaN input": "N",
    "outside the domain": "D",
    "overflow or pole": "O",
    "sign of zero": "Z",
    "underflow": "U",
    "subnormal input": "S",
}


def cell(results: Sequence[Result]) -> str:
    """Empty unless every input was run."""
    profiles = {result.property: result.profile for result in results if result.profile and result.profile.complete}
    if ACCURACY not in profiles:
        return ""
    error = profiles[ACCURACY].max_ulp
    faults = "".join(LETTERS[fault.kind] for profile in profiles.values() for fault in profile.faults)
    return f"{'inf' if error >= INFINITE_ERROR else f'{error:.3g}'} {faults}".strip()


def table(results: Sequence[Result]) -> Iterator[str]:
    yield f"| kernel | function | {' | '.join(f'{format}, {chip.title()}' for format, chip in COLUMNS)} |"
    yield "|---" * (2 + len(COLUMNS)) + "|"
    for kernel, own in sorted(grouped(results, lambda result: result.kernel).items()):
        by_column = grouped(own, lambda result: (result.format, result.chip))
        if any(cells := [cell(by_column.get(column, [])) for column in COLUMNS]):
            function = next(result.profile.function for result in own if result.profile)
            yield f"| {kernel} | `{function}` | {' | '.join(cells)} |"


if __name__ == "__main__":
    reports = [msgspec.json.decode(Path(name).read_bytes(), type=Report) for name in sys.argv[1:]]
    print(*table([result for report in reports for result in report.results]), sep="\n")
