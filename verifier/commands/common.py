"""The options and the output that subcommands share."""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from verifier.gate import publish
from verifier.manifest import Manifest, find_manifests
from verifier.options import Options
from verifier.paths import KERNELS
from verifier.planning import Wanted
from verifier.reports.terminal import render
from verifier.reports.text import printable_lines
from verifier.results import Report
from verifier.runner import Runner

_DEFAULTS = Options()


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
    def add(flag: str, help: str, **details: Any) -> None:
        parser.add_argument(flag, help=help + (" (default: %(default)s)" if "default" in details else ""), **details)

    add("--only", "leave out the prover or the fuzzer", choices=["fuzz", "prove"])
    add("--cases", "inputs to fuzz for each kernel", type=int, default=_DEFAULTS.cases, metavar="N")
    add("--seed", "the fuzzer's seed", type=int, default=_DEFAULTS.seed, metavar="N")
    add("--timeout", "for the proof of one property", type=float, default=_DEFAULTS.timeout, metavar="SECONDS")
    add("--exhaust", "most input bits to prove by exhaustion", type=int, choices=[16, 32], default=_DEFAULTS.exhaust)
    add("--jobs", "worker processes (default: one for each core)", type=int, metavar="N")
    add("--scheduler", "run on this Dask cluster", metavar="ADDRESS")
    add("--no-cache", "neither read nor write cached builds and results", action="store_true")
    add("--out", "write report.json and the other reports here", type=Path, metavar="DIR")


def chosen_paths(args: Namespace) -> list[Path]:
    return [*args.paths, *[KERNELS] * args.bundled] or [Path()]


def manifests(args: Namespace) -> list[Manifest]:
    return [Manifest(path) for path in find_manifests(chosen_paths(args))]


def wanted(args: Namespace) -> Wanted:
    return Wanted(args.chip, args.k)


def runner(args: Namespace) -> Runner:
    return Runner(
        options=Options(only=args.only, cases=args.cases, seed=args.seed, timeout=args.timeout, exhaust=args.exhaust),
        workers=args.jobs,
        use_cache=not args.no_cache,
        scheduler=args.scheduler,
        progress=ProgressLine(),
    )


def conclude(args: Namespace, produce: Callable[[], Report], arguments: dict[str, Any] | None = None) -> int:
    """Publishes a report, prints it and gives the exit status. `arguments` lets `replay` repeat the command."""
    report = publish(produce, args.out, args.command, arguments)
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
