"""Each instruction, run on variables, means the same to integer evaluation, numpy and z3 as when run on constants."""

from contextlib import suppress
from random import Random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.base.errors import UnsupportedError
from verifier.base.program import Word
from verifier.chip.loading import load_chip
from verifier.machine.machine import Machine
from verifier.machine.sfpu.config import MACRO_SETTINGS, TEMPLATES
from verifier.solve.smt import solve
from verifier.terms import Evaluator, all_of, const, evaluate, substitute, var, variables, walk
from verifier.terms.operators import dtype

CHIPS = {name: load_chip(name) for name in ("wormhole", "blackhole")}
INSTRUCTIONS = [
    (chip.name, name)
    for chip in CHIPS.values()
    for name, encoding in chip.instructions.items()
    if encoding.unit and encoding.feature in ("", *chip.features) and name not in ("SFPNOP", "SFPLOADMACRO")
]
LANE = 9
EDGES = [
    0,
    1,
    31,
    0x007F_FFFF,
    0x0080_0000,
    0x3F00_0000,
    0x3F80_0000,
    0x4040_0000,
    0x7F7F_FFFF,
    0x7F80_0000,
    0x7FC0_0001,
]
values = st.sampled_from(EDGES + [edge | 1 << 31 for edge in EDGES]) | st.integers(0, 2**32 - 1)


def outputs(chip, word, start):
    """What one lane holds afterwards. Every lane starts the same, which keeps the graph small."""
    machine = Machine(chip, 32)
    for name, terms in machine.data().items():
        if terms:
            machine.set_data(name, [start(var(name, terms[0].width))] * len(terms))
    machine.run([Word(word)])
    return [terms[LANE] for terms in machine.data().values() if terms] + list(machine.dst.cells().values())[:1]


def operand(name, field):
    if field in ("mode", "imm"):
        return st.integers(0, 9 if name == "SFPLOAD" else 0xFFFF)
    return st.integers(11, 14) if name == "SFPCONFIG" else st.integers(0, 2 if field == "rounding" else 7)


@pytest.mark.parametrize(("chip", "name"), INSTRUCTIONS)
@settings(max_examples=10)
@given(data=st.data())
def test_all_backends_agree(chip, name, data):
    chip = CHIPS[chip]
    encoding = chip.instructions[name]
    operands = {field: data.draw(operand(name, field)) for field in encoding.fields}
    if name == "SFPSTORE" and operands["mode"] % 16 == 10 and "dst_stack" in chip.features:
        operands["mode"] = 4
    if name == "SFPMUL24":
        operands["vc"] = 9  # With any but this zero, the result is undefined.
    word = encoding.encode(*operands.values())
    results = outputs(chip, word, lambda variable: variable)
    inputs = {variable: data.draw(values) % (1 << variable.width) for variable in variables(results)}
    # Predication is on and the lane enabled, so that the instruction's own formula is what is compared.
    inputs |= {var("flags", 1): 1, var("predication", 1): 1}

    by_node = evaluate(walk(results), inputs)
    expected = [by_node[result] for result in results]
    batches = Evaluator(list(inputs), results)([np.full(2, value, dtype(key.width)) for key, value in inputs.items()])
    assert [int(batch.flat[0]) for batch in batches] == expected
    fixed = all_of(variable.eq(value) for variable, value in inputs.items())
    assert solve(fixed & ~all_of(result.eq(value) for result, value in zip(results, expected, strict=True))) is None
    constants = {variable: const(value, variable.width) for variable, value in inputs.items()}
    folded = substitute(outputs(chip, word, lambda variable: constants.get(variable, variable.like(0))), constants)
    assert [term.value for term in folded] == expected


def random_word(chip, random):
    """Mostly small operands, so that instructions meet in the same registers and rows, with predication in play."""
    name = random.choice([*chip.instructions, *["SFPSETCC", "SFPENCC", "SFPSTORE", "SFPLOADMACRO"] * 3])
    encoding = chip.instructions[name]
    return Word(encoding.encode(*[random.randrange(random.choice([2, 4, 4, 16, 4096])) for _ in encoding.fields]))


@pytest.mark.parametrize("chip", CHIPS.values(), ids=CHIPS)
@settings(max_examples=15)
@given(seed=st.integers())
def test_any_words_give_the_same_on_variables_as_on_constants(chip, seed):
    random = Random(seed)
    start = Machine(chip, random.choice([16, 32]))
    start.state.settings |= {name: random.getrandbits(32) for name in MACRO_SETTINGS}
    start.state.settings |= {name: random_word(chip, random).bits for name in TEMPLATES}
    inputs = {
        term: const(random.choice([*EDGES, random.getrandbits(32)]) ^ random.getrandbits(1) << 31, 32)
        for term in variables(term for terms in start.data().values() for term in terms)
    }
    words = []
    for word in [random_word(chip, random) for _ in range(10)]:
        with suppress(UnsupportedError):
            start.fork().run([*words, word])
            words.append(word)
    symbolic, concrete = start.fork(), start.fork()
    for name, terms in start.data().items():
        concrete.set_data(name, substitute(terms, inputs))
    symbolic.run(words)
    concrete.run(words)
    cells = list(symbolic.dst.cells() | concrete.dst.cells())

    def final_values(machine):
        terms = [term for terms in machine.data().values() for term in terms] + [machine.dst.read(*at) for at in cells]
        values = evaluate(walk(terms), {variable: value.value for variable, value in inputs.items()})
        return [values[term] for term in terms]

    assert final_values(symbolic) == final_values(concrete)
