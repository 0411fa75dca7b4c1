"""Runs a compiler or linker within limits, and turns what it reports into our errors."""

import os
import re
import resource
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from verifier.base.errors import InputError
from verifier.frontend import limits

_MESSAGE_BYTES = 1 << 16
_NOISE = re.compile(r"In file included from|fatal error: too many errors|\d+ errors? generated")


class ToolError(InputError):
    """The tool ended by itself and rejected its input."""


def run_tool(command: Sequence[str | Path], folder: Path) -> str:
    """Returns the tool's messages."""
    # Variables such as CPATH would change the result without changing its key in the cache.
    environment = {"LC_ALL": "C", "TMPDIR": str(folder), "PATH": "/usr/bin:/bin"}
    with tempfile.TemporaryFile(dir=folder) as log:
        try:
            tool = subprocess.Popen(
                command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        except OSError as error:
            raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
        with tool:
            try:
                _confine(tool.pid)
                _wait(tool)
            finally:
                tool.kill()
                tool.wait()  # After Ctrl-C, leaving the block does not wait.
        log.seek(0)
        output = log.read(_MESSAGE_BYTES).decode("utf-8", "replace")
    if tool.returncode < 0 or re.search(r"out of memory|memory exhausted|^Stack dump", output, re.MULTILINE):
        raise InputError(
            f"the compiler crashed, or passed its limit of {limits.COMPILER_SECONDS} s and "
            f"{limits.COMPILER_MEMORY >> 30} GB: does a template or macro expand without end?"
        )
    if tool.returncode:
        raise ToolError(_summary(output))
    return output


def files_read(makefile: Path) -> list[Path]:
    """The files that the compiler read, but for the harness, whose paths are relative."""
    words = re.findall(r"(?:\\ |[^ \n])+", os.fsdecode(makefile.read_bytes()))
    return [Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words if word.startswith("/")]


def _confine(pid: int) -> None:
    """The system enforces these limits even if this process is killed first."""
    if hasattr(resource, "prlimit"):
        for kind, limit in (
            (resource.RLIMIT_CPU, limits.COMPILER_SECONDS),
            (resource.RLIMIT_DATA, limits.COMPILER_MEMORY),
            (resource.RLIMIT_FSIZE, limits.ELF_BYTES),
            (resource.RLIMIT_CORE, 0),
        ):
            with suppress(OSError):  # The tool has ended, or the limit is already lower.
                resource.prlimit(pid, kind, (limit, limit))


def _wait(tool: subprocess.Popen[bytes]) -> None:
    # A loaded machine is given more time on the clock than on the processor. `wait(timeout)` would poll, and be late.
    timer = threading.Timer(4 * limits.COMPILER_SECONDS, tool.kill)
    timer.start()
    try:
        tool.wait()
    finally:
        timer.cancel()


def _summary(output: str) -> str:
    """The first error, with its source line and the first few notes."""
    lines = [line[:300] for line in output.splitlines() if not _NOISE.match(line)]
    first = next((i for i, line in enumerate(lines) if re.search(r"error:|undefined reference", line, re.I)), 0)
    return "\n".join(lines[first : first + 12])
