"""Copies of source files that report which of their sites run.

The probes go into the text, since neither line tables nor clang's counters tell what the optimiser or the compiler's
own evaluation has left out.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.cpp.pieces import Kind, Piece, Site
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.cpp.tokens import Block, Token, verb
from verifier.base.grouping import grouped
from verifier.base.program import Program
from verifier.frontend import Build

Probe = tuple[Path, Site | Block]
_Edit = tuple[int, int, str]  # An offset, the order among the edits at that offset, and the text to insert.

# A probe issues a NOP, with its own number in bits that no other NOP uses.
_MARK = 0x02800000
_LAST = 1 << 32
_MACROS = {
    "TENSIX_VERIFY_PROBE(n)": f"(__builtin_is_constant_evaluated() ? void() : void(__instrn_buffer[0] = {_MARK} + n))",
    "TENSIX_VERIFY_OTHER(...)": "static_cast<__decay(decltype(__VA_ARGS__))>(!static_cast<bool>(__VA_ARGS__))",
}


class Probes:
    def __init__(self, pieces: Iterable[Piece], sources: Sources) -> None:
        self._sources = sources
        wanted: dict[Probe, None] = {}
        for piece in pieces:
            spots: list[Site | Block] = [Block(), piece.block, *piece.place.sites]
            wanted |= dict.fromkeys((piece.path, spot) for spot in spots)
        self._numbered = list(wanted)

    def build(self, plain: Build) -> Build:
        edits = [(path, edit) for n, (path, spot) in enumerate(self._numbered) for edit in _probe(spot, n)]
        overlay = {
            str(path): _edited(self._sources[path], [edit for _, edit in own])
            for path, own in grouped(edits, lambda pair: pair[0]).items()
        }
        blocks = [number for number, (_, spot) in enumerate(self._numbered) if isinstance(spot, Block)]
        roll_call = "".join(f"\n#ifdef TENSIX_VERIFY_BLOCK_{n}\nTENSIX_VERIFY_PROBE({n});\n#endif\n" for n in blocks)
        return replace(_overlaid(plain, overlay), init=roll_call + plain.init)

    def hits(self, words: Iterable[int]) -> set[Probe]:
        return {self._numbered[word - _MARK] for word in words if 0 <= word - _MARK < len(self._numbered)}


def words_of(program: Program) -> set[int]:
    runs = filter(None, (program, program.other_half))
    return {word.bits for run in runs for stream in (run.init, *run.calls) for word in stream}


def spoiled(plain: Build, source: Source, site: Site) -> Build:
    """With another value at the site, or a trap. This shows whether the compiler's own evaluation depends on it."""
    if site.kind is Kind.VALUE:
        edits = [(site.start, 0, "TENSIX_VERIFY_OTHER("), (site.end, 0, ")")]
    else:
        edits = list(_before(site, "__builtin_trap()"))
    return _overlaid(plain, {str(source.path): _edited(source, edits)})


def _overlaid(plain: Build, overlay: dict[str, str]) -> Build:
    return replace(plain, overlay=overlay, defines=plain.defines | _MACROS, compiler="")


def _probe(spot: Site | Block, number: int) -> Iterator[_Edit]:
    if isinstance(spot, Block):
        yield spot.start, -_LAST, f"\n#define TENSIX_VERIFY_BLOCK_{number}\n"
    else:
        yield from _before(spot, f"TENSIX_VERIFY_PROBE({number})")


def _before(site: Site, action: str) -> Iterator[_Edit]:
    """At one offset, brackets close first; then longer stretches open before shorter ones."""
    opening = _LAST - (site.end - site.start)
    if site.kind is Kind.POINT:
        yield site.start, 1, f" {action}; "
    elif site.kind is Kind.BRANCH:
        yield from ((site.start, opening, f"{{ {action}; "), (site.end, -site.start, " }"))
    elif site.kind is Kind.OPERAND:
        yield from ((site.start, opening, f"({action}, "), (site.end, -site.start, ")"))


def _edited(source: Source, edits: Iterable[_Edit]) -> str:
    # A pragma must stand just before its loop, where a probe may now be.
    hints = [line for line in source.lexed.directives if verb(line) == "pragma" and _is_loop_hint(line[2:4])]
    parts, done = [], 0
    for offset, _, text in sorted([*edits, *((line[2].start, 0, "tensix_verify ") for line in hints)]):
        parts += [source.text[done:offset], text]
        done = offset
    return "".join([*parts, source.text[done:]])


def _is_loop_hint(words: list[Token]) -> bool:
    return any(word.text in ("unroll", "nounroll", "loop", "ivdep") for word in words)
