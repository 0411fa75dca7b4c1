"""The front end: a C++ header and a manifest entry become instruction words with their source lines."""

from verifier.frontend.build import Build
from verifier.frontend.driver import build_program
from verifier.frontend.trees import resolve_source

__all__ = ["Build", "build_program", "resolve_source"]
