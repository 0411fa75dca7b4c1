"""The settings of a run that can change its results."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

_LONGEST_SECONDS = 7 * 24 * 3600
Seconds = Annotated[float, Meta(gt=0, le=_LONGEST_SECONDS, title="SECONDS")]


class Options(Struct, frozen=True, kw_only=True):
    """Each field with a description is a flag of the commands and of pytest, and an argument of the Python API."""

    only: Annotated[
        Literal["fuzz", "prove", "replay"] | None,  # "replay" runs saved inputs alone.
        Meta(description="leave out the prover or the fuzzer", extra={"choices": ["fuzz", "prove"]}),
    ] = None
    cases: Annotated[int, Meta(ge=1, le=10**9, description="inputs to fuzz for each kernel")] = 4096
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1, description="the fuzzer's seed")] = 0
    timeout: Annotated[Seconds, Meta(description="for the proof of one property")] = 60
    sweep_timeout: Annotated[Seconds, Meta(description="for one sweep; --timeout sets it too")] = 1800
    exhaust: Annotated[
        Literal[16, 32], Meta(description="most input bits to prove by exhaustion", extra={"choices": [16, 32]})
    ] = 16
    plain_inputs: bool = False  # Fuzz with normally distributed values alone, to measure what that misses.
    measure_only: bool = False  # Decide error bounds alone,
    keep_outputs: bool = False  # and keep each result, for an input of 16 bits.
