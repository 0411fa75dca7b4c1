import json
from collections import Counter

import pytest


@pytest.mark.evidence
def test_each_mutant_is_caught_or_proved_harmless(max_pool, cli, tmp_path):
    max_pool(old='formats = ["bf16", "fp32"]', new='formats = ["fp32"]')
    chosen = ["-k", "swap_order_plain", "--chip", "wormhole", "--mutants", 12]
    run = cli("mutate", *chosen, "--cross-check", "--cases", 256, "--out", tmp_path)
    mutants = json.loads((tmp_path / "mutants.json").read_text())["mutants"]
    fates = Counter(mutant["fate"] for mutant in mutants)
    assert (run.status, len(mutants)) == (0, 12)
    assert fates["caught"] >= 4
    assert fates["keeps the spec"] >= 1
    assert 0 < sum(mutant["plain_test_misses"] for mutant in mutants) < fates["caught"]
    assert all(mutant["location"]["file"].endswith(".h") for mutant in mutants)


def test_a_spec_that_says_too_little_lets_mutants_live(negate, cli):
    spec = negate() / "my.py"
    strong = cli("mutate", "--mutants", 8).out
    spec.write_text(spec.read_text().replace("for at in x:", "for at in [(0, 0)]:"))
    assert cli("mutate", "--mutants", 8).out.count("keeps the spec:") > strong.count("keeps the spec:")
