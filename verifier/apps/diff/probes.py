"""Copies of source files that report which of their sites run.

The probes go into the text, since neither line tables nor clang's counters tell what the optimiser or the compiler's
own evaluation has left out.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.cpp.editing import LAST, Insertion, overlay
from verifier.apps.cpp.pieces import Kind, Piece, Site
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.cpp.tokens import Block, verb
from verifier.base.events import Push
from verifier.base.program import Program, Word
from verifier.frontend import Build
from verifier.frontend.compute.build import ComputeBuild, ComputeProgram
from verifier.frontend.survey.compiling import MARK

Probe = tuple[Path, Site | Block]


# A probe issues a NOP, with its own number in bits that no other NOP uses.
_NOP = 0x02800000
_BRACKETS = {Kind.BRANCH: ("{ ACTION; ", " }"), Kind.OPERAND: ("(ACTION, ", ")")}
_SPOILERS = {
    Kind.VALUE: ("TENSIX_VERIFY_OTHER(", ")"),
    Kind.LABEL: ("TENSIX_VERIFY_FAR(", ")"),
    Kind.HOLDS: ("((", ") && false)"),  # The preprocessor reads these too.
    Kind.FAILS: ("((", ") || true)"),
    Kind.TAKEN: ("if false //", ""),
    Kind.SKIPPED: ("if true //", ""),
}
_PROBE = "TENSIX_VERIFY_PROBE(n)"


def _unless_constant(action: str) -> str:
    return f"(__builtin_is_constant_evaluated() ? void() : void({action}))"


_MACROS = {
    _PROBE: _unless_constant(f"__instrn_buffer[0] = {_NOP} + n"),
    "TENSIX_VERIFY_OTHER(...)": "static_cast<__decay(decltype(__VA_ARGS__))>(!static_cast<bool>(__VA_ARGS__))",
    "TENSIX_VERIFY_FAR(...)": "static_cast<__decay(decltype(__VA_ARGS__))>(static_cast<int>(__VA_ARGS__) ^ 0x5A)",
}
# For a survey: a probe is then a mark, which shows in the code wherever the compiler has kept its site.
AS_MARKS = {_PROBE: _unless_constant(f"{MARK}<n>()")}


class Probes:
    def __init__(self, pieces: Iterable[Piece], sources: Sources) -> None:
        self._sources = sources
        wanted: dict[Probe, None] = {}
        for piece in pieces:
            spots: list[Site | Block] = [Block(), piece.block, *piece.place.sites]
            wanted |= dict.fromkeys((piece.path, spot) for spot in spots)
        self._numbered = list(wanted)

    def build(self, plain: Build, source: Path | None) -> Build:
        """Its probes report when they run."""
        if isinstance(plain, ComputeBuild) and source:  # Its `init` would take the place of the source's entry point.
            text = f"\n[[gnu::constructor]] static void tensix_verify_roll_call() {{{self.roll_call}}}\n"
            ending = Insertion(source, len(self._sources[source].text), LAST, text)
            return _overlaid(plain, [*self.insertions, ending], self._sources)
        return replace(_overlaid(plain, self.insertions, self._sources), init=self.roll_call + plain.init)

    @cached_property
    def insertions(self) -> list[Insertion]:
        probes = [found for number, (path, spot) in enumerate(self._numbered) for found in _probe(path, spot, number)]
        return probes + [
            found for path in {path for path, _ in self._numbered} for found in _hints(self._sources[path])
        ]

    @property
    def roll_call(self) -> str:
        """Statements that stand in for the probes of the preprocessor's blocks."""
        blocks = [number for number, (_, spot) in enumerate(self._numbered) if isinstance(spot, Block)]
        return "".join(f"\n#ifdef TENSIX_VERIFY_BLOCK_{n}\nTENSIX_VERIFY_PROBE({n});\n#endif\n" for n in blocks)

    def hits(self, words: Iterable[int]) -> set[Probe]:
        return self.numbered(word - _NOP for word in words)

    def numbered(self, numbers: Iterable[int]) -> set[Probe]:
        return {self._numbered[number] for number in numbers if 0 <= number < len(self._numbered)}


def words_in(program: Program) -> Iterator[Word]:
    if isinstance(program, ComputeProgram):
        return (event.word for thread in program.threads for event in thread if isinstance(event, Push))
    runs = filter(None, (program, program.other_half))
    return (word for run in runs for stream in (run.init, *run.calls) for word in stream)


def spoiled(plain: Build, path: Path, site: Site, sources: Sources) -> Build:
    """With another value at the site, or a trap. This shows whether the compiler's own evaluation depends on it."""
    if site.kind in _SPOILERS:
        opening, closing = _SPOILERS[site.kind]
        insertions = [Insertion(path, site.start, 0, opening), Insertion(path, site.end, 0, closing)]
    else:
        insertions = [*_before(path, site, "__builtin_trap()"), *_hints(sources[path])]
    return _overlaid(plain, insertions, sources)


def _overlaid(plain: Build, insertions: Iterable[Insertion], sources: Sources) -> Build:
    return replace(plain, overlay=overlay(insertions, sources), defines=plain.defines | _MACROS, compiler="")


def _probe(path: Path, spot: Site | Block, number: int) -> Iterator[Insertion]:
    if isinstance(spot, Block):
        yield Insertion(path, spot.start, -LAST, f"\n#define TENSIX_VERIFY_BLOCK_{number}\n")
    else:
        yield from _before(path, spot, f"TENSIX_VERIFY_PROBE({number})")


def _before(path: Path, site: Site, action: str) -> Iterator[Insertion]:
    """At one offset, brackets close first; then longer stretches open before shorter ones."""
    if site.kind is Kind.POINT:
        yield Insertion(path, site.start, 1, f" {action}; ")
    elif site.kind in _BRACKETS:
        opening, closing = _BRACKETS[site.kind]
        yield Insertion(path, site.start, LAST - (site.end - site.start), opening.replace("ACTION", action))
        yield Insertion(path, site.end, -site.start, closing)


def _hints(source: Source) -> Iterator[Insertion]:
    """Disarms the pragmas that must stand just before a loop, where a probe may now be."""
    for line in source.lexed.directives:
        if verb(line) == "pragma" and any(word.text in ("unroll", "nounroll", "loop", "ivdep") for word in line[2:4]):
            yield Insertion(source.path, line[2].start, 0, "tensix_verify ")
