"""Runs a user's spec, and reads a manifest's conditions on its inputs."""

import traceback
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from verifier.base.errors import InputError, require_known
from verifier.checking.watchdog import cpu_limit
from verifier.spec.assumptions import Assumption
from verifier.spec.grid import Grid
from verifier.spec.library import Spec
from verifier.terms import Term

SPEC_SECONDS = 20


class _Handle(Protocol):
    outputs: dict[str, Grid]


def apply_spec(
    spec: Spec, kernel: _Handle, arguments: dict[str, Any], count_claims: Callable[[], int], scale: float = 1
) -> None:
    """`count_claims` gives the number of claims so far about outputs. `scale` stretches the limit on time."""
    claims = count_claims()
    try:
        with cpu_limit(SPEC_SECONDS * scale):
            if spec.load()(kernel, **arguments) is not None:
                raise InputError("what a spec returns is not checked: state it with `claim` or `expect`")
    except (Exception, SystemExit) as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == spec.file]
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"spec '{spec.name}' ({spec.file}:{lines[-1] if lines else 1}): {cause}") from None
    if not kernel.outputs:
        raise InputError(f"spec '{spec.name}' ({spec.file}) declares no output")
    if count_claims() == claims:
        raise InputError(
            f"spec '{spec.name}' ({spec.file}) claims nothing about its outputs: use `claim` or `expect`,"
            " or name them with the key `outputs` in place of a spec"
        )


def conditions(line: Assumption, inputs: Mapping[str, Grid], key: str) -> list[Term]:
    """One for each element of the inputs that the line names. `key` is the manifest's."""
    require_known("input", line.names, inputs, f"{key} {line.text!r}")
    grids = [inputs[name] for name in line.names]
    if len({(grid.rows, grid.channels) for grid in grids}) > 1:
        raise InputError(f"{key} {line.text!r}: its inputs differ in shape")
    condition = line.over(*[grid.format for grid in grids])
    return [condition([grid[at] for grid in grids]) for at in grids[0]]
