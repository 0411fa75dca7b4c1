"""Every proof method agrees with the plain encoding, on random true and false claims that it really works on."""

import time
from collections import Counter
from random import Random

import pytest

from tests.solve import random_claims as claims
from verifier.solve import networks, prove, smt
from verifier.solve.exhaustion import exhaust
from verifier.solve.merging import merge_equal_terms
from verifier.solve.methods import METHODS, JointMethod, Method, Query
from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.terms import FALSE, Origin, evaluate, ite, var, variables, walk

SECONDS = 120
PLAIN = "z3, bit-vectors"
ABSTRACTIONS = ("z3, opaque arithmetic", "z3, order abstraction")
REFUTES_ONLY = "z3 on single tests, then sampling"
# For each method, its generators and how many seeds each gets.
GENERATORS = {
    "z3 lemmas on exchanges": {
        claims.small_networks: 30,
        claims.lost_elements: 20,
        claims.random_comparators: 16,
        claims.float_networks: 24,
    },
    "exhaustion of all 2^{query.input_bits} inputs": {claims.bit_tricks: 12, claims.confined_inputs: 16},
    "float identities": {claims.reordered_floats: 8, claims.whole_floats: 10},
    "polynomial identities": {claims.polynomials: 24},
    "z3, order abstraction": {claims.maxima: 16, claims.constant_indices: 12, claims.masked_index: 3},
    REFUTES_ONLY: {claims.needles: 12},
    "z3, opaque arithmetic": {claims.calls: 12},
    "equal terms merged": {claims.long_computations: 8},
    PLAIN: {claims.bit_tricks: 30},
}
BY_NAME = {method.name: method for method in reversed(METHODS)}
CASES = [
    pytest.param(BY_NAME[name], generator, seeds, id=f"{name}: {generator.__name__}")
    for name, generators in GENERATORS.items()
    for generator, seeds in generators.items()
]
FEWEST = 3  # True claims that a method must prove or rewrite, and false ones that it must work on.


def holds(condition, witness):
    return evaluate(walk([condition]), witness)[condition] == 1


def outcomes(method, conditions):
    """What a method makes of each condition. It is the condition itself if the method passes or gives up."""
    if isinstance(method, JointMethod):
        answers = method.attempt(conditions, SECONDS)
        return [FALSE if (answer := answers.get(each, each)) is None else answer for each in conditions]
    return [outcome(method, condition) for condition in conditions]


def outcome(method, condition):
    query = Query(condition, time.monotonic() + SECONDS)
    try:
        return method.attempt(query, SECONDS) if method.suits(query) else condition
    except UndecidedError:
        return condition


@pytest.fixture
def asked_of_z3(monkeypatch):
    """The variables of the queries so far."""
    seen, script = set(), smt.script

    def spy(order):
        seen.update(term for term in order if term.name)
        return script(order)

    monkeypatch.setattr(smt, "script", spy)
    return seen


def hold_to_the_plain_encoding(method, generator, seeds, asked_of_z3):
    # The plain encoding is itself held to running every input.
    reference = exhaust if method.name == PLAIN else lambda condition: solve(condition, SECONDS)
    worked_on, inputs = Counter(), set()
    for seed in seeds:
        conditions = [condition for condition in generator(Random(seed)) if condition.value is None]
        inputs.update(variables(conditions))
        for condition, result in zip(conditions, outcomes(method, conditions), strict=True):
            true_claim = reference(condition) is None
            if isinstance(result, dict):
                # Only a method that leaves things out may offer an input that does not fail.
                assert holds(condition, result) or method.name in ABSTRACTIONS, f"seed {seed}"
                worked_on["false"] += not true_claim
            elif result is not condition:
                assert reference(result ^ condition) is None, f"seed {seed}: the method changed what the claim says"
                worked_on["true" if true_claim else "false"] += 1
    assert worked_on["false"] >= FEWEST
    assert worked_on["true"] == 0 if method.name == REFUTES_ONLY else worked_on["true"] >= FEWEST
    assert {variable.origin for variable in asked_of_z3 - inputs} <= {Origin.AUXILIARY}


@pytest.fixture(autouse=True)
def no_shortcuts(monkeypatch):
    """Samples would refute a small network before a wrong proof could show, and a kept proof would hide a method."""
    monkeypatch.setattr(networks, "_sample", lambda _: ())
    monkeypatch.setattr(prove, "_proofs", {})


def test_every_method_has_random_claims():
    assert GENERATORS.keys() == BY_NAME.keys()
    assert all(method.attempt is BY_NAME[method.name].attempt for method in METHODS)


@pytest.mark.evidence
@pytest.mark.parametrize(("method", "generator", "seeds"), CASES)
def test_a_method_agrees_with_the_plain_encoding(method, generator, seeds, asked_of_z3):
    hold_to_the_plain_encoding(method, generator, range(seeds), asked_of_z3)


@pytest.mark.slow
@pytest.mark.parametrize(("method", "generator", "seeds"), CASES)
def test_it_agrees_on_five_times_as_many(method, generator, seeds, asked_of_z3):
    hold_to_the_plain_encoding(method, generator, range(seeds, 6 * seeds), asked_of_z3)


def test_an_input_may_have_the_name_of_a_variable_of_the_prover():
    shared, namesake = var("a", 32) + var("b", 32), var("cut point 0", 32)
    rarely = ite((shared ^ namesake).eq(0x12345678), 0, ~shared).ne(~shared)
    assert solve(merge_equal_terms(rarely, SECONDS)) is not None


def search(monkeypatch, condition, **attempts):
    monkeypatch.setattr(prove, "METHODS", [Method(name, attempt) for name, attempt in attempts.items()])
    return prove.find_witness(condition, SECONDS)


def test_an_input_that_does_not_fail_is_no_counterexample(monkeypatch):
    x = var("x", 32)
    answer = search(monkeypatch, x.eq(7), wrong=lambda *_: {x: 6}, right=lambda *_: {x: 7})
    assert answer == ("right", {x: 7})
    with pytest.raises(UndecidedError, match="did not replay"):
        search(monkeypatch, x.eq(7), wrong=lambda *_: {x: 6})


def test_a_method_that_passes_or_gives_up_proves_nothing(monkeypatch):
    def gives_up(*_):
        raise UndecidedError("too hard")

    with pytest.raises(UndecidedError, match="too hard"):
        search(monkeypatch, var("x", 32).eq(7), gives_up=gives_up, passes=lambda query, _: query.condition)


def test_the_answer_names_the_rewrites_that_led_to_it(monkeypatch):
    x = var("x", 32)
    answer = search(
        monkeypatch,
        (x + x).eq(1),
        passes=lambda query, _: query.condition,
        rewrites=lambda *_: (x * 2).eq(1),
        proves=lambda query, _: FALSE if query.condition is (x * 2).eq(1) else query.condition,
    )
    assert answer == ("proves, rewrites", None)
