"""The `tensix-verify` command."""

import io
import os
import signal
import sys
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

from verifier import commands
from verifier.commands.common import show
from verifier.errors import InputError, UnsupportedError
from verifier.gate import withdraw

INTERRUPTED = 130


def _parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="tensix-verify",
        description="Fuzzes and proves Tenstorrent SFPU kernels on bit-exact chip models.",
        epilog="Exit status: 0 all holds; 1 something is refuted; 2 bad usage, manifest or source; 3 undecided.",
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name in [module.name for module in iter_modules(commands.__path__) if module.name != "common"]:
        command = import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(name, help=command.__doc__, description=command.__doc__)
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _parse(argv: Sequence[str] | None) -> Namespace:
    try:
        return _parser().parse_args(argv)
    except SystemExit as exit:
        # A mistyped option must not leave an earlier run's reports in place.
        lenient = ArgumentParser(add_help=False, allow_abbrev=False)
        lenient.add_argument("--out", type=Path, nargs="?")
        out = lenient.parse_known_args(argv)[0].out
        if exit.code and out and (out / "report.json").exists():
            withdraw(out, "the command line was not understood")
        raise


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        args = _parse(argv)
        status: int = args.run(args)
        sys.stdout.flush()
        return status
    except (InputError, UnsupportedError) as error:
        show([f"tensix-verify: {error}"], error=True)
        return 2 if isinstance(error, InputError) else 3
    except KeyboardInterrupt:
        show(["tensix-verify: interrupted"], error=True)
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception:
        # Python's own status would be 1, which means "refuted".
        show([traceback.format_exc(), "tensix-verify: this is a bug in tensix-verify; nothing was decided"], error=True)
        return 3
    finally:
        signal.signal(signal.SIGTERM, previous)
