"""z3 as a child process, so that a query which hangs or crashes costs that query alone."""

import atexit
import os
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import files

MEMORY_LIMIT_MB = 4096
OUT_OF_TIME = "the solver ran out of time"
# Or glibc gives memory back after each query and faults it in again, which triples the time of a small one.
_KEEP_MEMORY = {"MALLOC_TRIM_THRESHOLD_": str(1 << 26), "MALLOC_MMAP_THRESHOLD_": str(1 << 25)}
_END = "end of answer"


class UndecidedError(Exception):
    """The solver gave no answer. The message says why."""


@cache
def command() -> list[str]:
    """The z3 program that the z3-solver package installs."""
    program = next(file.locate() for file in files("z3-solver") or () if file.name in ("z3", "z3.exe"))
    return [str(program), "-in", f"-memory:{MEMORY_LIMIT_MB}"]


# One solver for each thread of each process: a forked worker must not share its parent's pipes.
_solvers: dict[tuple[int, int], "subprocess.Popen[str]"] = {}


# Chips and variants often pose the very same query. Holds the digests of those that had no solution.
unsatisfiable: set[bytes] = set()


def model_of(query: str, names: Iterable[str], seconds: float) -> str | None:
    """The values of those names as z3 prints them, or None if the SMT-LIB query has no solution."""
    digest = sha256(query.encode()).digest()
    if digest in unsatisfiable:
        return None
    verdict, *model = _ask(f"{query}(get-value ({' '.join(names)}))", seconds) or [""]
    if verdict == "unsat":
        unsatisfiable.add(digest)
        return None
    if verdict != "sat":
        raise UndecidedError(f"the solver answered {verdict!r}")
    return " ".join(model)


def _ask(script: str, seconds: float) -> list[str]:
    """The lines that z3 prints for an SMT-LIB script."""
    if seconds <= 0:
        raise UndecidedError(OUT_OF_TIME)
    owner = os.getpid(), threading.get_ident()
    if owner not in _solvers:
        _solvers[owner] = subprocess.Popen(
            command(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
            env=_KEEP_MEMORY | os.environ,
        )
    solver = _solvers[owner]
    assert solver.stdin and solver.stdout
    deadline = time.monotonic() + seconds
    alarm = threading.Timer(seconds, solver.kill)
    alarm.start()
    lines = []
    try:
        with suppress(BrokenPipeError):
            # z3's own limit stops it should this process die first.
            solver.stdin.write(f'(reset)(set-option :timeout {int(seconds * 1000) + 1000}){script}(echo "{_END}")\n')
            solver.stdin.flush()
        for line in solver.stdout:
            lines.append(line.strip())
            if lines[-1] == _END:
                return lines[:-1]
        raise UndecidedError(OUT_OF_TIME if time.monotonic() >= deadline else "the solver crashed")
    finally:
        alarm.cancel()
        if time.monotonic() >= deadline or lines[-1:] != [_END]:
            _stop(owner)


def _stop(owner: tuple[int, int]) -> None:
    with suppress(BrokenPipeError), _solvers.pop(owner) as solver:
        solver.kill()


@atexit.register
def stop_solvers() -> None:
    for owner in [owner for owner in _solvers if owner[0] == os.getpid()]:
        _stop(owner)
