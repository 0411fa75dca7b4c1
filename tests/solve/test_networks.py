"""The prover for sorting networks reaches the sizes that kernels have, and tells when ties are to blame."""

from itertools import combinations, pairwise
from random import Random

import pytest

from tests.solve.sorting import (
    STEPS,
    by_value,
    by_value_or_tie,
    by_value_then_index,
    exchange,
    failures,
    records,
    run,
    small_network,
    sort,
)
from verifier.base.formats import BF16
from verifier.solve import networks
from verifier.solve.smt import solve
from verifier.spec import flush, is_subnormal, rank
from verifier.terms import all_of, evaluate, walk
from verifier.terms.multisets import merge_exchange

SECONDS = 60


def holds(condition, witness):
    return evaluate(walk([condition]), witness)[condition]


def all_proved(conditions):
    return networks.decide(conditions, SECONDS) == dict.fromkeys(conditions)


@pytest.fixture
def no_sampling(monkeypatch):
    """Otherwise the samples would refute a small network before a wrong proof could show."""
    monkeypatch.setattr(networks, "_sample", lambda _: ())


def test_a_difference_is_put_down_to_ties_only_if_it_needs_one():
    before, random, blamed = records(4, 8), Random(0), 0
    values = [value for value, _ in before]
    untied = all_of(x.ne(y) for x, y in combinations(values, 2))
    for _ in range(12):
        after, other = sort(before, random.choice(STEPS)), small_network(before, random)
        differences = [x.ne(y) for pair in zip(after, other, strict=True) for x, y in zip(*pair, strict=True)]
        for condition in networks.impossible_without_ties(differences, values, SECONDS):
            assert solve(condition & untied) is None
            blamed += solve(condition) is not None
    assert blamed


def test_a_stable_network_of_64_is_proved_in_full():
    before = records(64, 8)
    for name, conditions in failures(before, sort(before, STEPS[2])[:20]).items():
        assert all_proved(conditions), name


def test_a_fault_that_random_inputs_miss_is_found():
    before, pairs = records(64, 8), list(merge_exchange(64))
    steps = [STEPS[0]] * len(pairs)
    steps[pairs.index((16, 32))] = lambda a, b: (b, a)  # Wrong only if the 17 largest all start in one half.
    conditions = failures(before, run(before, pairs, steps))["ordered"]
    assert not dict(networks._sample(conditions))
    answers = networks.decide(conditions, SECONDS)
    assert answers and all(witness and holds(condition, witness) for condition, witness in answers.items())


def test_sorted_inputs_are_used_as_premises():
    before = records(32, 8)
    merged = sort(before, pairs=list(merge_exchange(32))[2 * len(list(merge_exchange(16))) :])
    conditions = failures(before, merged)["ordered"]
    halves = all_of(a[0].uge(b[0]) for half in (before[:16], before[16:]) for a, b in pairwise(half))
    assert all_proved([halves & condition for condition in conditions])
    assert any(networks.decide(conditions, SECONDS).values())


def float_step(*, flushing, ties=by_value, stable=False):
    """Compares the bits in sign-magnitude order, as SFPSWAP does, and then stores."""

    def step(a, b):
        x, y = ((value ^ (value.ashr(15) | 0x8000), index) for value, index in (a, b))
        results = exchange(a, b, (by_value_then_index if stable else ties)(x, y))
        return [(flush(value, BF16) if flushing else value, index) for value, index in results]

    return step


def test_a_lemma_may_rest_on_an_assumption_but_not_without_it(no_sampling):
    before = records(8, 16)
    after = sort(before, float_step(flushing=True, stable=True))
    conditions = failures(before, after, lambda value: rank(value, BF16))["stable"]
    normal = [~is_subnormal(value, BF16) for value, _ in before]
    assert all_proved([all_of(normal) & condition for condition in conditions])
    assert None not in networks.decide([all_of(normal[2:]) & c for c in conditions], SECONDS).values()


def test_variants_of_a_network_are_compared():
    before = records(8, 16)
    flushed = sort(before, float_step(flushing=True))
    unflushed = [(flush(value, BF16), index) for value, index in sort(before, float_step(flushing=False))]
    reordered = sort(before, float_step(flushing=True, ties=by_value_or_tie))
    mirrored = sort(before[::-1], float_step(flushing=True))

    def differ(other, field):
        return [ours[field].ne(theirs[field]) for ours, theirs in zip(flushed, other, strict=True)]

    assert all(all_proved(differ(other, 0)) for other in (unflushed, reordered, mirrored))
    normal = all_of(~is_subnormal(value, BF16) for value, _ in before)
    assert all_proved([normal & condition for condition in differ(unflushed, 1)])
    assert None not in networks.decide(differ(unflushed, 1), SECONDS).values()
    indices, ranks = differ(reordered, 1), [rank(value, BF16) for value, _ in before]
    assert all(networks.decide(indices, SECONDS).get(condition) for condition in indices)
    assert networks.impossible_without_ties(indices, ranks, SECONDS) >= set(indices)
    assert networks.impossible_without_ties(indices, ranks[1:], SECONDS).isdisjoint(indices)


def test_a_long_chain_of_exchanges_needs_no_recursion():
    before = records(4, 8)
    after = sort(before, pairs=[(0, 1), (2, 3), (1, 2)] * 700)
    conditions = failures(before, after)
    assert all_proved(conditions["ordered"]) and all_proved(conditions["permutation"])


def test_reductions_and_arithmetic_are_left_to_other_methods():
    wires = records(16, 8)
    assert networks.is_network([value.eq(0) for value, _ in sort(wires)])
    assert not networks.is_network([sort(wires, pairs=[(0, row) for row in range(1, 16)])[0][0].eq(0)] * 16)
    subtracting = sort(wires, lambda a, b: STEPS[0]((a[0] - b[0], a[1]), b))
    assert not networks.is_network([value.eq(0) for value, _ in subtracting])
