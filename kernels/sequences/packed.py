"""The spec of the reduce in this folder."""

from verifier.spec import BF16, Kernel, Term, extreme, flush, formula, is_zero, ite, spec


@formula
def maximum(column: list[Term]) -> Term:
    """The matrix unit takes both zeros, and subnormals, as +0."""
    return extreme("max", [ite(is_zero(flush(value, BF16), BF16), 0, value) for value in column], BF16)


@spec
def packed_column_max(k: Kernel) -> None:
    """The packer writes a face that has the maximum of each column in its first row, and zeros below."""
    face, packed = k.input("value", 0, rows=16, channels=16), k.packed("packed", rows=16)
    k.scratch(0)
    for row, channel in packed:
        if row == 0:
            packed.expect("max-value", (row, channel), maximum(face.column(channel)), order="hardware")
        else:
            packed.expect("zero-padding", (row, channel), 0)
