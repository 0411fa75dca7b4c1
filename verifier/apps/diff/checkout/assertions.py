"""Code that takes effect only in a build with assertions."""

import re
from collections.abc import Iterable
from itertools import pairwise

from verifier.apps.cpp.editing import LAST, Insertion
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Source

_SWITCH = "ENABLE_LLK_ASSERT"
ASSERTING = (_SWITCH, "ENV_LLK_INFRA")  # With these macros, a failed assertion traps.
_CONDITIONS = (f"#ifdef {_SWITCH}", f"#if defined ( {_SWITCH} )")
REFUSED = 0x767A0000  # A precondition that fails stores to this address.
_PREFIX = "tensix_verify_"
AS_PRECONDITIONS = {
    f"{_PREFIX}LLK_ASSERT(holds, ...)": f"((holds) ? void() : void(*reinterpret_cast<volatile int*>({REFUSED}) = 0))"
}
# An assignment, a look into memory, or a call of what may be more than a test of a format.
_MAY_ACT = re.compile(r" (\S*[^=!<> ]=|=|\+\+|--|\[|->|(?!to_underlying )[a-z_]\w* \() ")


def preconditions(sources: Iterable[Source]) -> list[Insertion]:
    """With AS_PRECONDITIONS, these turn on the assertions that only look at values."""
    found = []
    for piece in (piece for source in sources if "LLK_ASSERT" in source.text for piece in source.pieces):
        words = [token.text for token in piece.tokens if not token.text.startswith('"')]
        if words[:1] == ["LLK_ASSERT"] and words[-1] == ";" and not _MAY_ACT.search(" ".join(words)):
            found.append(Insertion(piece.path, piece.tokens[0].start, LAST, _PREFIX))
    return found


def is_idle_assertion_macro(unit: Unit) -> bool:
    """A definition of LLK_ASSERT that does nothing but name its parameters."""
    words = unit.words
    if words[:4] != ["#", "define", "LLK_ASSERT", "("] or ")" not in words:
        return False
    end = words.index(")")
    return set(words[end:]) <= {*words[4:end], "(", ")", ",", "void", "sizeof", "0"}


def only_asserts(piece: Piece) -> bool:
    conditions = (*piece.block.conditions, "")
    is_switched = any(
        condition in _CONDITIONS and not following.startswith("#el") for condition, following in pairwise(conditions)
    )
    is_block = piece.tokens[0].text == "LLK_ASSERT_BLOCK"
    return piece.is_assertion or is_block or is_switched
