"""The settings of a run, as the command line, pytest and the Python API take them."""

from argparse import Namespace
from collections.abc import Callable
from os import PathLike
from typing import Any, Literal, TypedDict, cast

from verifier.base.options import Options


class RunSettings(TypedDict, total=False):
    only: Literal["fuzz", "prove"] | None
    cases: int
    seed: int
    timeout: float
    exhaust: Literal[16, 32]
    jobs: int | None
    scheduler: str | None
    cache: bool


class Settings(RunSettings, total=False):
    """The command line's options, with its defaults."""

    out: str | PathLike[str] | None


def add_flags(add_argument: Callable[..., object], prefix: str = "") -> None:
    """Declares all but `out`, as argparse does."""

    def add(flag: str, help: str, **details: Any) -> None:
        if (default := getattr(Options(), flag, None)) is not None:
            help += f" (default: {default})"
        add_argument(f"--{prefix}{flag}", dest=_destination(prefix, flag.removeprefix("no-")), help=help, **details)

    add("only", "leave out the prover or the fuzzer", choices=["fuzz", "prove"])
    add("cases", "inputs to fuzz for each kernel", type=int, metavar="N")
    add("seed", "the fuzzer's seed", type=int, metavar="N")
    add("timeout", "for the proof of one property", type=float, metavar="SECONDS")
    add("exhaust", "most input bits to prove by exhaustion", type=int, choices=[16, 32])
    add("jobs", "worker processes (default: one for each core)", type=int, metavar="N")
    add("scheduler", "run on this Dask cluster", metavar="ADDRESS")
    add("no-cache", "neither read nor write cached builds and results", action="store_false")


def from_flags(flags: Namespace, prefix: str = "") -> Settings:
    given = {name: getattr(flags, _destination(prefix, name), None) for name in Settings.__optional_keys__}
    return cast(Settings, {name: value for name, value in given.items() if value is not None})


def _destination(prefix: str, name: str) -> str:
    return prefix.replace("-", "_") + name
