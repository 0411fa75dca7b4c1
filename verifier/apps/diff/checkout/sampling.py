"""Template parameters that are numbers, of which only samples are compiled."""

import ast
import re
from collections.abc import Mapping

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Piece
from verifier.apps.diff.checkout.sameness import Sorted
from verifier.apps.scaffold.values import is_integer

_ALTERS_A_NUMBER = re.compile(r"[-+*/%&|^~?]|<<|>>|[=!<>]=|\d.*|min|max|char|short|u?int(8|16)_t")
_GUARD = re.compile(r"(?P<other>not )?if (constexpr )?(?P<test>.*)|(?P<choice>.*) (consequence|(?P<last>alternative))")


def reworked_numbers(old: Function, new: Function, found: Sorted) -> list[str]:
    """Those that the versions compute with differently, so that agreeing on samples says nothing of other values."""
    before, after = (_computations(own, _compared(own, side, found)) for side, own in enumerate((old, new)))
    changed = before.keys() ^ after.keys()
    return sorted({name for steps in changed for name in (before | after)[steps]})


def _compared(function: Function, side: int, found: Sorted) -> list[Piece]:
    """Without those behind a switch's value that the other version has no match for."""
    settings = [pair[side].variant.named for pair in (*found.same, *found.different)]
    if not (settings and found.signatures and found.signatures.are_all_combined):
        return function.unit.pieces
    switches = [parameter.name for parameter in function.template if parameter.type == "bool"]
    truths = [{name: named[name] == "true" for name in switches} for named in settings]
    return [piece for piece in function.unit.pieces if any(_counts(piece, own) for own in truths)]


def _counts(piece: Piece, switches: Mapping[str, bool]) -> bool:
    """Whether it may be reached, and is not a condition that the switches alone decide."""
    text = " ".join(token.text for token in piece.tokens).removeprefix("else ")
    is_decided = text.startswith("if ") and _holds(text, switches) is not None
    return not is_decided and all(_holds(guard, switches) is not False for guard in piece.place.guards)


def _holds(guard: str, switches: Mapping[str, bool]) -> bool | None:
    if not (parts := _GUARD.fullmatch(guard)):
        return None
    text = (parts["test"] or parts["choice"] or "").replace("&&", " and ").replace("||", " or ").replace("! ", " not ")
    try:
        value = _truth(ast.parse(text.strip(), mode="eval").body, switches)
    except SyntaxError:
        return None
    return None if value is None else value != bool(parts["other"] or parts["last"])


def _truth(node: ast.expr, switches: Mapping[str, bool]) -> bool | None:
    """None unless the switches decide it, before anything else is evaluated."""
    if isinstance(node, ast.Name):
        return switches.get(node.id)
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        return None if (value := _truth(node.operand, switches)) is None else not value
    if isinstance(node, ast.BoolOp):
        values, deciding = [_truth(part, switches) for part in node.values], isinstance(node.op, ast.Or)
        return next((value for value in values if value in (None, deciding)), not deciding)
    return None


def _computations(function: Function, pieces: list[Piece]) -> dict[tuple[str, ...], set[str]]:
    """The operators and literals of each piece that uses such numbers, with the numbers' names."""
    numbers = {parameter.name for parameter in function.template if is_integer(parameter)}
    found: dict[tuple[str, ...], set[str]] = {}
    for piece in pieces:
        words = [token.text for token in piece.tokens if token.start > function.body[0].start]
        steps = tuple(word for word in words if _ALTERS_A_NUMBER.fullmatch(word))
        if steps and numbers.intersection(words) and not piece.is_assertion:
            found.setdefault(steps, set()).update(numbers.intersection(words))
    return found
