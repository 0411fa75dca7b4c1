"""The output is a real function of the inputs, to within a bound."""

from collections.abc import Mapping, Sequence

from verifier.spec import Kernel, operands_of, spec


@spec
def function(
    k: Kernel,
    of: str,
    ulp: float | None = None,
    absolute: float | None = None,
    relative: float | None = None,
    ranges: Sequence[Mapping[str, object]] = (),
    signed_zeros: bool = True,
    tested: bool = False,
    format: str | None = None,
    to: str | None = None,
    a: int = 0,
    b: int = 1,
    out: int | None = None,
    rows: int | None = None,
    channels: int | None = None,
) -> None:
    """out is within an error bound of an expression in a and b, such as "a * sigmoid(a)". See docs/accuracy.md."""
    tiles = {"a": a, "b": b}
    operands = [k.input(name, tiles[name], rows=rows, channels=channels, format=format) for name in operands_of(of)]
    result = k.output("out", a if out is None else out, rows=rows, channels=channels, format=to or operands[0].format)
    result.approximates(
        of,
        *operands,
        ulp=ulp,
        absolute=absolute,
        relative=relative,
        ranges=ranges,
        signed_zeros=signed_zeros,
        tested=tested,
    )
    k.keep_rest("accuracy", result)
