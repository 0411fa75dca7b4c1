"""write a saved counterexample as whole tiles, to try on silicon"""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from verifier.base import saved
from verifier.base.errors import InputError, blaming
from verifier.base.text import printable
from verifier.ui.commands import common
from verifier.ui.reports.folder import drafts_for


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help="a saved counterexample")
    parser.add_argument("archive", type=Path, metavar="OUT.npz", help="the numpy archive to write")


def run(args: Namespace) -> int:
    import numpy as np

    from verifier.apps.export import arrays, declared_inputs

    if args.archive.suffix != ".npz":
        raise InputError(f"{args.archive}: the archive's name must end in .npz")
    case = saved.load(args.file)
    with blaming(args.file):
        declared = declared_inputs(case, args.file)
        content = arrays(case, declared)
    with drafts_for(args.archive.parent) as drafts:
        np.savez_compressed(drafts / args.archive.name, allow_pickle=False, **content)
    lines = [
        f"Wrote {args.archive}:",
        *(f"  {name}: {array.dtype} {array.shape}" for name, array in content.items() if array.ndim),
    ]
    if not declared:
        lines.append("No spec was found for it, so the tiles hold the saved values and zeros.")
    common.show(map(printable, lines))
    return 0
