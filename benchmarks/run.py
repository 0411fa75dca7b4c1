"""Prints each speed figure beside a baseline from the same run. Name some sections to run only those."""

import gc
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import psutil
import z3
from msgspec.structs import replace

from verifier.base.formats import FP32
from verifier.base.options import Options
from verifier.base.results import Report, Result
from verifier.checking.execution import Execution
from verifier.checking.launcher import entry_machine
from verifier.decide.components import components
from verifier.decide.decider import Decider
from verifier.frontend import build_program
from verifier.run.manifest import Manifest
from verifier.solve import smt, solver
from verifier.terms import Evaluator, forget, var, walk
from verifier.terms.floats.fma import multiply_add
from verifier.terms.native import NativeEvaluator

ROOT = Path(__file__).resolve().parent.parent
OURS = ROOT / "kernels" / "max_pool" / "verify.toml"
VENDOR_32 = "max_pool_row_major_32"
PLAIN_SECONDS = 120
RELEASE_0_2 = "e31a006"


class Measured(NamedTuple):
    seconds: float
    megabytes: float  # The most that all the command's processes held.
    results: list[Result]

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def row(work: str, figure: object, baseline: object = "", ratio: str = "") -> None:
    print(f"{work:52}{figure!s:>22}   {baseline!s:44}{ratio}", flush=True)


def vendor(folder: str) -> Path:
    return ROOT / "upstream" / folder / "verify.toml"


def command(*arguments: object, checkout: Path = ROOT) -> Measured:
    with tempfile.TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        line = [sys.executable, "-m", "verifier", *map(str, arguments), "--out", out]
        with psutil.Popen(line, cwd=checkout, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while True:
                try:
                    process.wait(min(0.5, 0.05 + (time.perf_counter() - start) / 10))
                    break
                except psutil.TimeoutExpired:
                    peak = max(peak, memory(process))
        seconds = time.perf_counter() - start
        report = msgspec.json.decode(Path(out, "report.json").read_bytes(), type=Report)
    assert report.results, report
    return Measured(seconds, peak / 2**20, report.results)


def memory(process: Any) -> int:
    total = 0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.Error):
            total += member.memory_full_info().pss
    return total


def rate(work: Callable[[], object]) -> float:
    """Runs a second of one core."""
    start, runs = time.process_time(), 0
    while time.process_time() - start < 1:
        work()
        runs += 1
    return runs / (time.process_time() - start)


def proofs() -> None:
    gc.disable()  # As in a worker.
    for label, manifest, kernel in (("our", OURS, "max_pool_32_fast"), ("the vendor's", vendor("max_pool"), VENDOR_32)):
        forget()
        solver.unsatisfiable.clear()
        subject = Manifest(manifest).subject(kernel, "wormhole", "bf16")
        subject = replace(subject, program=build_program(subject.build, subject.chip))
        problem = Execution(subject, entry_machine(subject)).kernel.problem
        if kernel == VENDOR_32:  # It breaks the third.
            problem.claims = [claim for claim in problem.claims if claim.property != "lowest-index"]
        start, decider = time.perf_counter(), Decider(Options(only="prove"))
        decider.decide(problem)
        seconds = time.perf_counter() - start
        assert {parts[""].verdict for parts in decider.evidence.values()} == {"proved"}

        # The baseline asks z3, with its own defaults, the same for one column alone.
        (component,) = components(problem)
        scripts = [smt.script(walk([component.counter(position)])) for position in range(len(component.claims))]
        plain_z3 = z3.SolverFor("QF_BV")
        plain_z3.set(timeout=1000 * PLAIN_SECONDS)
        plain_z3.add(z3.Or([z3.And(z3.parse_smt2_string(script)) for script in scripts]))
        start = time.perf_counter()
        over = "" if plain_z3.check() == z3.unsat else "over "
        plain = time.perf_counter() - start
        work, baseline = (
            f"{len(scripts)} max properties, {label} 32-row tile",
            f"plain z3, one column: {over}{plain:.0f} s",
        )
        row(work, f"{seconds:.2f} s", baseline, f"{over}{plain / seconds:.0f}x")


def fuzzing() -> None:
    """With the time to make inputs, to compile the claims and to check the spec."""
    tiles = np.random.default_rng(0).standard_normal((1024, 32, 32), np.float32)
    baseline = len(tiles) * rate(lambda: (tiles.max(axis=1), tiles.argmax(axis=1)))
    for folder, kernel, cases in (
        ("max_pool", VENDOR_32, 4_000_000),
        ("topk", "topk_sort_64", 400_000),
        ("mul_int", "mul_int32", 1_000_000),
        ("typecast", "cast_fp32_to_int32", 2_000_000),
        ("cumsum", "cumsum", 2_000_000),
    ):
        one_core = "check", vendor(folder), "-k", kernel, "--chip", "wormhole", "--jobs", 1, "--no-cache"
        results = [r for r in command(*one_core, "--only", "fuzz", "--cases", cases).results if r.kernel == kernel]
        for format in dict.fromkeys(result.format for result in results):
            ours = cases / sum(result.seconds for result in results if result.format == format)
            against = f"numpy's max and argmax: {baseline:,.0f} tiles/s"
            row(f"fuzzing the vendor's {kernel}, {format}", f"{ours:,.0f} cases/s", against, f"{ours / baseline:.2f}x")
        row("  its whole check, no cache", command(*one_core))


def sweeps() -> None:
    """All fp32 inputs of the vendor's exp, and the compiled multiply-add that most of that time goes to."""
    x = y = var("x", 32)
    for step in range(10):
        y = multiply_add(y, x, FP32.encode(1 / (step + 3)))
    inputs = [np.arange(1 << 16, dtype=np.uint32) + FP32.encode(0.5)]
    plain, fast = (
        len(inputs[0]) * rate(partial(kind([x], [y]), inputs)) / 1e6 for kind in (Evaluator, NativeEvaluator)
    )
    row(
        "a chain of ten multiply-adds", f"{fast:.0f}M inputs/s", f"numpy: {plain:.1f}M inputs/s", f"{fast / plain:.0f}x"
    )
    exp = ROOT / "upstream" / "functions" / "fp32.toml", "-k", "[e]xp", "--chip", "wormhole"
    row("sweeping the vendor's exp in fp32, no cache", command("sweep", *exp, "--no-cache"))


def gate() -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.run(["git", "archive", RELEASE_0_2], cwd=ROOT, capture_output=True, check=True).stdout
        subprocess.run(["tar", "-x"], cwd=folder, input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", "verifier"], cwd=folder, check=True)
        for path in ("kernels/max_pool", "kernels"):
            old, first = (command("check", path, "--no-cache", checkout=each) for each in (Path(folder), ROOT))
            row(f"check {path}, no cache", first, f"0.2.0: {old}", f"{old.seconds / first.seconds:.1f}x")
    command("check", ROOT / "kernels")
    again = command("check", ROOT / "kernels")
    row("the same when nothing changed", again, f"no cache: {first}", f"{first.seconds / again.seconds:.0f}x")


def compare(work: str, small: Sequence[object], large: Sequence[object]) -> None:
    less, more = command(*small), command(*large)
    row(work, more, less, f"{more.seconds / less.seconds:.1f}x time, {more.megabytes / less.megabytes:.1f}x memory")


def pool(shape: str, window: str, *more: str) -> Sequence[object]:
    return "pool", "--chip", "wormhole", "--input", shape, "--window", window, "--indices", "--no-cache", *more


def plain_kernel(folder: str, rows: int = 20, chunks: int = 0, repeats: int = 1) -> Sequence[object]:
    """The command that checks our plain kernel, which takes any number of rows."""
    spec = {"name": "max_with_index", "rows": rows, "layout": "row_major", "indices": 8}
    call = f"for (int i = 0; i < {repeats}; ++i) max_pool<{rows}, false>(0, 8);"
    if chunks:
        spec |= {"name": "chunked_max_with_index", "running_values": 1, "running_indices": 9}
        call = f"max_pool_chunk<{rows}, false>(0, 8, 1, 9, chunk);"
    keys: dict[str, object] = {"source": str(OURS.parent / "swapping" / "max_pool.h"), "chips": ["wormhole"]}
    keys |= {"call": call, "chunks": max(chunks, 2)} | {f"spec.{key}": value for key, value in spec.items()}
    path = Path(folder, f"{rows}-{chunks}-{repeats}.toml")
    path.write_text("\n".join(["[kernel.k]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]))
    return "check", path, "--no-cache"


def scaling() -> None:
    with tempfile.TemporaryDirectory() as folder:
        check = partial(plain_kernel, folder)
        compare("ten times the window: 200 rows", check(), check(rows=200))
        compare("ten times the chunks: 40,960", check(chunks=4096), check(chunks=40960))
        compare("ten times the instructions", check(), check(repeats=10))
    compare("ten times the channels: pool of 640", pool("1x64x56x56", "3x3"), pool("1x640x56x56", "3x3"))


def pool_with_numpy(image: Any, window: int, stride: int) -> object:
    windows = np.lib.stride_tricks.sliding_window_view(image, (window, window), (2, 3))[:, :, ::stride, ::stride]
    return windows.reshape(*windows.shape[:4], -1).argmax(axis=-1)


def pooling() -> None:
    for shape, window, stride in (("1x64x112x112", 3, 2), ("1x1024x20x20", 13, 1)):
        measured = command(*pool(shape, f"{window}x{window}", "--stride", f"{stride}x{stride}"))
        image = np.random.default_rng(0).standard_normal([int(size) for size in shape.split("x")], np.float32)
        once = 1 / rate(partial(pool_with_numpy, image, window, stride))
        row(f"pool {shape}, {window}x{window}, no cache", measured, f"numpy pools one input: {once:.3f} s")


SECTIONS = {section.__name__: section for section in (proofs, fuzzing, sweeps, gate, scaling, pooling)}

if __name__ == "__main__":
    row("work", "figure", "baseline", "ratio")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
