"""run instruction words on concrete state, one JSON case a line"""

import json
from argparse import ArgumentParser, Namespace
from pathlib import Path


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a .jsonl or .jsonl.gz file of cases")


def run(args: Namespace) -> int:
    from verifier.apps.simulate import simulate_file

    failed = False
    for outcome in simulate_file(args.file):
        print(json.dumps(outcome))
        failed |= "error" in outcome
    return 3 if failed else 0
