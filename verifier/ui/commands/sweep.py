"""measure the worst error of each kernel that has the spec `function`, and judge nothing"""

import re
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from verifier.apps.measuring import has_run, measure, outputs
from verifier.apps.planning import plan
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.results import FORMAT, Report, Result
from verifier.base.saved import Run
from verifier.base.text import shorten
from verifier.ui.commands import common
from verifier.ui.gate import publish
from verifier.ui.reports import accuracy
from verifier.ui.reports.folder import drafts_for

_ARRAYS_FORMAT = 1


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)
    common.add_run_options(parser)


def run(args: Namespace) -> int:
    def produce() -> Run:
        results, errors = measure(plan(common.manifests(args), common.wanted(args)), common.runner(args))
        if args.out:
            _save_outputs(results, args.out)
        slim = [replace(r, profile=r.profile and replace(r.profile, outputs=b"")) for r in results]
        return Run(Report(FORMAT, slim, error=errors))

    report = publish(produce, args.out)
    common.show(_lines(report.results))
    if report.error:
        raise InputError(report.error)
    return 0 if all(map(has_run, report.results)) else 3


def _save_outputs(results: list[Result], out: Path) -> None:
    with drafts_for(out) as drafts:
        for result in results:
            if (array := outputs(result)) is not None:
                name = re.sub(r"[/\\\0]", "_", f"{result.kernel}-{result.chip}-{result.format}.npz")
                if (drafts / name).exists():
                    raise InputError(f"{result.manifest}: another kernel's outputs go to {name} too; sweep them apart")
                np.savez_compressed(drafts / name, format=_ARRAYS_FORMAT, output=array)


def _lines(results: list[Result]) -> Iterator[str]:
    for (_, kernel, chip, format), own in grouped(results, lambda r: (r.manifest, r.kernel, r.chip, r.format)).items():
        yield f"{kernel} on {chip} in {format}{f': {own[0].profile.function}' if own[0].profile else ''}"
        texts = [text for result in own for text in (*accuracy.remarks(result), shorten(result.reason))]
        yield from (f"  {text}" for text in dict.fromkeys(texts) if text)
