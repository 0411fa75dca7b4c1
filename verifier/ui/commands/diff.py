"""prove that kernels do what an earlier version did: diff --base REV [PATH...], or diff OLD.h NEW.h"""

import tomllib
from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

from verifier.apps.diff.base import diff_base
from verifier.apps.diff.pairs import FilePair, diff_files, file_pair
from verifier.base.errors import InputError
from verifier.base.saved import Run
from verifier.run.runner import Runner
from verifier.ui.commands import common

_KEYS = ("call", "init", "tree", "assume", "compiler", "faces")  # The manifest has these under the same names.
_PAIR_OPTIONS = (*_KEYS, "format", "define", "spec", "output", "include", "waive")
_OLD_OPTIONS = ("call", "init", "tree")


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    parser.add_argument("--base", metavar="REV", help="compare each kernel with itself at this git revision")
    common.add_run_options(parser)
    add = parser.add_argument_group("for OLD.h NEW.h, which also needs --chip").add_argument
    add("--call", metavar="C++", help="the statement that runs the kernel")
    add("--init", metavar="C++", help="the statement that prepares it")
    add("--tree", metavar="T", help="ttnn==VERSION, or a folder of headers")
    add("--format", action="append", metavar="F", help="bf16 (the default), fp32, uint16, int32 or uint32")
    add("--define", "-D", action="append", metavar="NAME[=VALUE]")
    add("--include", "-I", action="append", metavar="DIR", help="a folder of headers that both versions share")
    add("--waive", action="append", metavar="PATH", help="a file whose changes the call need not reach")
    add("--compiler", metavar="DIR", help="the vendor's compiler, in place of ours")
    add("--spec", metavar="TABLE", help="compare this spec's outputs: '{ name = \"max_with_index\", rows = 9 }'")
    add("--output", action="append", metavar="NAME=TILE[:ROWS[:LAYOUT]]", help="compare this; the rest is scratch")
    add("--faces", type=int, choices=(1, 4), help="the launcher's calls for one tile; guessed by default")
    add("--assume", action="append", metavar="CONDITION", help="such as 'finite(dst)'")
    for name in _OLD_OPTIONS:
        add(f"--old-{name}", metavar=name.upper(), help=f"for OLD.h, where it differs from --{name}")


def run(args: Namespace) -> int:
    return common.conclude(args, lambda: _diff(args))


def _diff(args: Namespace) -> Run:
    if args.base is None:
        return _diff_with_advice(_pair(args), common.runner(args))
    for name in (*_PAIR_OPTIONS, *(f"old_{name}" for name in _OLD_OPTIONS)):
        if getattr(args, name) is not None:
            raise InputError(f"--{name.replace('_', '-')} is for two files; with --base, the manifest says that")
    return diff_base(args.base, common.chosen_paths(args), common.wanted(args), common.runner(args))


def _diff_with_advice(pair: FilePair, runner: Runner) -> Run:
    try:
        return diff_files(pair, runner)
    except InputError as error:
        if str(error).startswith(f"{pair.old['source']}: cannot compile"):
            raise InputError(
                f"{error}\nThe old version may need its own --old-call, --old-init or --old-tree, or --include."
            ) from None
        raise


def _pair(args: Namespace) -> FilePair:
    if len(args.paths) != 2 or not args.chip or not args.call:
        raise InputError("diff takes either --base REV [PATH...], or OLD.h NEW.h --chip NAME --call 'C++'")
    for path in args.paths:
        if not path.is_file():
            raise InputError(f"{path}: no such file")
    old, new = args.paths
    keys = {name: getattr(args, name) for name in _KEYS}
    keys |= {"chips": args.chip, "formats": args.format, "defines": args.define}
    keys |= {"includes": args.include, "waive": args.waive}
    keys |= {"spec": args.spec and _table(args.spec), "outputs": dict(map(_output, args.output or ()))}
    shared = {name: value for name, value in keys.items() if value}
    own = {name: value for name in _OLD_OPTIONS if (value := getattr(args, f"old_{name}")) is not None}
    return file_pair(old, new, shared, own)


def _table(text: str) -> Any:
    try:
        return text if text.isidentifier() else tomllib.loads(f"spec = {text}")["spec"]
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"--spec {text!r} is neither a name nor a TOML table: {error}") from None


def _output(text: str) -> tuple[str, dict[str, Any]]:
    name, _, place = text.partition("=")
    with suppress(ValueError):
        fields = place.split(":", 2)
        return name, dict(zip(("tile", "rows", "layout"), [*map(int, fields[:2]), *fields[2:]], strict=False))
    raise InputError(f"--output {text!r} is not NAME=TILE[:ROWS[:LAYOUT]]")
