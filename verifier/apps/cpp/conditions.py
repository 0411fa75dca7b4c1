"""What it takes to exercise a changed condition: each operand must decide it both ways, and a label be jumped to."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from tree_sitter import Node

from verifier.apps.cpp.pieces import Kind, Piece, Site, Unit
from verifier.apps.cpp.source import Source, Sources
from verifier.apps.cpp.syntax import Syntax, descendants, field, plain
from verifier.apps.cpp.tokens import Token, condition_of, spelled, verb

_CHOOSING = {"if_statement": "condition", "conditional_expression": "condition", "case_statement": "value"}
_OF_INTEREST = frozenset({*_CHOOSING, "call_expression", "binary_expression", "unary_expression"})
_JOINING, _NEGATING = ("&&", "||", "and", "or"), ("!", "not")
_PREDICATION = ("v_if", "v_elseif", "v_and")  # All lanes' outcomes are in the proof.
_Trial = tuple[Sequence[Token], Site]


def outcomes(unit: Unit, twin: Unit, edited: Collection[Piece], sources: Sources) -> Iterator[Piece]:
    """For the conditions that the other version lacks, and those that code has moved into or out of."""
    source = sources[unit.path]
    own, others = _conditions(unit, source), _conditions(twin, sources[twin.path])
    changed = Counter(text for text, _ in own) - Counter(text for text, _ in others)
    crossed = list(_crossed_guards(unit, twin, edited))
    pieces = {token: piece for piece in unit.pieces for token in piece.tokens}
    for text, condition in own:
        if text in changed or text in " ".join(crossed):
            for tokens, site in _trials(condition, source.syntax):
                home = pieces[tokens[0]]
                if not home.is_assertion:
                    yield replace(home, tokens=[*tokens], place=home.place._replace(sites=(*home.place.sites, site)))
    for line in _changed_directives(unit, twin, crossed, source):
        for tokens, site in _trials_of_directive(line.tokens):
            yield replace(line, tokens=[*tokens], place=line.place._replace(sites=(site,)))


def _conditions(unit: Unit, source: Source) -> list[tuple[str, Node]]:
    """Also logic that is kept in a variable, passed on or returned. Each follows the text that it changes with."""
    own = {token for piece in unit.pieces for token in piece.tokens}
    switches = {name for before, name in pairwise(unit.words) if before == "bool"}
    found: dict[Node, str] = {}
    inner: set[Node] = set()
    for node in descendants(source.syntax.root):
        if node.type not in _OF_INTEREST or node in inner or own.isdisjoint(source.syntax.tokens_of(node)[:1]):
            continue
        if node.type == "call_expression" and plain(field(node, "function")).strip() in _PREDICATION:
            inner.update(filter(_is_logic, descendants(node)))
        elif node.type in _CHOOSING and (condition := field(node, _CHOOSING[node.type])):
            found[condition] = plain(condition)
            inner.update(_logic_of(condition))
        elif _is_logic(node):
            found[node] = plain(node)
            inner.update(_logic_of(node))
        elif node.type == "binary_expression":  # A switch may be a factor, a term or a shift.
            found |= {side: plain(node) for side in node.named_children if plain(side).strip() in switches}
    return [(text, node) for node, text in found.items()]


def _crossed_guards(unit: Unit, twin: Unit, edited: Collection[Piece]) -> Iterator[str]:
    def statements(side: Unit) -> dict[tuple[str, ...], Piece]:
        moved = (piece for piece in side.pieces if piece in edited and piece.tokens[-1].text == ";")
        return {tuple(token.text for token in piece.tokens): piece for piece in moved if not piece.is_assertion}

    ours, theirs = statements(unit), statements(twin)
    for words in ours.keys() & theirs.keys():
        yield from set(ours[words].guards) ^ set(theirs[words].guards)


def _changed_directives(unit: Unit, twin: Unit, crossed: list[str], source: Source) -> Iterator[Piece]:
    """One that only brings in new code, or only assertions, alters no build that leaves it out."""
    own, others = (
        {text for piece in side.pieces if not piece.is_assertion for text in piece.block.conditions}
        for side in (unit, twin)
    )
    wanted = own.intersection(crossed) | (own - others if others - own else set())
    around, around_twin = (side.pieces[0].block.conditions for side in (unit, twin))
    if len(around) > len(around_twin):  # A build that loses all of a unit fails, or takes another, which is new.
        wanted -= set(around)
    starts = {piece.block.start for piece in unit.pieces}
    lines = {condition_of(line.tokens): line for line in source.conditions if line.tokens[-1].end <= max(starts)}
    return (line for text, line in lines.items() if text in wanted)


def _trials(condition: Node, syntax: Syntax) -> Iterator[_Trial]:
    is_label = condition.parent is not None and condition.parent.type == "case_statement"
    for operand in [condition] if is_label else _operands(condition):
        tokens, text = syntax.tokens_of(operand), syntax.text(operand)
        wishes = {Kind.HOLDS: f"decide by `{text}` being true", Kind.FAILS: f"decide by `{text}` being false"}
        for kind, wish in ({Kind.LABEL: f"jump to `case {text}`"} if is_label else wishes).items():
            yield tokens, Site(kind, tokens[0].start, tokens[-1].end, wish)


def _trials_of_directive(line: list[Token]) -> Iterator[_Trial]:
    if verb(line).endswith("def"):
        start = line[1].start + verb(line).index("if")
        for kind, way in ((Kind.TAKEN, "true"), (Kind.SKIPPED, "false")):
            yield line, Site(kind, start, line[-1].end, f"decide by `{spelled(line)}` being {way}")
    elif verb(line).endswith("if"):
        syntax = Syntax(line[2:], "#if ", "\n#endif\n")
        if condition := field(syntax.root.children[0], "condition"):
            yield from _trials(condition, syntax)


def _is_logic(node: Node) -> bool:
    return plain(field(node, "operator")).strip() in (*_JOINING, *_NEGATING)


def _parts(node: Node) -> list[Node]:
    if node.type in ("condition_clause", "parenthesized_expression"):
        return node.named_children[-1:]
    return node.named_children if _is_logic(node) else []


def _logic_of(node: Node) -> Iterator[Node]:
    """Down to its operands."""
    for part in _parts(node):
        yield from (node, *_logic_of(part))


def _operands(node: Node) -> Iterator[Node]:
    if not _parts(node) and node.type != "declaration":
        yield node
    for part in _parts(node):
        yield from _operands(part)
