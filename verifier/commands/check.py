"""fuzz and prove the kernels of some manifests"""

from argparse import ArgumentParser, Namespace

from verifier.commands import common
from verifier.planning import plan
from verifier.results import FORMAT, Report


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    def produce() -> Report:
        return Report(FORMAT, common.runner(args).run(plan(common.manifests(args), common.wanted(args))))

    return common.conclude(args, produce)
