"""A long run compiles its claims, which must change nothing but the time."""

import pytest

from verifier.base.formats import UINT32
from verifier.base.options import Options
from verifier.decide.components import components
from verifier.decide.fuzzer import fuzz
from verifier.spec.claims import Claim, Problem
from verifier.terms import native, var


@pytest.mark.parametrize("assumed", [False, True])
def test_compiled_claims_fail_on_the_same_inputs(monkeypatch, assumed):
    a, b = var("a", 32), var("b", 32)
    conditions = [(a + b).eq(b + a), a.ne(b), (a * b).bits(21, 8).ne(0x2B6A)]  # Always, seldom, and nearly always.
    problem = Problem(UINT32, [Claim("p", holds) for holds in conditions], [a.uge(b)] if assumed else [])
    monkeypatch.setattr(fuzz, "_LEAST_COMPILED_STEPS", 0)
    compiled, compile = [], native.NativeEvaluator
    monkeypatch.setattr(native, "NativeEvaluator", lambda *graph: compiled.append(graph) or compile(*graph))

    def run():
        fuzzer = fuzz.Fuzzer(problem, *components(problem), {})
        fuzzer.run(6_000_000, Options())
        return fuzzer.failures, [fuzzer.cases(position) for position in range(3)]

    failures, cases = run()
    assert (list(failures), len(compiled)) == ([1, 2], 1 + assumed)
    assert cases[1] < cases[2] < cases[0] == 6_000_000
    monkeypatch.setattr(fuzz, "WORTH_COMPILING", float("inf"))
    assert run() == (failures, cases)
