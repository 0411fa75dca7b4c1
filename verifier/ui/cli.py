"""The `tensix-verify` command. Its slow imports are inside `main`, so that an early Ctrl-C is handled too."""

import gc
import io
import os
import signal
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.text import printable_lines
from verifier.ui.supervisor import CrashError, supervised

BAD_INPUT, UNDECIDED, INTERRUPTED = 2, 3, 130


class _UsageExit(SystemExit):
    """From argparse. Any other `SystemExit` is a library's, and its status means nothing."""


def _parser() -> ArgumentParser:
    from importlib.metadata import version

    from verifier.ui.commands import (
        accept,
        check,
        diff,
        export,
        init,
        list,
        mutate,
        pool,
        replay,
        simulate,
        sweep,
        trace,
    )

    parser = ArgumentParser(
        prog="tensix-verify",
        description="Fuzzes and proves Tenstorrent SFPU kernels on bit-exact chip models.",
        epilog="Exit status: 0 all holds; 1 something is refuted; 2 bad usage, manifest or source; 3 undecided.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {version('tensix-verify')}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in (accept, check, diff, export, init, list, mutate, pool, replay, simulate, sweep, trace):
        name = command.__name__.rpartition(".")[2]
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _parse(argv: Sequence[str] | None) -> Namespace:
    parser = _parser()
    try:
        return parser.parse_args(argv)
    except SystemExit as stop:
        if stop.code:
            _withdraw(argv, "the command line was not understood")
        raise _UsageExit(stop.code) from None


def _withdraw(argv: Sequence[str] | None, reason: str) -> int:
    """A run that never starts must not leave an earlier one's reports in place."""
    lenient = ArgumentParser(add_help=False, allow_abbrev=False)
    lenient.add_argument("--out", type=Path, nargs="?")
    out = lenient.parse_known_args(argv)[0].out
    if out and (out / "report.json").exists():
        from verifier.ui.reports.files import withdraw

        withdraw(out, reason)
    return 0


def _complain(message: str) -> None:
    erase_progress = "\r\x1b[K" if sys.stderr.isatty() else ""
    print(f"{erase_progress}tensix-verify: {printable_lines(message)}", file=sys.stderr)


def _run(argv: Sequence[str] | None) -> int:
    args = None
    try:
        args = _parse(argv)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except _UsageExit:
        raise
    except (InputError, UnsupportedError) as error:
        _complain(str(error))
        return BAD_INPUT if isinstance(error, InputError) else UNDECIDED
    except UnicodeEncodeError as error:
        _complain(f"'{error.object[-300:]}' holds bytes that are not text in this locale; rename or retype it")
        return BAD_INPUT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except KeyboardInterrupt:
        status, message = INTERRUPTED, "interrupted"
    except MemoryError:
        status, message = UNDECIDED, "out of memory; nothing was decided"
    except (Exception, SystemExit):
        status, message = UNDECIDED, f"{traceback.format_exc()}This is a bug in tensix-verify; nothing was decided."
    _complain(message)
    if args is None:
        _withdraw(argv, message)
    return status


def _run_as_program() -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Nothing here uses its threads, and each reserves memory.
    gc.set_threshold(100_000)  # Parsing and modelling make many objects, and few cycles.
    try:
        return _run(None)
    except _UsageExit as stop:
        return BAD_INPUT if stop.code else 0


def main(argv: Sequence[str] | None = None) -> int:
    """With no arguments this is the whole program, and no crash gives it the status of a verdict."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    if argv is not None:
        return _run(argv)
    try:
        return supervised(_run_as_program)
    except (CrashError, OSError) as error:
        reason = f"crashed ({error}); nothing was decided"
    _complain(reason)
    with suppress(CrashError, OSError):
        supervised(lambda: _withdraw(None, reason))
    return UNDECIDED
