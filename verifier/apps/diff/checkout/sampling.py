"""Template parameters that are numbers, of which only samples are compiled."""

import re

from verifier.apps.cpp.functions import Function
from verifier.apps.scaffold.values import is_integer

_ALTERS_A_NUMBER = re.compile(r"[-+*/%&|^~?]|<<|>>|[=!<>]=|\d.*|min|max|char|short|u?int(8|16)_t")


def reworked_numbers(old: Function, new: Function) -> list[str]:
    """Those that the versions compute with differently, so that agreeing on samples says nothing of other values."""
    before, after = _computations(old), _computations(new)
    changed = before.keys() ^ after.keys()
    return sorted({name for steps in changed for name in (before | after)[steps]})


def _computations(function: Function) -> dict[tuple[str, ...], set[str]]:
    """The operators and literals of each piece that uses such numbers, with the numbers' names."""
    numbers = {parameter.name for parameter in function.template if is_integer(parameter)}
    found: dict[tuple[str, ...], set[str]] = {}
    for piece in function.unit.pieces:
        words = [token.text for token in piece.tokens if token.start > function.body[0].start]
        steps = tuple(word for word in words if _ALTERS_A_NUMBER.fullmatch(word))
        if steps and numbers.intersection(words) and not piece.is_assertion:
            found.setdefault(steps, set()).update(numbers.intersection(words))
    return found
