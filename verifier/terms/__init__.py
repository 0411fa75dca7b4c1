"""Bit-vector terms: the one language in which instructions and specs are written."""

from verifier.terms.term import (  # isort: skip
    FALSE,
    TRUE,
    Term,
    all_of,
    any_of,
    concat,
    const,
    forget,
    given,
    ite,
    var,
)
from verifier.terms.digest import outline
from verifier.terms.evaluate import Evaluator, evaluate
from verifier.terms.function import Function, function
from verifier.terms.graph import rebuild, rewrite, substitute, variables, walk
from verifier.terms.origin import Origin

__all__ = [
    "FALSE",
    "TRUE",
    "Evaluator",
    "Function",
    "Origin",
    "Term",
    "all_of",
    "any_of",
    "concat",
    "const",
    "evaluate",
    "forget",
    "function",
    "given",
    "ite",
    "outline",
    "rebuild",
    "rewrite",
    "substitute",
    "var",
    "variables",
    "walk",
]
