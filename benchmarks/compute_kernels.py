"""Times compute kernels: a proof at two sizes with nothing cached, and fuzzing. Times are those of the processor."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

OPERATIONS = Path(__file__).resolve().parent.parent / "upstream" / "compute" / "operations.cpp"
TTSIM_SECONDS = 0.17e-3  # For one replay of a recorded kernel, the median of 566.
MANIFEST = """
[compute.timed]
tree = "ttnn==0.81.1"
chips = ["wormhole"]
source = "{source}"
runtime_args = [{operation}, {tiles}, 1]
buffers.0 = {{ format = "bf16", pages = {tiles}, input = true }}
buffers.1 = {{ format = "bf16", pages = 1, input = true, fill = 1.0 }}
buffers.16 = {{ format = "bf16", pages = {tiles} }}
spec = {spec}
"""
KERNELS = {
    "copy": (0, '"copy_tiles"'),
    "row maximum": (4, '{ name = "reduce_tiles", operation = "max", over = "row" }'),
}
FUZZED = "row maximum"
FEW_CASES, MANY_CASES = 4096, 1 << 22


def check(folder: Path, kernel: str, tiles: int, *options: object) -> tuple[float, float]:
    """The seconds of the command and all its children, and the megabytes of the largest of them."""
    operation, spec = KERNELS[kernel]
    text = MANIFEST.format(source=OPERATIONS, operation=operation, tiles=tiles, spec=spec)
    (folder / "verify.toml").write_text(text, "utf-8")
    command = [sys.executable, "-m", "verifier", "check", str(folder), "--jobs=1", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for kernel in KERNELS:
            (small, little), (large, much) = (check(folder, kernel, tiles, "--no-cache") for tiles in (8, 80))
            print(f"{kernel}, proved: 8 tiles {small:.1f} s, {little:.0f} MB; 80 tiles {large:.1f} s, {much:.0f} MB")
        # A new seed keeps the results out of the cache. The first run puts the programs in.
        seed, counts = int.from_bytes(os.urandom(4)), (1, FEW_CASES, MANY_CASES)
        _, few, many = (check(folder, FUZZED, 1, "--only=fuzz", "--cases", n, "--seed", seed)[0] for n in counts)
        each = (many - few) / (MANY_CASES - FEW_CASES)
        print(f"{FUZZED}, fuzzed: {few:.1f} s, then {each * 1e6:.2f} µs a case: {TTSIM_SECONDS / each:.0f} x ttsim")


if __name__ == "__main__":
    main()
