"""The fuzzer's hypothesis strategies, for users' own tests."""

from verifier.decide.fuzzer.strategies import tiles, values

__all__ = ["tiles", "values"]
