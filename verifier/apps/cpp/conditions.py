"""What it takes to exercise a changed condition: each operand must decide it both ways, and a label be jumped to."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace

from tree_sitter import Node

from verifier.apps.cpp.pieces import Kind, Piece, Site, Unit
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.cpp.syntax import descendants, field, plain

_CHOOSING = {"if_statement": "condition", "conditional_expression": "condition", "case_statement": "value"}


def outcomes(unit: Unit, twin: Unit, edited: Collection[Piece], sources: Sources) -> Iterator[Piece]:
    """For the conditions that the other version lacks, and those that code has moved into or out of."""
    source = sources[unit.path]
    own, others = _conditions(unit, source), _conditions(twin, sources[twin.path])
    changed = Counter(map(plain, own)) - Counter(map(plain, others))
    crossed = " ".join(_crossed_guards(unit, twin, edited))
    pieces = {token: piece for piece in unit.pieces for token in piece.tokens}
    for condition in own:
        if plain(condition) not in changed and plain(condition) not in crossed:
            continue
        is_label = condition.parent is not None and condition.parent.type == "case_statement"
        for operand in [condition] if is_label else _operands(condition):
            tokens, text = list(source.syntax.tokens_of(operand)), source.syntax.text(operand)
            wishes = {Kind.HOLDS: f"decide by `{text}` being true", Kind.FAILS: f"decide by `{text}` being false"}
            for kind, wish in ({Kind.LABEL: f"jump to `case {text}`"} if is_label else wishes).items():
                home, site = pieces[tokens[0]], Site(kind, tokens[0].start, tokens[-1].end, wish)
                if not home.is_assertion:
                    yield replace(home, tokens=tokens, place=home.place._replace(sites=(*home.place.sites, site)))


def _conditions(unit: Unit, source: Source) -> list[Node]:
    own = {token for piece in unit.pieces for token in piece.tokens}
    choices = (node for node in descendants(source.syntax.root) if node.type in _CHOOSING)
    conditions = filter(None, (field(node, _CHOOSING[node.type]) for node in choices))
    return [node for node in conditions if own.intersection(source.syntax.tokens_of(node)[:1])]


def _crossed_guards(unit: Unit, twin: Unit, edited: Collection[Piece]) -> Iterator[str]:
    def statements(side: Unit) -> dict[tuple[str, ...], Piece]:
        moved = (piece for piece in side.pieces if piece in edited and piece.tokens[-1].text == ";")
        return {tuple(token.text for token in piece.tokens): piece for piece in moved}

    ours, theirs = statements(unit), statements(twin)
    for words in ours.keys() & theirs.keys():
        yield from set(ours[words].place.guards) ^ set(theirs[words].place.guards)


def _operands(node: Node) -> Iterator[Node]:
    operator = plain(field(node, "operator")).strip()
    if node.type in ("condition_clause", "parenthesized_expression") or operator in ("!", "not"):
        inner = node.named_children[-1:]
    elif operator in ("&&", "||", "and", "or"):
        inner = node.named_children
    else:
        yield from [node] if node.type != "declaration" else ()
        return
    for child in inner:
        yield from _operands(child)
