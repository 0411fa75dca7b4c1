"""The `tensix-verify` command. Its slow imports are inside `main`, so that an early Ctrl-C is handled too."""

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

from verifier.base.errors import InputError, UnsupportedError
from verifier.ui import commands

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
    except (SystemExit, KeyboardInterrupt) as stop:
        # A run that never starts must not leave an earlier one's reports in place.
        lenient = ArgumentParser(add_help=False, allow_abbrev=False)
        lenient.add_argument("--out", type=Path, nargs="?")
        out = lenient.parse_known_args(argv)[0].out
        if getattr(stop, "code", INTERRUPTED) and out and (out / "report.json").exists():
            from verifier.ui.gate import withdraw

            withdraw(out, "the command line was not understood" if isinstance(stop, SystemExit) else "interrupted")
        raise


def _complain(message: str) -> None:
    from verifier.ui.commands.common import show

    show([f"tensix-verify: {message}"], error=True)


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
        _complain(str(error))
        return 2 if isinstance(error, InputError) else 3
    except UnicodeEncodeError as error:
        _complain(f"'{error.object[-300:]}' holds bytes that are not text in this locale; rename or retype it")
        return 2
    except KeyboardInterrupt:
        _complain("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception:
        # Python's own status would be 1, which means "refuted".
        _complain(f"{traceback.format_exc()}This is a bug in tensix-verify; nothing was decided.")
        return 3
    finally:
        signal.signal(signal.SIGTERM, previous)
