"""show the chips, the specs with their arguments, and the kernels of some manifests"""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from verifier.apps.planning import plan
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.base.text import printable, shorten
from verifier.chip.loading import chip_names, load_chip
from verifier.run.discovery import find_manifests
from verifier.run.manifest import Manifest
from verifier.spec.library import specs
from verifier.ui.commands import common
from verifier.ui.reports.wording import targets


def add_arguments(parser: ArgumentParser) -> None:
    common.add_selection(parser)


def run(args: Namespace) -> int:
    manifests = common.manifests(args) if args.paths or args.bundled or _any_here() else []
    folders = [manifest.folder for manifest in manifests]
    lines = ["Chips:", *_chips(folders), "", "Specs:", *_specs(folders), ""]
    lines += _kernels(manifests, args) if manifests else ["No kernels here. Try `--bundled`, or `tensix-verify init`."]
    common.show(map(printable, lines))
    return 0


def _any_here() -> bool:
    with suppress(InputError):
        return bool(find_manifests([Path()]))
    return False


def _chips(folders: Sequence[Path]) -> Iterator[str]:
    for name in chip_names(folders):
        chip = load_chip(name, folders)
        yield f"  {name}: {chip.lanes} lanes, {chip.registers} registers of {chip.register_bits} bits"
        yield f"    features: {', '.join(chip.features) or 'none'}"


def _specs(folders: Sequence[Path]) -> Iterator[str]:
    for spec in {(s.file, s.name): s for folder in (None, *folders) for s in specs(folder).values()}.values():
        arguments = [name if default is None else f"{name}={default}" for name, default in spec.parameters.items()]
        yield f"  {spec.name}({', '.join(arguments)})"
        yield f"    {spec.summary or shorten(spec.file)}"


def _kernels(manifests: Sequence[Manifest], args: Namespace) -> Iterator[str]:
    for manifest, jobs in grouped(plan(manifests, common.wanted(args)), lambda job: job.manifest).items():
        yield f"Kernels in {shorten(manifest)}:"
        for name, own in grouped(jobs, lambda job: job.kernel).items():
            subject, reference = own[0].subjects.get("kernel"), own[0].subjects.get("equivalent")
            spec = f"; spec {subject.spec.name}" if subject and subject.spec else ""
            yield f"  {name} on {targets(own)}{spec}{f'; equivalent to {reference.kernel}' if reference else ''}"
