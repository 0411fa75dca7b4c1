"""The other names by which the vendor and PyTorch know our chips and formats. Letter case does not matter."""

_NAMES = {
    "wormhole": ("wormhole_b0",),
    "blackhole": (),
    "grayskull": (),
    "bf16": ("float16_b", "bfloat16", "fp16_b"),
    "fp32": ("float32",),
    "fp16": ("float16",),
    "bfp8": ("bfp8_b", "bfloat8_b"),
    "bfp4": ("bfp4_b", "bfloat4_b"),
    "uint16": (),
    "int32": (),
    "uint32": (),
}
_OURS = {spelling: name for name, others in _NAMES.items() for spelling in (name, *others)}


def our_spelling(name: str) -> str:
    """Any other name stays as it is."""
    return _OURS.get(str(name).lower(), name)
