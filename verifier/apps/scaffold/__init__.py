"""Drafts a manifest for a header."""

import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from textwrap import wrap

from verifier.apps.scaffold import calls, places
from verifier.apps.scaffold.functions import Function, code_of, functions
from verifier.base.errors import InputError
from verifier.base.text import printable
from verifier.frontend.trees import LENDER

_LARGEST_BYTES = 1 << 20
_ADVICE = """\
# As it stands, this checks each kernel for hazards only. To check its results, add to its table:
#   spec = { name = "max_with_index", rows = 9 }    # `tensix-verify list` shows the specs
#   equivalent_to = "another_kernel"                # the same outputs for every input
# The arguments are guesses: 0, 1, 2 for what may be tiles, 1 or 8 for counts, false for switches."""


def draft_manifest(header: Path, folder: Path, tree: str, chip_names: Sequence[str]) -> tuple[str, list[str]]:
    """The text of a manifest that will lie in the folder, and what in it is left to fill in."""
    chips = places.chips_for(header.absolute(), folder, chip_names)
    if tree and "==" not in tree:
        tree = str(Path(tree).resolve())
    header = places.find(str(header), tree, chips[0]) if tree and not header.is_file() else header.resolve()
    text = _read(header)
    tree = tree or places.tree_of(header, text)
    source = places.name_in_tree(header, tree, chips[0]) or places.relative(header, folder)
    if Path(tree).is_absolute():
        tree = places.relative(Path(tree), folder)

    code = code_of(text)
    defined = list(functions(code))
    if not defined:
        raise InputError(f"{header}: it defines no `void` function outside a class, so there is nothing to call")
    tables = {kernel.name: list(_table(kernel, defined, code)) for kernel in calls.kernels(defined, header.stem)}
    blanks = {name: sorted(set(re.findall(rf"{calls.BLANK}\w+", "".join(table)))) for name, table in tables.items()}
    lines = [
        printable(f"# Checks {header.name}. Paths are relative to this file."),
        _ADVICE,
        "\n[defaults]",
        f"tree = {_toml(tree)}" if tree else '# tree = "ttnn==0.81.1"  # The vendor\'s headers: a release or a folder.',
        f"source = {_toml(source)}",
        f"chips = {_toml([chip.name for chip in chips])}",
        'formats = ["bf16"]  # Also "fp32", "uint16", "int32", "uint32". Each sets the constant DST_32BIT.',
    ]
    for name, table in tables.items():
        waits = blanks[name] and not all(blanks.values())  # So that the others can run meanwhile.
        lines += ["", *(f"# {line}" if waits and not line.startswith("#") else line for line in table)]
    if others := dict.fromkeys(function.name for function in defined if function.name not in tables):
        lines += ["", *(f"# {line}" for line in wrap(f"The header also defines {', '.join(others)}.", 118))]
    return "\n".join(lines) + "\n", [f"{', '.join(left)} in [kernel.{name}]" for name, left in blanks.items() if left]


def _read(header: Path) -> str:
    try:
        if not header.is_file():
            raise InputError(f"{header}: no such file; for one of the vendor's headers, add --tree {LENDER}")
        if header.stat().st_size > _LARGEST_BYTES:
            raise InputError(f"{header}: it has more than {_LARGEST_BYTES:,} bytes")
        return header.read_text("utf-8-sig", "replace")
    except OSError as error:
        raise InputError(f"{header}: {error.strerror}") from None


def _table(kernel: Function, defined: Sequence[Function], code: str) -> Iterator[str]:
    yield f"[kernel.{kernel.name if kernel.name.isascii() else _toml(kernel.name)}]"
    if format := re.search(r"uint16|u?int32", kernel.name):
        yield f"formats = {_toml([format[0]])}"
    statements = []
    if setup := calls.launcher_setup(code):
        yield "# `init` sets the address modifier as the vendor's launcher mostly does. Check the step."
        statements.append(setup)
    if init := calls.init_for(kernel, defined):
        yield printable(f"# {init.declaration}")
        statements.append(calls.call(init, code, kernel))
    if statements:
        yield f"init = {_toml(' '.join(statements))}"
    yield from (printable(f"# {kernel.declaration}"), f"call = {_toml(calls.call(kernel, code))}")


def _toml(value: str | list[str]) -> str:
    return printable(json.dumps(value, ensure_ascii=False))
