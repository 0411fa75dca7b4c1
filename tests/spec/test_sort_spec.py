"""The sort specs accept what numpy computes, and judge a user's own small kernel."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings

from specs.sort import sort_key
from tests.spec.test_max_pool_spec import sort_keys
from verifier.base.formats import BF16
from verifier.decide.fuzzer.strategies import tiles
from verifier.spec import drawn_from, largest_of
from verifier.spec.library import specs
from verifier.terms import Evaluator, var

# Sorts the four rows that L0 to L3 hold, by neighbours only.
SOURCE = """
#include "ckernel.h"
#include "sfpi.h"

inline void exchange(unsigned upper) { TT_SFPSWAP(0, upper, upper + 1, 1); }

inline void sort4(int exchanges, bool tracking = true, int stored = 4) {
    constexpr unsigned STAY = sfpi::SFPLOAD_ADDR_MODE_NOINC, ORDER[] = {0, 2, 1, 0, 2, 1};
    TT_SFPCONFIG(tracking ? 4 : 0, 15, 1);
    TTI_SFPNOP;
    for (unsigned odd = 0; odd <= 2; odd += 2) {
        for (unsigned row = 0; row < 4; row++) {
            TT_SFPLOAD(row, 2, STAY, 4 * row + odd);
            TT_SFPLOAD(row + 4, 6, STAY, 64 + 4 * row + odd);
        }
        for (int step = 0; step < exchanges; step++) exchange(ORDER[step]);
        for (int row = 0; row < stored; row++) {
            TT_SFPSTORE(row, 2, STAY, 4 * row + odd);
            TT_SFPSTORE(row + 4, 6, STAY, 64 + 4 * row + odd);
        }
    }
}
"""


@pytest.mark.parametrize(("size", "total"), [(1, 1), (1, 4), (2, 5), (3, 3), (5, 7), (6, 6)])
def test_claims_on_lists_agree_with_counting(size, total):
    keys = [var(f"key{at}", 8) for at in range(size + total)]
    samples = np.random.default_rng(0).integers(3, size=(size + total, 500), dtype=np.uint8)
    claims = [claim(keys[:size], keys[size:]) for claim in (drawn_from, largest_of)]
    for case, drawn, largest in zip(samples.T, *Evaluator(keys, claims)(samples), strict=True):
        part, whole = case[:size], case[size:]
        assert drawn == (Counter(part) <= Counter(whole))
        assert largest == np.array_equal(np.sort(part), np.sort(whole)[-size:])


@pytest.mark.parametrize("descending", [True, False])
@pytest.mark.parametrize("order", ["hardware", "torch"])
def test_keys_give_the_order_of_a_stable_argsort(order, descending):
    value, index = var("value", 16), var("index", 16)
    evaluator = Evaluator([value, index], [sort_key(value, [index], BF16, order, descending)])

    @settings(max_examples=15)
    @given(tiles("bf16", 16, 16))
    def check(bits):
        (keys,) = evaluator([bits, np.arange(16, dtype=np.uint16)[:, None].repeat(16, axis=1)])
        numbers = sort_keys(bits, BF16, order)
        assert (np.argsort(~keys, axis=0) == np.argsort(-numbers if descending else numbers, 0, kind="stable")).all()

    check()


def test_results_can_be_cached():
    assert specs()["sort"].pure


@pytest.fixture
def check(project, cli):
    def run(call, spec, *options):
        manifest = f"""
            [kernel.k]
            source = "sort4.h"
            chips = ["wormhole"]
            call = "{call};"
            spec = {{ rows = 4, layout = "lanes", {spec} }}
        """
        folder = project({"sort4.h": SOURCE, "verify.toml": manifest})
        return cli("check", folder, "--jobs", 1, "--cases", 64, *options)

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("call", "spec", "refuted"),
    [
        ("sort4(6)", 'name = "sort", indices = 1, stable = true', {"stable"}),
        ("sort4(5)", 'name = "sort", indices = 1', {"ordered"}),
        ("sort4(6, false)", 'name = "sort", indices = 1', {"indices-follow"}),
        ("sort4(6, true, 3)", 'name = "sort", indices = 1', {"ordered", "permutation", "indices-follow"}),
        ("sort4(6)", 'name = "sort", descending = false', {"ordered", "frame"}),
        ("sort4(2)", 'name = "sort", indices = 1, run = 2, alternating = false', set()),
        ("sort4(2)", 'name = "sort", indices = 1, run = 2', {"ordered"}),
        ("sort4(4, true, 1)", 'name = "top_k", indices = 1, k = 1', set()),
        ("sort4(5)", 'name = "top_k", indices = 1, k = 2', {"largest"}),
        ("sort4(0, true, 1)", 'name = "top_k", indices = 1, k = 2, presorted = 4', set()),
    ],
)
def test_each_fault_refutes_its_own_property(check, call, spec, refuted):
    verdicts = check(call, spec).verdicts()
    assert verdicts == {name: "refuted" if name in refuted else "proved" for name in verdicts.keys() | refuted}


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ('name = "sort", stable = true', "`stable` needs `indices`"),
        ('name = "sort", run = 3', "4 rows do not divide into runs of 3"),
        ('name = "sort", presorted = 0', "4 rows do not divide into runs of 0"),
        ('name = "top_k", k = 5', "`k` must be from 1 to `rows`"),
    ],
)
def test_bad_arguments_are_named(check, spec, message):
    outcome = check("sort4(6)", spec)
    assert outcome.status == 2
    assert message in outcome.out + outcome.err
