"""Compiled code may use a faster form of a function only because it equals the definition."""

import os

import numpy as np
import pytest

from verifier.base.formats import FP32, edge_values
from verifier.solve.smt import solve
from verifier.terms import Evaluator, native, substitute, var, walk
from verifier.terms import operators as op
from verifier.terms.floats.fast import FAST_FORMS, HOST_FORMS
from verifier.terms.function import expand_functions
from verifier.terms.native import NativeEvaluator

each_fast_form = pytest.mark.parametrize("function", FAST_FORMS, ids=lambda function: function.name)


@pytest.mark.slow
@each_fast_form
def test_z3_proves_the_fast_form(function):
    parameters, body = function.definition
    applies, value = FAST_FORMS[function](*parameters)
    (wrong,) = expand_functions([applies & value.ne(body)])
    (product,) = [term for term in walk([wrong]) if term.op is op.MUL]  # Both share it, so any 48 bits may stand in.
    assert solve(substitute([wrong], {product: var("product", 48).zext(64)})[0], 1800) is None


@pytest.mark.evidence
@pytest.mark.parametrize("function", HOST_FORMS, ids=lambda function: function.name)
def test_the_hosts_instruction_agrees_on_every_input(function):
    (x,), body = function.definition
    agrees, block = NativeEvaluator([x], [function(x).eq(body)]), np.arange(1 << 16, dtype=np.uint32)
    assert all(agrees([block + start])[0].all() for start in range(0, 1 << 32, len(block)))


@each_fast_form
def test_compiled_code_agrees_with_the_definition(function):
    parameters, body = function.definition
    random, count = np.random.default_rng(0), 1 << 16
    edges = random.choice(np.array(edge_values(FP32), np.uint32), (3, count))
    ordinary = random.standard_normal((3, count), np.float32).view(np.uint32)
    cancelling = [*ordinary[:2], (-ordinary[0].view(np.float32) * ordinary[1].view(np.float32)).view(np.uint32)]
    anything = random.integers(1 << 32, size=(3, count), dtype=np.uint32)
    batches = list(np.concatenate([edges, ordinary, cancelling, anything], axis=1))
    applies, expected = Evaluator(parameters, [FAST_FORMS[function](*parameters).applies, body])(batches)
    assert applies[count : 3 * count].all()
    order = np.argsort(applies, kind="stable")  # So that whole vectors take the fast form.
    (compiled,) = NativeEvaluator(parameters, [function(*parameters)])([batch[order] for batch in batches])
    np.testing.assert_array_equal(compiled, expected[order])


@pytest.mark.parametrize("fault", [lambda *_: sum(range(1 << 60)), lambda *_: os._exit(1)], ids=["hangs", "crashes"])
def test_numpy_stands_in_if_llvm_fails(monkeypatch, fault):
    monkeypatch.setattr(native, "_object_code", fault)
    monkeypatch.setattr(native, "COMPILE_SECONDS", 0.05)
    x, step = var("x", 8), var("step", 8)
    (sums,) = NativeEvaluator([x], [x + step], [step])([np.arange(3, dtype=np.uint8), np.array(255, np.uint8)])
    assert sums.tolist() == [255, 0, 1]
