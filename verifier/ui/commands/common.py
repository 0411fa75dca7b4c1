"""The options and the output that subcommands share."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path

from verifier.base.saved import Run
from verifier.base.text import printable_lines
from verifier.run.discovery import find_manifests
from verifier.run.manifest import Manifest
from verifier.run.runner import Runner
from verifier.run.settings import add_flags, from_flags
from verifier.run.wanted import Wanted
from verifier.ui.gate import paths_to_search, publish
from verifier.ui.reports.terminal import render


def add_selection(parser: ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help="a verify.toml, or a folder to search")
    parser.add_argument("--bundled", action="store_true", help="the kernels that ship with the package")
    parser.add_argument("--chip", action="append", default=[], metavar="NAME", help="only this chip; may be repeated")
    parser.add_argument(
        "-k",
        action="append",
        default=[],
        metavar="PATTERN",
        help="only kernels whose name holds this, or fits this glob",
    )


def add_run_options(parser: ArgumentParser) -> None:
    add_flags(parser.add_argument)
    add_out(parser)


def add_out(parser: ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="write report.json and the other reports here")


def chosen_paths(args: Namespace) -> list[Path]:
    return paths_to_search(args.paths, bundled=args.bundled)


def manifests(args: Namespace) -> list[Manifest]:
    return [Manifest(path) for path in find_manifests(chosen_paths(args))]


def wanted(args: Namespace) -> Wanted:
    return Wanted(args.chip, args.k)


def runner(args: Namespace) -> Runner:
    return Runner.of(from_flags(args), ProgressLine())


def conclude(args: Namespace, produce: Callable[[], Run]) -> int:
    """Publishes a report, prints it and gives the exit status."""
    report = publish(produce, args.out, keep_counterexamples=args.command == "replay")
    show(render(report))
    return report.status()


def show(lines: Iterable[str], *, error: bool = False) -> None:
    """Names and source text come from users' files, so they may not steer the terminal."""
    if sys.stderr.isatty():
        print("\r\x1b[K", end="", file=sys.stderr, flush=True)
    for line in lines:
        print(printable_lines(line), file=sys.stderr if error else sys.stdout)


class ProgressLine:
    """One line that a terminal redraws. A log gets a new line every few seconds."""

    def __init__(self) -> None:
        self._start = self._shown = time.monotonic()

    def __call__(self, activity: str, done: int, total: int) -> None:
        now, live = time.monotonic(), sys.stderr.isatty()
        if now - self._shown >= (0.2 if live else 5):
            self._shown = now
            line = f"{activity}: {done} of {total} done, {now - self._start:.0f} s"
            print(f"\r\x1b[K{line}" if live else f"{line}\n", end="", file=sys.stderr, flush=True)
