"""fuzz and prove the kernels of some manifests"""

from argparse import ArgumentParser, Namespace

from verifier.ui.commands import common
from verifier.ui.gate import check_paths


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    return common.conclude(
        args, lambda: check_paths(common.chosen_paths(args), common.wanted(args), common.runner(args))
    )
