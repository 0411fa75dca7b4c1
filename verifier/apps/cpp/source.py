"""A C++ file as units and pieces."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

from verifier.apps.cpp.pieces import MACROS, Declared, Piece, Place, Unit
from verifier.apps.cpp.places import Places
from verifier.apps.cpp.syntax import Syntax
from verifier.apps.cpp.tokens import Lexed, Token, is_conditional, lex, read_source, verb
from verifier.base.grouping import grouped

# A file of statements, with none of these, is one that a function includes.
_NOT_IN_FUNCTIONS = ("function_definition", "namespace_definition", "template_declaration")


def _as_body(tokens: Sequence[Token]) -> Syntax:
    return Syntax(tokens, "void fragment() { ", "; }")


class Sources(dict[Path, "Source"]):
    """Reads each file once, and parses the two versions of an unchanged one once."""

    def __init__(self) -> None:
        self._parsed = cache(_Parsed)

    def __missing__(self, path: Path) -> "Source":
        return self.setdefault(path, Source(path, self._parsed))


class _Parsed:
    """All that does not depend on where a file lies."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text

    @cached_property
    def lexed(self) -> Lexed:
        return lex(self._text)

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self.lexed.code)

    @cached_property
    def places(self) -> Places:
        kinds = {node.type for node in self.syntax.root.named_children if self.syntax.text(node) != ";"}
        if any(kind.endswith("_statement") for kind in kinds) and kinds.isdisjoint(_NOT_IN_FUNCTIONS):
            return Places(_as_body(self.lexed.code), Place(function=Declared(self._name, ())))
        return Places(self.syntax, Place())


class Source:
    def __init__(self, path: Path, parse: Callable[[str, str], _Parsed] = _Parsed) -> None:
        self.path, self.text = path, read_source(path)
        self._parsed = parse(path.name, self.text)

    @cached_property
    def lexed(self) -> Lexed:
        return self._parsed.lexed

    @property
    def syntax(self) -> Syntax:
        return self._parsed.syntax

    @cached_property
    def units(self) -> list[Unit]:
        code, places = self.lexed.code, self._parsed.places
        spans = grouped(range(len(code)), lambda at: places.units.get(at, at))
        units = [
            self._unit([code[at] for at in span], [places.of_tokens[at] for at in span]) for span in spans.values()
        ]
        return units + self.directives

    @cached_property
    def directives(self) -> list[Unit]:
        return [self._directive(line) for line in self.lexed.directives if not is_conditional(line)]

    @property
    def pieces(self) -> Iterator[Piece]:
        return (piece for unit in self.units for piece in unit.pieces)

    @cached_property
    def pieces_by_word(self) -> dict[str, list[Piece]]:
        """Those that hold each token, the conditional directives among them."""
        found: dict[str, list[Piece]] = {}
        for piece in (*self.pieces, *self.conditions):
            for word in {token.text for token in piece.tokens}:
                found.setdefault(word, []).append(piece)
        return found

    @cached_property
    def declared(self) -> dict[str, list[Declared]]:
        macros = [declared for piece in self.pieces for declared in piece.place.declares if declared.scope == MACROS]
        functions = [piece.place.function for piece in self.pieces if piece.place.function]
        every = dict.fromkeys([*self._parsed.places.declared, *macros, *functions])
        return grouped(every, lambda declared: declared.name)

    def units_at(self, token: Token) -> list[Unit]:
        """The unit that holds the token. A conditional directive may affect them all."""
        return [self._units_by_token[token]] if token in self._units_by_token else self.units

    @cached_property
    def _units_by_token(self) -> dict[Token, Unit]:
        return {token: unit for unit in self.units for piece in unit.pieces for token in piece.tokens}

    @cached_property
    def conditions(self) -> list[Piece]:
        """The directives that choose between blocks."""
        lines = filter(is_conditional, self.lexed.directives)
        return [Piece(self.path, line, Place(), self.lexed.blocks[line[0]]) for line in lines]

    def _directive(self, line: list[Token]) -> Unit:
        if verb(line) != "define" or len(line) < 3:
            return self._unit(line, [Place()] * len(line))
        macro = Place(scope=MACROS, declares=(Declared(line[2].text, MACROS),))
        has_parameters = len(line) > 3 and line[3].text == "(" and line[3].start == line[2].end
        head = next((at + 1 for at, token in enumerate(line) if token.text == ")"), 3) if has_parameters else 3
        body = _as_body(line[head:])
        places = [macro] * len(body.tokens)
        if not body.root.has_error:  # Else it is a fragment, which counts as a whole.
            for at, place in enumerate(Places(body, Place(function=macro.declares[0])).of_tokens):
                # It may be an expression or a declaration, so only its branches are sites.
                branches = tuple(site for site in place.sites if site.description)
                places[at] = macro._replace(sites=branches, guards=place.guards)
        return self._unit(line, [macro._replace(guards=("(",) * has_parameters)] * head + places)

    def _unit(self, tokens: Sequence[Token], places: Sequence[Place]) -> Unit:
        named = (declared for place in places for declared in (place.function, *place.declares) if declared)
        unit = Unit(self.path, next((declared.name for declared in named), ""))
        blocks = self.lexed.blocks
        for (place, block), run in groupby(zip(tokens, places, strict=True), lambda pair: (pair[1], blocks[pair[0]])):
            piece = Piece(self.path, [token for token, _ in run], place, block)
            namespaces = tuple(name for name in place.scope if not name.startswith("{"))
            piece.meaning = namespaces, piece.guards, *map(self._meaning, piece.tokens)
            unit.pieces.append(piece)
        return unit

    def _meaning(self, token: Token) -> object:
        """A macro that the file defines more than once means something else in each stretch."""
        definitions = self._definitions.get(token.text, ())
        return (token.text, bisect_left(definitions, token.start)) if len(definitions) > 1 else token.text

    @cached_property
    def _definitions(self) -> dict[str, list[int]]:
        lines = [line for line in self.lexed.directives if verb(line) in ("define", "undef") and len(line) > 2]
        by_name = grouped(lines, lambda line: line[2].text)
        undefined = {line[2].text for line in lines if verb(line) == "undef"}
        return {name: [line[0].start for line in by_name[name]] for name in undefined}
