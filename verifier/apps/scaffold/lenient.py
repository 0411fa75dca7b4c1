"""Builds for a survey, in which a failed `static_assert` in a function only leaves a mark.

The compiler reports such a failure for the first call that meets it alone, so finding all would take many runs.
"""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from verifier.apps.cpp.editing import LAST, Insertion, overlay
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.source import Source
from verifier.apps.cpp.tokens import static_assertions, verb
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import is_integer
from verifier.frontend import Build
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.frontend.survey.compiling import LENIENT, LENIENT_ON_NUMBERS

_METAL_HEADERS = ("llk_operands.h", "llk_outputs.h")


def lenient_build(header: Path, library: Library, defines: Mapping[str, str], more: Iterable[Insertion] = ()) -> Build:
    insertions = [
        Insertion(source.path, piece.tokens[0].start, LAST, _leniency(piece, library))
        for source in _with_kernel_headers(header, library)
        if "static_assert" in source.text
        for piece in source.pieces
        if piece.place.function and piece.tokens[0].text == "static_assert"
    ]
    texts = overlay([*insertions, *_without_metal(header, library), *library.mends, *more], library.sources)
    return replace(library.build, source=str(header), defines=dict(defines), overlay=texts)


def _leniency(assertion: Piece, library: Library) -> str:
    """A local constant may be made of the template's numbers."""
    for function in (own for own in library.functions(assertion.path) if assertion in own.unit.pieces):
        numbers = {parameter.name for parameter in function.template if is_integer(parameter)}
        constants = {own.name for piece in function.unit.pieces if numbers for own in piece.place.declares if own.local}
        constants -= {parameter.name for parameter in function.template}
        if (numbers | constants).intersection(static_assertions(function.body).get(assertion.tokens[0], ())):
            return LENIENT_ON_NUMBERS
    return LENIENT


def _without_metal(header: Path, library: Library) -> Iterator[Insertion]:
    """Some headers of tt-llk include one of tt-metal's. Only a function that needs it fails without it."""
    return (cut for name, cut in library.missing_includes(header) if name in _METAL_HEADERS)


def _with_kernel_headers(header: Path, library: Library) -> Iterator[Source]:
    paths = [header]
    for path in paths:
        yield (source := library.sources[path])
        names = (line[2].text.strip('"') for line in source.lexed.directives if verb(line) == "include" and line[2:])
        for name in (name for name in names if KERNEL_HEADER.fullmatch(Path(name).name)):
            found = path.parent / name if (path.parent / name).is_file() else library.headers.find(name)
            paths += [found.resolve()] if found and found.resolve() not in paths else []
