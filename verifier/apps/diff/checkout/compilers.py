"""Changes that our compiler or build may ignore, and the vendor's not."""

import re
from collections import Counter
from collections.abc import Iterator

from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.diff.changes import Changes
from verifier.apps.diff.checkout.assertions import only_asserts

_TELLING = re.compile(r"__(clang|llvm|GNU[CG]|has_builtin|OPTIMIZE|FAST_MATH|riscv)\w*")
# tt-metal and tt-llk's own tests each set other ones of these.
_OF_A_BUILD = re.compile(r"KERNEL_BUILD|ENV_LLK_INFRA|TENSIX_FIRMWARE|(LLK_)?TRISC_(UNPACK|MATH|PACK)")
_VOLATILE = ("volatile", "__volatile__")


def compiler_doubts(found: Changes) -> Iterator[tuple[Unit, str]]:
    for old, new in found.pairs:
        if _has_lost_volatile(old, new) or old.words.count('"memory"') > new.words.count('"memory"'):
            yield (
                new,
                f"`{new.name}` has lost a `volatile` or a barrier, so the vendor's GCC may drop or move an access",
            )
        elif macro := next(iter(_asked(new) - _asked(old)), None):
            yield new, f"`{new.name}` now depends on `{macro}`, which is not the same for the vendor's GCC"
        elif macro := next(iter(_guarding(new) - _guarding(old)), None):
            yield new, f"`{new.name}` now depends on `{macro}`, which is not the same in all of the vendor's builds"


def _guarding(unit: Unit) -> set[str]:
    pieces = (piece for piece in unit.pieces if piece.place.function and not only_asserts(piece))
    return {macro for piece in pieces for macro in piece.block.macros if _OF_A_BUILD.fullmatch(macro)}


def _has_lost_volatile(old: Unit, new: Unit) -> bool:
    """Whether some statement is there as before, but for that word. Names do not count, since they may change too."""
    before, after = (
        Counter(_outline(piece) for piece in unit.pieces if not only_asserts(piece)) for unit in (old, new)
    )
    bare = {_without_volatile(outline): outline for outline in after - before}
    twins = ((outline, bare.get(_without_volatile(outline), outline)) for outline in before - after)
    return any(_volatiles(twin) < _volatiles(outline) for outline, twin in twins)


def _volatiles(outline: tuple[str, ...]) -> int:
    return sum(word in _VOLATILE for word in outline)


def _outline(piece: Piece) -> tuple[str, ...]:
    return tuple(token.text for token in piece.tokens if token.text in _VOLATILE or not token.text.isidentifier())


def _without_volatile(outline: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(word for word in outline if word not in (*_VOLATILE, "::"))


def _asked(unit: Unit) -> Counter[str]:
    macros = (macro for piece in unit.pieces for macro in piece.block.macros)
    return Counter(filter(_TELLING.fullmatch, (*unit.words, *macros)))
