"""run a saved counterexample again, on today's source"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from verifier.apps.replaying import replay_file
from verifier.run.runner import Runner
from verifier.ui.commands import common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a counterexample that another command saved")
    parser.add_argument("--manifest", type=Path, help="where the kernel's verify.toml is now, if it has moved")
    common.add_out(parser)


def run(args: Namespace) -> int:
    return common.conclude(args, lambda: replay_file(args.file, Runner(), args.manifest))
