"""The indices that the vendor's max-pool returns on ties, as its simulator does with silicon's tie rule."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from verifier.base.formats import format_named
from verifier.checking.execution import Execution
from verifier.checking.induction import carry_over
from verifier.checking.launcher import entry_machine
from verifier.frontend import build_program
from verifier.run.manifest import Manifest
from verifier.terms import evaluate, walk

pytestmark = pytest.mark.evidence
MANIFEST = Path(__file__).parents[2] / "upstream" / "max_pool" / "verify.toml"
# All rows tie; rows 0 and 8 do; rows 1 and 2 do. Each at +1, then at -1.
TIES = [(rows, number) for rows in (range(64), (0, 8), (1, 2)) for number in (1, -1)]


@pytest.mark.parametrize(("chip", "format"), [("wormhole", "bf16"), ("blackhole", "fp32")])
@pytest.mark.parametrize(
    ("kernel", "indices"),
    [
        ("max_pool_tile_9", [0, 8, 0, 8, 1, 2]),
        ("max_pool_row_major_9", [0, 8, 0, 8, 2, 1]),
        ("max_pool_row_major_32", [24, 7, 8, 0, 2, 1]),
        ("max_pool_accumulating", [56, 7, 8, 0, 2, 1]),
    ],
)
def test_the_tie_table(kernel, indices, chip, format):
    subject = Manifest(MANIFEST).subject(kernel, chip, format)
    subject = replace(subject, program=build_program(subject.build, subject.chip))
    runs = [Execution(subject, entry_machine(subject))]
    if subject.spec.chunked:
        runs.append(Execution(subject, carry_over({"": runs[0].machine}, {"": entry_machine(subject)})[""], 1))

    def winner(tied, number):
        last = {}
        for chunk, run in enumerate(runs):
            inputs = {}
            for variable, place in run.kernel.problem.inputs.items():
                row = 32 * chunk + place.row
                value = format_named(format).encode(number if row in tied else -2)
                given = {"value": value, "index": row, "past_value": last.get("running_values")}
                inputs[variable] = given.get(place.name, last.get("running_indices"))
            outputs = {name: grid[0, 21] for name, grid in run.kernel.outputs.items()}
            values = evaluate(walk(outputs.values()), inputs)
            last = {name: values[term] for name, term in outputs.items()}
        return last["indices"]

    assert [winner(*tie) for tie in TIES] == indices


def test_the_tie_that_a_counterexample_names_is_the_one_that_goes_wrong(cli):
    run = cli("check", MANIFEST, "-k", "_9", "--chip", "wormhole", "--only", "fuzz", "--cases", 64)
    examples = [result["counterexample"] for result in run.results(property="lowest-index")]
    assert len(examples) == 4
    for example in examples:
        tied = [value["row"] for value in example["inputs"] if value.get("deciding")]
        assert tied == [int(example[side]["number"]) for side in ("expected", "actual")]
