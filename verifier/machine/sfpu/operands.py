"""The lane configuration's bits, and operands that several instructions share."""

from verifier.machine.operation import Operation

# The bits of the lane configuration.
FP16_INFINITY = 0x001
NO_TEMPLATE_WRITES = 0x002
INDEX_TRACKING = 0x004
LOAD_POSITION = 0x008
BLOCK_STORES = 0x010
BLOCK_LOADS = 0x020
LOAD_ODD_COLUMNS = 0x040
STORE_ODD_COLUMNS = 0x080
REVERSE_SWAPS = 0x100


def old_vd(op: Operation) -> int:
    """The register that a two-operand instruction reads as its destination. A load macro can separate the two."""
    return op.fields.get("vb", op.fields.get("template_vd", op["vd"]))


def named_vb(op: Operation) -> int:
    """The register that the immediate names, unless a load macro has put in its own."""
    return op["vb"] if "vb" in op.fields else op.narrow("imm", 4)
