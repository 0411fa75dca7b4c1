"""A saved counterexample as whole tiles. docs/python.md lists the arrays."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from verifier.apps.planning import manifest_jobs
from verifier.apps.replaying import declared_places, is_for, manifest_of
from verifier.base.errors import InputError
from verifier.base.formats import Format
from verifier.base.grouping import grouped
from verifier.base.results import WHOLE_DST, Value
from verifier.base.saved import Saved
from verifier.run.kernel_jobs import KernelJob
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted
from verifier.spec.layouts import COLUMNS, TILE_ROWS, format_named

Arrays = dict[str, NDArray[Any]]
_SIDE = 32
_MOST_ROWS, _MOST_CHANNELS = 4096, 64


class Element(NamedTuple):
    name: str
    row: int
    channel: int
    format: Format
    cell: tuple[int, int]
    bits: int
    deciding: bool = False


def declared_inputs(case: Saved, file: Path) -> list[Element]:
    """Every input of the kernel's spec: indices count up, and the rest is zero."""
    try:
        path = manifest_of(case, file)
    except InputError:
        return []
    jobs = [job for job in manifest_jobs(Manifest(path), Wanted()) if isinstance(job, KernelJob) and is_for(case, job)]
    places = declared_places(jobs[0].subjects["kernel"], case) if jobs else []
    return [Element(p.name, p.row, p.channel, p.format, p.cell, p.position or 0) for p in places]


def arrays(case: Saved, declared: list[Element]) -> Arrays:
    given = [(value, _element(value)) for value in case.inputs]
    elements = list({e[:3]: e for e in (*declared, *(element for _, element in given if element))}.values())
    if not elements:
        raise InputError("this counterexample has no values in tiles")
    content: Arrays = {"tiles": _tiles(elements)}
    for name, members in grouped(elements, lambda element: element.name).items():
        content |= {f"{name}.{kind}": array for kind, array in _grid(members).items()}
    state = [value for value, element in given if not element]
    content["state_names"] = np.array([value.label for value in state], str)
    content["state_bits"] = np.array([int(value.bits, 16) for value in state], np.uint64)
    facts: dict[str, object] = {name: getattr(case, name) for name in ("kernel", "chip", "property", "summary")}
    facts |= {"format": case.number_format, "chunk": case.chunk or 0}
    if case.actual:
        facts |= {"output": case.actual.label, "actual_bits": int(case.actual.bits, 16)}
        facts |= {"output_at": _in_tiles(*case.actual.cell)} if case.actual.cell else {}
    if case.expected:
        facts["expected_bits"] = int(case.expected.bits, 16)
    return content | {name: np.array(fact) for name, fact in facts.items()}


def _element(value: Value) -> Element | None:
    """None for what lies outside Dst, such as a register."""
    if value.cell and value.row is not None and value.channel is not None:
        name, row, channel, cell = value.name, value.row, value.channel, value.cell
    elif match := re.fullmatch(rf"(?:later kernel )?{WHOLE_DST}\[(\d{{1,9}})\]\[(\d{{1,9}})\]", value.name):
        name, (row, channel) = WHOLE_DST, (cell := (int(match[1]), int(match[2])))
    else:
        return None
    format, bits = format_named(value.format), int(value.bits, 16)
    limits = (row, _MOST_ROWS), (channel, _MOST_CHANNELS), (cell[0], _MOST_ROWS), (cell[1], COLUMNS)
    if bits >> format.width or not all(0 <= number < limit for number, limit in limits):
        raise InputError(f"{value.label} = {value.bits} does not fit a {format.name} tile")
    return Element(name, row, channel, format, cell, bits, value.deciding)


def _grid(elements: list[Element]) -> Arrays:
    format = elements[0].format
    height, width = (TILE_ROWS, COLUMNS) if elements[0].name == WHOLE_DST else (_SIDE, _SIDE)
    rows, channels = max(e.row for e in elements), max(e.channel for e in elements)
    bits = np.zeros(((rows // height + 1) * height, (channels // width + 1) * width), f"uint{format.width}")
    deciding = np.zeros(bits.shape, bool)
    for element in elements:
        if element.format != format:
            raise InputError(f"the input '{element.name}' has values in {format.name} and in {element.format.name}")
        bits[element.row, element.channel], deciding[element.row, element.channel] = element.bits, element.deciding
    if format.is_float:
        numbers: NDArray[Any] = (bits.astype(np.uint32) << 32 - format.width).view(np.float32)
    else:
        numbers = bits.view(f"{'' if format.signed else 'u'}int{format.width}")
    return {"bits": bits, "numbers": numbers, "deciding": deciding}


def _tiles(elements: list[Element]) -> NDArray[Any]:
    count = max(element.cell[0] for element in elements) // TILE_ROWS + 1
    tiles = np.zeros((count, _SIDE, _SIDE), f"uint{max(element.format.width for element in elements)}")
    for element in elements:
        tiles[_in_tiles(*element.cell)] = element.bits
    return tiles


def _in_tiles(dst_row: int, column: int) -> tuple[int, int, int]:
    """A tile goes into Dst as four faces of 16 by 16: top left, top right, bottom left, bottom right."""
    tile, face, row = dst_row // TILE_ROWS, dst_row % TILE_ROWS // COLUMNS, dst_row % COLUMNS
    return tile, face // 2 * COLUMNS + row, face % 2 * COLUMNS + column
