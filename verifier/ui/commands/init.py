"""write a commented manifest for a header, or for a folder of them"""

import shlex
from argparse import ArgumentParser, Namespace
from pathlib import Path

from verifier.base.errors import InputError
from verifier.base.text import printable
from verifier.run.manifest import NAME
from verifier.ui.commands import common


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("header", type=Path, metavar="HEADER", help="a header or a folder; with --tree, a name will do")
    parser.add_argument("--tree", default="", help="ttnn==VERSION or a folder (default: guessed from the header)")
    parser.add_argument("--chip", action="append", default=[], metavar="NAME", help="a chip; may be repeated")
    parser.add_argument("--out", type=Path, default=Path(NAME), metavar="FILE", help=f"default: {NAME}")
    parser.add_argument("--jobs", type=int, metavar="N", help="worker processes (default: one for each core)")


def run(args: Namespace) -> int:
    from verifier.apps.scaffold.drafting import draft_manifest

    path: Path = args.out if args.out.suffix == ".toml" else args.out / NAME
    try:
        if path.exists():  # Before the work, which may be long.
            raise FileExistsError(0, "", str(path))
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = draft_manifest(args.header, path, args.tree, args.chip, common.runner(args))
        with path.open("x", encoding="utf-8") as file:
            file.write(draft.text)
    except FileExistsError as error:
        raise InputError(f"{error.filename} exists and is left as it is; name another file with --out") from None
    except OSError as error:
        raise InputError(f"{path}: cannot write there: {error.strerror}") from None
    lines = [
        f"Wrote {path}. Its arguments are guesses, so read them.",
        *(f"  {remark}" for remark in draft.remarks),
        "Only hazards are checked until you give a kernel a `spec` or an `equivalent_to`.",
        f"Next: {shlex.join(['tensix-verify', 'check', str(path)])}",
    ]
    common.show(map(printable, lines))
    return 0
