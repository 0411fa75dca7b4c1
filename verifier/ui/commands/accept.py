"""pin the findings that manifests list as known to today's code"""

from argparse import ArgumentParser, Namespace

from verifier.apps.accepting import accept_paths
from verifier.ui.commands import common


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    return common.conclude(
        args, lambda: accept_paths(common.chosen_paths(args), common.wanted(args), common.runner(args))
    )
