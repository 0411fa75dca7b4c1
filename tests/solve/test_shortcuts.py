"""On random small programs, the prover with all its shortcuts agrees with the plain encoding."""

import random

from verifier.base.formats import BF16, FP32
from verifier.base.options import Options
from verifier.base.program import Word
from verifier.chip.loading import load_chip
from verifier.decide.decider import Decider
from verifier.machine.machine import Machine
from verifier.solve.smt import solve
from verifier.spec import all_of, any_of, rank
from verifier.spec.claims import Claim, Problem

CHIP = load_chip("blackhole")


def word(name, *operands):
    return Word(CHIP.instructions[name].encode(*operands))


def random_step(draw):
    a, b = draw.sample(range(4), 2)
    swap = word("SFPSWAP", 0, a, b, draw.choice([1, 1, 1, 0, 9]))
    return draw.choice(
        [
            *[[swap]] * 6,
            [word("SFPSETCC", 0, a, 0, draw.choice([0, 2, 4, 6])), swap, word("SFPENCC", 0, 0, 0, 0)],
            [word("SFPSTORE", a, 0, 7, 64), word("SFPLOAD", a, 0, 7, 64)],
            [word("SFPMOV", 0, a, b, draw.randrange(2))],
            [word("SFPLOADI", a, 0, draw.choice([0, 0x8000, 0xFF80, 0x3F80, 0x1234]))],
            [word("SFPMOV", 0, a, 4, 0), word("SFPIADD", 0, b, 4, 2), swap, word("SFPENCC", 0, 0, 0, 0)],
        ]
    )


def run(steps, format):
    machine = Machine(CHIP, format.width)
    inputs = [machine.dst.read(4 * register, 0) for register in range(4)]
    loads = [word("SFPLOAD", register, 0, 7, 4 * register) for register in range(4)]
    stores = [word("SFPSTORE", register, 0, 7, 4 * register) for register in range(4)]
    machine.run([*loads, *[each for step in steps for each in step], *stores])
    return inputs, [machine.dst.read(4 * register, 0) for register in range(4)]


def random_claims(seed):
    """A sorting network with a few random steps in it, against what might be said of it."""
    draw = random.Random(seed)
    format = FP32 if seed % 8 == 0 else BF16
    network = [[word("SFPSWAP", 0, *pair, 1)] for pair in [(0, 1), (2, 3), (0, 2), (1, 3), (1, 2)]]
    steps = list(network)
    for _ in range(draw.randrange(3)):
        position = draw.randrange(len(steps))
        steps[position : position + draw.randrange(2)] = [random_step(draw)]
    (inputs, outputs), (_, reference) = run(steps, format), run(network, format)
    given, found = ([rank(term, format) for term in terms] for terms in (inputs, outputs))
    row = draw.randrange(4)
    return format, {
        "largest": all_of(found[0].uge(each) for each in given),
        "smallest": all_of(found[3].ule(each) for each in given),
        "from the input": any_of(found[row].eq(each) for each in given),
        "ordered": found[1].uge(found[2]),
        "strictly ordered": found[0].ugt(found[3]) | given[0].eq(given[1]),
        "same": outputs[row].eq(reference[row]),
    }


def verdicts(seed):
    """With shortcuts, then without."""
    format, claims = random_claims(seed)
    decider = Decider(Options(only="prove"))
    decider.decide(Problem(format, [Claim(name, holds) for name, holds in claims.items()]))
    quick = [decider.evidence[name][""].verdict for name in claims]
    return quick, ["proved" if solve(~holds) is None else "refuted" for holds in claims.values()]


def test_the_shortcuts_change_no_verdict():
    quick, plain = zip(*map(verdicts, range(1, 8)), strict=True)
    assert quick == plain
    assert {verdict for each in plain for verdict in each} == {"proved", "refuted"}
