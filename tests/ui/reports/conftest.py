import pytest

from verifier.base.program import Location
from verifier.base.results import FORMAT, Cost, Counterexample, Fault, Move, Part, Report, Result, Value


def make_result(property="max-value", verdict="proved", **fields):
    defaults = {"kernel": "pool", "chip": "wormhole", "format": "bf16", "seconds": 0.25, "cases": 64}
    return Result(property=property, verdict=verdict, **defaults | fields)


@pytest.fixture
def result():
    return make_result


@pytest.fixture
def mixed(project):
    """Makes a report with one result of each kind, in which `text` is part of all that comes from a user."""
    folder = project({"my kernels/verify.toml": "# Two lines\n\n[kernel.pool]\n", ".git/HEAD": ""}) / "my kernels"

    def make(text=""):
        def line(number):
            return Location(f"{folder}/pool{text.replace(chr(0), '')}.h", number, text, f"TTI_SFPSWAP();{text}")

        def value(name, row, bits, deciding=False):
            return Value(name + text, hex(bits), str(bits), "bf16", row, 5, (2 * row, 5), deciding)

        def of(property, verdict, **fields):
            names = {"kernel": f"pool{text}", "chip": f"wormhole{text}", "manifest": str(folder / "verify.toml")}
            return make_result(property + text, verdict, assumptions=[f"x > 0{text}"], **names | fields)

        def example():
            return Counterexample(
                summary=f"rows 1 and 3 tie{text}",
                inputs=[value("value", row, row % 2, deciding=row % 2 == 1) for row in range(4)],
                expected=value("indices", 0, 1),
                actual=value("indices", 0, 3),
                sides=(f"old{text}", f"new{text}"),
                location=line(12),
                callers=[line(30), Location("<call>", 1)],
                path=[Move("SFPLOAD", "L0[5]", line(10)), Move("SFPSWAP", "L1[5]", line(12), blamed=True)],
            )

        faults = [Fault(f"read too early{text}", line(20)), Fault("stack overflow", line(21))]
        parts = [Part(f"values{text}", "proved"), Part("indices", "refuted", only_on_ties=True)]
        costs = {"cost": Cost(9, 4, 2, 10), "reference_cost": Cost(12, 6, 3, 14), "against": f"old{text}"}
        shape = Counterexample(
            summary="a short block", inputs=[Value("channels", "0x21", "33", "uint32", deciding=True)]
        )
        results = [
            of("max-value", "proved", notes=[f"a note{text}"], leaves=[f"L11{text}"]),
            of("frame", "tested"),
            of("lowest-index", "refuted", counterexample=example(), known=f"ties{text}"),
            of("equivalent", "refuted", counterexample=example(), parts=parts, **costs),
            of("hazard-free", "refuted", counterexample=Counterexample(summary="read too early", faults=faults)),
            of("matching-index", "unknown", reason=f"time ran out{text}"),
            of("chips-agree", "unsupported", reason=f"{folder}/pool.h:7: not modelled{text}"),
            of("chunk-invariant", "proved", known="it was wrong once"),
            of("covered", "refuted", counterexample=shape, manifest=""),
        ]
        return Report(FORMAT, results, notes=[f"removed: gone{text}"])

    return make
