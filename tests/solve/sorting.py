"""Sorting networks on terms, right and wrong, and what may be claimed of them."""

from itertools import pairwise

from verifier.spec import drawn_from, largest_of
from verifier.terms import concat, ite, var
from verifier.terms.multisets import merge_exchange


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


def small_network(wires, random):
    pairs = [*merge_exchange(len(wires)), *[random.sample(range(len(wires)), 2)] * random.randint(0, 1)]
    steps = [random.choice(STEPS)] * len(pairs)
    for _ in range(random.randint(0, 2)):
        steps[random.randrange(len(pairs))] = random.choice([*FAULTS.values(), *STEPS])
    return run(wires, pairs, steps)
