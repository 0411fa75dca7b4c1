"""The prover for sorting networks agrees with running every input, and reaches the sizes that kernels have."""

from itertools import combinations, pairwise
from random import Random

import pytest

from verifier.base.formats import BF16
from verifier.solve import networks
from verifier.solve.exhaustion import exhaust
from verifier.spec import drawn_from, flush, is_subnormal, largest_of, rank
from verifier.terms import TRUE, all_of, concat, evaluate, ite, var, walk
from verifier.terms.multisets import merge_exchange

SECONDS = 60


def by_value(a, b):
    return a[0].ult(b[0])


def by_value_or_tie(a, b):
    return a[0].ule(b[0])


def by_value_then_index(a, b):
    return a[0].ult(b[0]) | a[0].eq(b[0]) & a[1].ugt(b[1])


def exchange(a, b, swap):
    return tuple(map(ite, [swap] * 2, b, a)), tuple(map(ite, [swap] * 2, a, b))


def comparing(test):
    return lambda a, b: exchange(a, b, test(a, b))


STEPS = [comparing(test) for test in (by_value, by_value_or_tie, by_value_then_index)]
FAULTS = {
    "dropped": lambda a, b: (a, b),
    "reversed": lambda a, b: STEPS[0](a, b)[::-1],
    "signed": comparing(lambda a, b: a[0].slt(b[0])),
    "by index": comparing(lambda a, b: a[1].ult(b[1])),
    "winner twice": lambda a, b: STEPS[0](a, b)[:1] * 2,
    "loser stays": lambda a, b: (STEPS[0](a, b)[0], b),
    "indices stay": lambda a, b: [(new[0], old[1]) for new, old in zip(STEPS[0](a, b), (a, b), strict=True)],
    "two tests": lambda a, b: (STEPS[0](a, b)[0], STEPS[1](a, b)[1]),
    "bit lost": lambda a, b: STEPS[0]((a[0] & ~1, a[1]), b),
}


def records(count, width, index_width=None):
    return [(var(f"v{row}", width), var(f"i{row}", index_width or width)) for row in range(count)]


def run(wires, pairs, steps):
    wires = list(wires)
    for (first, second), step in zip(pairs, steps, strict=False):
        wires[first], wires[second] = step(wires[first], wires[second])
    return wires


def sort(wires, step=STEPS[0], pairs=None):
    pairs = pairs or list(merge_exchange(len(wires)))
    return run(wires, pairs, [step] * len(pairs))


def failures(before, after, value_key=lambda value: value):
    """For each property, the conditions that would refute it."""
    old, new = ([value_key(value) for value, _ in wires] for wires in (before, after))
    old_pairs, new_pairs = ([concat(value_key(v), ~i) for v, i in wires] for wires in (before, after))
    return {
        "ordered": [a.ult(b) for a, b in pairwise(new)],
        "stable": [a.ult(b) for a, b in pairwise(new_pairs)],
        "permutation": [~drawn_from(new, old)],
        "indices-follow": [~drawn_from(new_pairs, old_pairs)],
        "largest": [~largest_of(new, old)],
        "stable largest": [~largest_of(new_pairs, old_pairs)],
    }


def holds(condition, witness):
    return evaluate(walk([condition]), witness)[condition]


def all_proved(conditions):
    return networks.decide(conditions, SECONDS) == dict.fromkeys(conditions)


@pytest.fixture
def no_sampling(monkeypatch):
    """Otherwise the samples would refute a small network before a wrong proof could show."""
    monkeypatch.setattr(networks, "_sample", lambda _: ())


def small_network(wires, random):
    pairs = [*merge_exchange(len(wires)), *[random.sample(range(len(wires)), 2)] * random.randint(0, 1)]
    steps = [random.choice(STEPS)] * len(pairs)
    for _ in range(random.randint(0, 2)):
        steps[random.randrange(len(pairs))] = random.choice([*FAULTS.values(), *STEPS])
    return run(wires, pairs, steps)


def test_small_networks_get_the_verdicts_of_exhaustion(no_sampling):
    before, random, outcomes = records(4, 2), Random(0), []
    values = [value for value, _ in before]
    untied = all_of(x.ne(y) for x, y in combinations(values, 2))
    for _ in range(12):
        after, other = small_network(before, random), small_network(before, random)
        premise = random.choice([TRUE, values[0].uge(values[1]), values[0].ne(0)])
        differences = [x.ne(y) for pair in zip(after, other, strict=True) for x, y in zip(*pair, strict=True)]
        for conditions in [*failures(before, after[: random.randint(1, 4)]).values(), differences]:
            for condition, witness in networks.decide([premise & c for c in conditions], SECONDS).items():
                outcomes.append(witness is None)
                assert exhaust(condition) is None if witness is None else holds(condition, witness)
        for condition in networks.impossible_without_ties(differences, values, SECONDS):
            assert exhaust(condition & untied) is None
    assert outcomes.count(True) > 30 and outcomes.count(False) > 5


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
