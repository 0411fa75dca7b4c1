"""For each proof method, random claims of the kind that it is made for: some true, and some that are nearly so.

Each generator takes a `Random`, and gives conditions that are true for the counterexamples to its claims.
"""

import math

from tests.solve.sorting import FAULTS, STEPS, failures, records, run, small_network, sort
from verifier.base.formats import BF16, FP32
from verifier.spec import is_subnormal, rank
from verifier.terms import TRUE, all_of, any_of, concat, const, function, ite, var
from verifier.terms.floats.fields import ONE, flush, negated, sorts_first
from verifier.terms.floats.fma import multiply_add, multiply_add_ieee
from verifier.terms.floats.rounding import integer_to_float, round_float_magnitude
from verifier.terms.multisets import merge_exchange

# Two ways to write one thing, then a third that is nearly the same.
BIT_TRICKS = [
    lambda a, b: (a ^ b, (a | b) - (a & b), (a | b) - (a & b & ~1)),
    lambda a, b: (a + b, (a ^ b) + ((a & b) << 1), (a ^ b) | (a & b) << 1),
    lambda a, b: (a - b, ~(~a + b), ~(~a + b) | a.eq(b).zext(a.width)),
    lambda a, b: (ite(a.ult(b), b, a), ite(b.ult(a), a, b), ite(b.slt(a), a, b)),
    lambda a, b: (ite(a.ult(b), a, ~a), ite((a.zext(40) - b.zext(40)).sign, a, ~a), ite(a.ule(b), a, ~a)),
    lambda a, b: (a.ashr(2) ^ b, ite(a.sign, ~(~a >> 2), a >> 2) ^ b, a >> 2 ^ b),
]


def two_versions(random, a, b, steps):
    """One computation, written twice. Half of the time, one step of the second is wrong."""
    ours, theirs, wrong = (a, b), (a, b), random.randrange(2 * steps)
    for step in range(steps):
        trick = random.choice(BIT_TRICKS)
        ours, theirs = (ours[1], trick(*ours)[0]), (theirs[1], trick(*theirs)[2 if step == wrong else 1])
    return ours[1], theirs[1]


def bit_tricks(random):
    ours, theirs = two_versions(random, var("a", 6), var("b", 6), 2)
    return [ours.ne(theirs)]


def confined_inputs(random):
    """Wide inputs that assumptions confine to a few bits. The claim may fail only at the very edge of those."""
    a, b, bits = var("a", 24), var("b", 24), random.randint(2, 6)
    least, most = random.choice([(0, 1 << bits), (0, (1 << bits) - 1), (-(1 << bits), 3), (-(1 << bits) - 1, 3)])
    assumed = a.sge(least) & a.sle(most) & b.ult(32)
    suspect = random.choice([least - 1, least, most, most + 1])
    return [assumed & (a + (b << 8)).eq(suspect + (31 << 8))]


def polynomials(random):
    a, b, c = (var(name, 5) for name in "abc")
    cut = random.randint(1, 4)
    low, high = a & (1 << cut) - 1, a >> cut
    wide_a, wide_b = a.zext(10), b.zext(10)
    plain, *others = random.choice(
        [
            (a * b, low * b + (high * b << cut), low * b + (high * b << cut + 1), (a & 1 << cut) * b + high * b),
            ((a + b) * c, c * a + b * c, c * a + b),
            (a - b, a + ~b + 1, a + ~b),
            ((a + b).zext(10), wide_a + wide_b & 31, wide_a + wide_b),
            (wide_a + wide_b >> cut + 1, (wide_b + wide_a >> cut) >> 1, (a + b).zext(10) >> cut + 1),
            ((wide_a * wide_b).bits(4, 0), b * a, (wide_a * wide_b).bits(5, 1)),
            (a * (b & 7), (b - (b >> 3 << 3)) * a, a * (b & 5)),
            (a & 5, (a & 7) - (a & 2), a - (a >> 3) * 6),
        ]
    )
    return [((a + c) * 3).ne(c * 3 + a * 3) | plain.ne(other) for other in others]


def sparse_float(name):
    """Of few bits, yet it can be zero, subnormal, infinite or a NaN, and its sums round."""
    bits = var(name, 5)
    exponent = ite(bits.bit(3), ite(bits.bit(2), const(255, 8), 128), ite(bits.bit(2), const(127, 8), 0))
    return concat(bits.bit(4), exponent, bits.bit(1), const(0, 21), bits.bit(0))


def reordered_floats(random):
    fused = random.choice([multiply_add, multiply_add_ieee])
    a, b, c = map(sparse_float, "abc")
    plain, same, different = random.choice(
        [
            (fused(a, b, c), fused(flush(b), a, flush(c)), fused(flush(a), c, b)),
            (fused(a, ONE, b), fused(b, ONE, a), fused(flush(b), FP32.encode(-1), a)),
            (fused(a, FP32.encode(-1), b), fused(b, ONE, negated(a)), fused(flush(a), ONE, b)),
            (fused(a, ONE, b), fused(flush(a), ONE, b), fused(ite(a.bit(0), 0, a), ONE, flush(b))),
        ]
    )
    return [plain.ne(same), plain.ne(different)]


def whole_floats(random):
    """Products of whole numbers, with an addend that takes their sum up to 2^24, or just past it."""
    fused = random.choice([multiply_add, multiply_add_ieee])
    a, b = var("a", 3).zext(32), var("b", 3).zext(32)
    product = fused(integer_to_float(a), integer_to_float(b), 0)
    addend = random.choice([0, 1 << 23, (1 << 24) - 50, (1 << 24) - 40])
    total = fused(product, ONE, FP32.encode(addend))
    threshold, limit = random.choice([0, 1 << 22]), random.choice([48, 49])
    return [
        total.ne(integer_to_float(a * b + addend)) | total.ult(FP32.encode(addend)),
        fused(total, ONE, ONE).ne(integer_to_float(a * b + addend + 1)),
        round_float_magnitude(product, threshold, limit).ne((a * b).bits(15, 0)),
    ]


COMPARISONS = [
    sorts_first,
    lambda a, b: rank(a, BF16).ult(rank(b, BF16)),
    lambda a, b: a.slt(b),
    lambda a, b: sorts_first(a, b) & a.ne(0x1234),  # No sample of the order's cells tells this from the first.
]
STORES = [lambda a: a, flush, lambda a: ite(a.eq(0x1234), 0, flush(a))]


def maxima(random):
    """A tournament of four bf16 values, in which one match may have another comparison or store."""
    inputs = [var(name, 16) for name in "abcd"]
    left, odd_one = list(inputs), random.randrange(4)
    for match in range(3):
        a, b = (left.pop(random.randrange(len(left))) for _ in range(2))
        less, store = (random.choice(COMPARISONS), random.choice(STORES)) if match == odd_one else (sorts_first, flush)
        left.append(store(ite(less(a, b), b, a)))
    result, ranks = rank(left[0], BF16), [rank(value, BF16) for value in inputs]
    return [
        any_of(result.ult(each) for each in ranks),
        all_of(result.ne(each) for each in ranks),
        result.ule(random.choice(ranks)) & ranks[0].ult(ranks[1]) & ranks[2].ult(ranks[3]),
    ]


def constant_indices(random):
    """A tournament whose indices are constants, or nearly all are, with padding of -inf among its values."""
    values = [*(var(name, 16) for name in "abcd"), const(BF16.encode(-math.inf), 16)]
    indices = [const(index, 16) for index in random.sample(range(1, 300), len(values))]
    indices[0] = random.choice([indices[0], var("index", 16)])
    left, odd_one = list(zip(values, indices, strict=True)), random.randrange(6)
    for match in range(len(values) - 1):
        (a, i), (b, j) = (left.pop(random.randrange(len(left))) for _ in range(2))
        less = random.choice(COMPARISONS) if match == odd_one else sorts_first
        carry = random.choice([lambda index: index, lambda index: index ^ 0x100]) if match == odd_one else lambda x: x
        left.append((ite(sorts_first(a, b), b, a), ite(less(a, b), j, carry(i))))
    ((value, index),) = left
    return [
        ~any_of(value.eq(v) & index.eq(i) for v, i in zip(values, indices, strict=True)),
        index.eq(indices[1]) & sorts_first(values[1], values[2]) & values[1].ne(values[2]),
        index.bits(7, 0).eq(indices[0].bits(7, 0)) & value.ne(values[0]),
    ]


def masked_index(random):
    """The first index loses its high bits in its first match. No such index equals the constants that it meets."""
    (a, b, c, d), given = (var(name, 16) for name in "abcd"), var("index", 16)
    masked = given & random.choice([0xFF, 0x0F])
    value, index = a, masked
    for other, constant in ((b, 0x100), (c, 0x200), (d, 0x300)):
        value, index = ite(sorts_first(value, other), other, value), ite(sorts_first(value, other), constant, index)
    first_wins = value.eq(a) & all_of(a.ne(other) for other in (b, c, d))
    return [first_wins & index.ne(given), value.ne(a) & index.ult(0x100), first_wins & index.eq(0x200) & value.eq(c)]


def needles(random):
    """A sum of many values that goes wrong if one of them has one rare value, unless a mask hides that."""
    values = [var(f"x[{row}]", 32) for row in range(10)]
    spoilt = random.choice(values).eq(random.getrandbits(32) | 1)
    mask = random.choice([0, 1])
    return [spoilt & (values[0] + values[0] + mask).bit(0) & any_of(value.ne(0) for value in values)]


@function(6, 6)
def product(a, b):
    return a * b + a


@function(6, 6)
def other_product(a, b):
    return a * b + b


def calls(random):
    a, b = var("a", 6), var("b", 6)
    ours, theirs = two_versions(random, a, b, 1)
    versions = [product(theirs, a), product(a, theirs), other_product(theirs, a)]
    return [product(product(ours, a), b).ne(product(version, b)) for version in versions]


def long_computations(random):
    """Two versions that may differ on one input, which samples miss, and may agree only under an assumption."""
    a, b = var("a", 10), var("b", 10)
    ours, theirs = two_versions(random, a ^ b.leading_zeros(), a + b, 3)
    rare = (a - b).eq(random.getrandbits(9)) & (a ^ b).bits(9, 1).eq(random.getrandbits(9))
    assumed = random.choice([TRUE, a.ult(512)])
    unsigned = ite(a.sign, ~theirs, theirs)
    return [
        assumed & ours.ne(theirs),
        assumed & ours.ne(ite(rare, ~theirs, theirs)),
        a.ult(512) & (a & 511).ne(a) | ours.ne(theirs),
        a.ule(a & 511) & ours.ne(unsigned),
    ]


def small_networks(random):
    before = records(4, 2)
    (first, _), (second, _), *_ = before
    after, other = small_network(before, random), small_network(before, random)
    premise = random.choice([TRUE, first.uge(second), first.ne(0)])
    differences = [x.ne(y) for pair in zip(after, other, strict=True) for x, y in zip(*pair, strict=True)]
    properties = [*failures(before, after[: random.randint(1, 4)]).values(), differences]
    return [premise & condition for condition in random.choice(properties)]


def lost_elements(random):
    before = records(3, 2)
    steps = [random.choice(STEPS), random.choice([*FAULTS.values()]), random.choice(STEPS)]
    after = run(before, merge_exchange(3), steps)
    claims = failures(before, after)
    return [*claims["permutation"], *claims["indices-follow"], *claims["ordered"]]


def random_comparators(random):
    before = records(3, 2)
    after = sort(before, pairs=[sorted(random.sample(range(3), 2)) for _ in range(3)])
    return failures(before, after[: random.randint(1, 2)])["largest"]


def float_networks(random):
    """Exchanges of bf16 values. What they keep depends on what is assumed, and on one value that samples miss."""
    before, pairs = records(3, 16, 2), list(merge_exchange(3))

    def exchange(less, store):
        def step(a, b):
            swap = less(a[0], b[0])
            return [(store(ite(swap, y[0], x[0])), ite(swap, y[1], x[1])) for x, y in ((a, b), (b, a))]

        return step

    steps = [exchange(sorts_first, flush)] * len(pairs)
    steps[random.randrange(len(pairs))] = exchange(random.choice(COMPARISONS), random.choice(STORES))
    pairs = random.choice([pairs, pairs, pairs[:-1]])
    key = random.choice([lambda value: rank(value, BF16), lambda value: value])
    assumed = all_of(~is_subnormal(value, BF16) for value, _ in before[random.randrange(2) :])
    claims = failures(before, run(before, pairs, steps), key)
    return [assumed & condition for condition in claims[random.choice(["ordered", "permutation"])]]
