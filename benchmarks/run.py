"""Prints each speed figure beside a baseline from the same run. Name some sections to run only those."""

import gc
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
import z3
from msgspec.structs import replace

from verifier.checking.execution import Execution, entry_machine
from verifier.deciding.ledger import Ledger
from verifier.frontend import build_program
from verifier.manifest import Manifest
from verifier.options import Options
from verifier.prover import smt, solver
from verifier.templates import templates
from verifier.terms import Evaluator, forget, variables, walk
from verifier.terms.operators import dtype

ROOT = Path(__file__).resolve().parent.parent
OURS, VENDOR = ROOT / "kernels" / "max_pool" / "verify.toml", ROOT / "upstream" / "max_pool" / "verify.toml"
VENDOR_32 = VENDOR, "max_pool_row_major_32", "bf16"
PLAIN_SECONDS = 60
BATCH = 1 << 15


def row(work, figure, baseline, ratio):
    print(f"{work:52}{figure:>26}   {baseline:44}{ratio}", flush=True)


def execute(manifest, kernel, format):
    subject = Manifest(manifest).subject(kernel, "wormhole", format)
    subject = replace(subject, program=build_program(subject.build, subject.chip))
    return Execution(subject, entry_machine(subject))


def command(*arguments):
    """Wall seconds, the most memory that all its processes held, and the results."""
    with tempfile.TemporaryDirectory() as out:
        start, peak = time.perf_counter(), 0
        line = [sys.executable, "-m", "verifier", *map(str, arguments), "--out", out]
        with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while True:
                try:
                    process.wait(min(0.5, 0.05 + (time.perf_counter() - start) / 10))
                    break
                except psutil.TimeoutExpired:
                    peak = max(peak, memory(process))
        seconds, report = time.perf_counter() - start, json.loads(Path(out, "report.json").read_text())
    assert report["results"], report
    return seconds, peak / 2**20, report["results"]


def memory(process):
    total = 0
    for member in (process, *process.children(recursive=True)):
        try:
            total += member.memory_full_info().pss
        except psutil.Error:
            continue
    return total


def proofs():
    gc.disable()  # As in a worker.
    for label, source in (("our", (OURS, "max_pool_32_fast", "bf16")), ("the vendor's", VENDOR_32)):
        forget()
        solver.unsatisfiable.clear()
        problem = execute(*source).kernel.problem
        if source == VENDOR_32:  # It breaks the third.
            problem.claims = [claim for claim in problem.claims if claim.property != "lowest-index"]
        start, ledger = time.perf_counter(), Ledger(Options(only="prove"))
        ledger.decide(problem)
        seconds = time.perf_counter() - start
        assert {parts[""].verdict for parts in ledger.accounts.values()} == {"proved"}

        # The baseline asks z3, with its own defaults, the same for one column alone.
        (template,) = templates(problem)
        proved = range(len(template.claims))
        plain_z3 = z3.SolverFor("QF_BV")
        plain_z3.set(timeout=1000 * PLAIN_SECONDS)
        plain_z3.add(z3.Or([z3.And(z3.parse_smt2_string(smt.script(walk([template.counter(n)])))) for n in proved]))
        start = time.perf_counter()
        over = "" if plain_z3.check() == z3.unsat else "over "
        plain = time.perf_counter() - start
        baseline = f"one column as bit-vectors: {over}{plain:.0f} s"
        row(
            f"{len(proved)} max properties, {label} 32-row tile",
            f"{seconds:.2f} s",
            baseline,
            f"{over}{plain / seconds:.0f}x",
        )


def rate(work, tiles):
    """Tiles a second of one core."""
    start, runs = time.process_time(), 0
    while time.process_time() - start < 1:
        work()
        runs += 1
    return runs * tiles / (time.process_time() - start)


def argmax_rate():
    tiles = np.random.default_rng(0).standard_normal((1024, 32, 32), np.float32)
    return rate(lambda: (tiles.max(axis=1), tiles.argmax(axis=1)), len(tiles))


def execution():
    outputs = [grid[0, 0] for grid in execute(*VENDOR_32).kernel.outputs.values()]
    inputs, random = variables(outputs), np.random.default_rng(0)
    evaluator = Evaluator(inputs, outputs)
    batches = [[random.integers(1 << v.width, size=BATCH, dtype=dtype(v.width)) for v in inputs] for _ in range(8)]
    ours, baseline = rate(lambda: [evaluator(batch) for batch in batches], 8 * BATCH // 32), argmax_rate()
    against = f"numpy's max and argmax: {baseline:,.0f} tiles/s"
    row("executing the vendor's 32-row kernel, one core", f"{ours:,.0f} tiles/s", against, f"{ours / baseline:.1f}x")
    selection = VENDOR, "-k", VENDOR_32[1], "--chip", "wormhole", "--only", "fuzz", "--cases", 10**6, "--jobs", 1
    results = command("check", *selection, "--no-cache")[2]
    for format in ("bf16", "fp32"):
        ours = 10**6 / sum(result["seconds"] for result in results if result["format"] == format)
        row(f"the same with inputs and spec, {format}", f"{ours:,.0f} tiles/s", against, f"{ours / baseline:.1f}x")


def gate():
    seconds, megabytes, _ = command("check", ROOT / "kernels", "--no-cache")
    row("check on our kernels, no cache", f"{seconds:.1f} s, {megabytes:.0f} MB", "", "")
    command("check", ROOT / "kernels")
    again = command("check", ROOT / "kernels")[0]
    row("the same when nothing changed", f"{again:.1f} s", f"no cache: {seconds:.1f} s", f"{seconds / again:.0f}x")


def compare(work, small, large):
    (seconds, megabytes, _), (more_seconds, more_megabytes, _) = command(*small), command(*large)
    figure, baseline = f"{more_seconds:.1f} s, {more_megabytes:.0f} MB", f"{seconds:.1f} s, {megabytes:.0f} MB"
    row(work, figure, baseline, f"{more_seconds / seconds:.1f}x time, {more_megabytes / megabytes:.1f}x memory")


def pool(shape, window, *more):
    return "pool", "--chip", "wormhole", "--input", shape, "--window", window, "--indices", *more


def scaling():
    with tempfile.TemporaryDirectory() as folder:

        def check(rows=20, chunks=0, repeats=1):
            """Our plain kernel, which takes any number of rows."""
            spec = {"name": "max_with_index", "rows": rows, "layout": "row_major", "indices": 8}
            call = f"for (int i = 0; i < {repeats}; ++i) max_pool<{rows}, false>(0, 8);"
            if chunks:
                spec |= {"name": "chunked_max_with_index", "running_values": 1, "running_indices": 9}
                call = f"max_pool_chunk<{rows}, false>(0, 8, 1, 9, chunk);"
            keys = {"source": str(OURS.parent / "swapping" / "max_pool.h"), "chips": ["wormhole"], "call": call}
            keys |= {"chunks": max(chunks, 2)} | {f"spec.{key}": value for key, value in spec.items()}
            path = Path(folder, f"{rows}-{chunks}-{repeats}.toml")
            path.write_text("\n".join(["[kernel.k]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]))
            return "check", path, "--no-cache"

        compare("ten times the window: 200 rows", check(), check(rows=200))
        compare("ten times the chunks: 40,960", check(chunks=4096), check(chunks=40960))
        compare("ten times the instructions", check(), check(repeats=10))
    compare("ten times the channels: pool of 640", *[pool(f"1x{c}x56x56", "3x3", "--no-cache") for c in (64, 640)])


def pooling():
    for shape, window, stride in (("1x64x112x112", 3, 2), ("1x1024x20x20", 13, 1)):
        seconds = command(*pool(shape, f"{window}x{window}", "--stride", f"{stride}x{stride}", "--no-cache"))[0]
        image = np.random.default_rng(0).standard_normal([int(size) for size in shape.split("x")], np.float32)
        windows = np.lib.stride_tricks.sliding_window_view(image, (window, window), (2, 3))[:, :, ::stride, ::stride]
        once = 1 / rate(lambda w=windows: w.reshape(*w.shape[:4], -1).argmax(axis=-1), 1)
        baseline = f"numpy pools one input: {once:.3f} s"
        row(f"pool {shape}, {window}x{window}, no cache", f"{seconds:.1f} s", baseline, "")


def other_kernels():
    for folder, kernel in (
        ("topk", "topk_sort_64"),
        ("mul_int", "mul_int32"),
        ("typecast", "cast_fp32_to_int32"),
        ("cumsum", "cumsum"),
    ):
        selection = (
            "check",
            ROOT / "upstream" / folder / "verify.toml",
            "-k",
            kernel,
            "--chip",
            "wormhole",
            "--no-cache",
        )
        seconds = command(*selection, "--jobs", 1)[0]
        results = command(*selection, "--jobs", 1, "--only", "fuzz", "--cases", 20000)[2]
        first = [result for result in results if all(result[key] == results[0][key] for key in ("kernel", "format"))]
        fuzzed = max(result["cases"] for result in first) / sum(result["seconds"] for result in first)
        row(f"the vendor's {kernel}", f"{fuzzed:,.0f} cases/s", f"fuzzed and proved, no cache: {seconds:.1f} s", "")


SECTIONS = {section.__name__: section for section in (proofs, execution, gate, scaling, pooling, other_kernels)}

if __name__ == "__main__":
    row("work", "figure", "baseline", "ratio")
    for name in sys.argv[1:] or SECTIONS:
        SECTIONS[name]()
