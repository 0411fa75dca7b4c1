"""As much of the matrix unit as a column maximum takes: rows move from Dst to SrcA, and are reduced back into Dst."""

from verifier.machine import addressing
from verifier.machine.operation import Instructions, Operation
from verifier.machine.state import LANE_CONFIG, Vector
from verifier.terms import Term, const, ite, var
from verifier.terms.floats.fields import exponent, sorts_first
from verifier.terms.formula import formula

INSTRUCTIONS = Instructions()

SOURCE = "SrcA"  # Its first face only.
_FACE = 16  # Rows, and columns.
_FOUR_ROWS, _WHOLE_FACE = 2, 1  # The modes of MOVD2A and of GMPOOL.
_BLOCK_MOVES = 0x600  # In the lane configuration.
_ASSUMED = "the matrix unit is set up for bf16, its source registers are valid, and SrcB holds a scale of 1"


def admit(op: Operation, **modelled: int) -> None:
    """Refuses all but these operand values, and the settings that this unit and the packer are not modelled for."""
    op.unfold()
    for field, value in modelled.items():
        if op.fields.get(field, value) != value:
            raise op.unsupported(f"{op.name} is modelled only with the operand {field} = {value}, not {op[field]}")
    if op.machine.dst.bits != 16:
        raise op.unsupported(f"{op.name} is modelled only for a Dst of 16 bits")
    if op.setting(addressing.OTHER_STEPS):
        raise op.unsupported(f"{op.name} is not modelled once the {addressing.OTHER_STEPS} are set")


def _first_row(op: Operation) -> int:
    op.backend = "matrix"
    op.assume(_ASSUMED)
    addressing.apply_modifier(op)
    if op.settings:
        raise op.unsupported(f"{op.name} is modelled only with an address modifier that does not step")
    return addressing.first_row(op, addressing.address(op), 16)


def _source(op: Operation) -> Vector:
    if SOURCE not in op.state.vectors:  # Made on first use, since few kernels have any.
        op.state.vectors[SOURCE] = tuple([var(f"{SOURCE}[{at}]", 16) for at in range(_FACE * _FACE)])
    return op.state.vectors[SOURCE]


@INSTRUCTIONS("MOVD2A")
def move_to_source(op: Operation) -> None:
    admit(op, mode=_FOUR_ROWS, low_half=0)
    start = op["source"] - op.chip.source_halo_rows
    if start not in range(0, _FACE, 4):
        raise op.unsupported(f"MOVD2A is modelled only for the first face of {SOURCE}, not for row {op['source']}")
    if any(config & _BLOCK_MOVES for config in op.setting(LANE_CONFIG)):
        raise op.unsupported("MOVD2A is not modelled while the lane configuration blocks moves")
    first, face = _first_row(op), list(_source(op))
    rows = op.load(16, [(first + row, column) for row in range(4) for column in range(_FACE)])
    face[start * _FACE : (start + 4) * _FACE] = rows
    op.write_vector(SOURCE, face)


@formula
def _maximum(best: Term, column: list[Term]) -> Term:
    """Of a Dst cell and a column of SrcA, where all zeros and subnormals read as +0."""
    for value in (ite(exponent(value).eq(0), 0, value) for value in column):
        best = ite(sorts_first(best, value), value, best)
    return best


@INSTRUCTIONS("GMPOOL")
def pool_columns(op: Operation) -> None:
    admit(op, mode=_WHOLE_FACE, release=0, with_index=0)
    _source(op)
    first, face = _first_row(op), op.vector(SOURCE)
    for column, best in enumerate(op.load(16, [(first, column) for column in range(_FACE)])):
        op.cells[first, column] = _maximum(best, list(face[column::_FACE]))
        op.cells |= {(first + row, column): const(0, 16) for row in (1, 2, 3)}
