"""break kernels on purpose, and report which of the changes their specs catch"""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterator

import msgspec

from verifier.apps.mutate.score import PLAIN_TEST_TILES, Outcome, score
from verifier.apps.planning import plan
from verifier.base.results import FORMAT
from verifier.base.text import short
from verifier.ui.commands import common
from verifier.ui.reports.folder import drafts_for


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    parser.add_argument("--mutants", type=int, default=40, metavar="N", help="for each kernel, chip and format")
    parser.add_argument("--cross-check", action="store_true", help="also ask the prover where the fuzzer has won")
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    def write(outcomes: list[Outcome]) -> None:
        if args.out:
            with drafts_for(args.out) as drafts:
                text = msgspec.json.encode({"format": FORMAT, "mutants": outcomes})
                (drafts / "mutants.json").write_bytes(msgspec.json.format(text, indent=1))

    write([])
    jobs = plan(common.manifests(args), common.wanted(args))
    outcomes = score(jobs, common.runner(args), args.mutants, cross_check=args.cross_check)
    write(outcomes)
    common.show(_render(outcomes))
    return 3 if any(outcome.fate in ("undecided", "contradiction") for outcome in outcomes) else 0


def _render(outcomes: list[Outcome]) -> Iterator[str]:
    for outcome in outcomes:
        if outcome.fate != "caught":
            where = f" at {short(outcome.location)}" if outcome.location else ""
            yield f"{outcome.fate}: {outcome.kernel} on {outcome.chip} ({outcome.format}): {outcome.change}{where}"
            if outcome.reason:
                yield f"  {outcome.reason}"
    fates = Counter(outcome.fate for outcome in outcomes)
    catchers = Counter(name for outcome in outcomes for name in outcome.caught_by)
    missed = sum(outcome.plain_test_misses for outcome in outcomes)
    yield f"\n{len(outcomes)} mutants: {', '.join(f'{fate} {count}' for fate, count in fates.most_common())}"
    if catchers:
        yield f"caught by: {', '.join(f'{name} {count}' for name, count in catchers.most_common())}"
        yield f"a plain test would miss {missed} of them ({PLAIN_TEST_TILES} tiles of normal values, ties in any order)"
