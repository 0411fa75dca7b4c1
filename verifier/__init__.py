"""Fuzzes and proves Tenstorrent SFPU kernels on bit-exact chip models. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["InputError", "Report", "Result", "check", "diff", "diff_headers", "replay", "strategies"]

if TYPE_CHECKING:
    from verifier import strategies
    from verifier.ui.api import InputError, Report, Result, check, diff, diff_headers, replay
else:

    def __getattr__(name: str) -> object:
        """Imports on first use, since pytest loads this package in every run."""
        if name not in __all__:
            raise AttributeError(f"module 'verifier' has no attribute {name!r}")
        if name == "strategies":
            return import_module("verifier.strategies")
        return getattr(import_module("verifier.ui.api"), name)
