"""Code that takes effect only in a build with assertions."""

from itertools import pairwise

from verifier.apps.cpp.pieces import Piece

_SWITCH = "ENABLE_LLK_ASSERT"
ASSERTING = (_SWITCH, "ENV_LLK_INFRA")  # With these macros, a failed assertion traps.
_CONDITIONS = (f"#ifdef {_SWITCH}", f"#if defined ( {_SWITCH} )")


def only_asserts(piece: Piece) -> bool:
    conditions = (*piece.block.conditions, "")
    is_switched = any(
        condition in _CONDITIONS and not following.startswith("#el") for condition, following in pairwise(conditions)
    )
    is_block = piece.tokens[0].text == "LLK_ASSERT_BLOCK"
    return piece.is_assertion or is_block or is_switched
