"""Parses tokens with tree-sitter. The parser sees no directives, and none of the macros that would mislead it."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence

import tree_sitter_cpp
from tree_sitter import Language, Node, Parser

from verifier.apps.cpp.tokens import Token, spelled

_PARSER = Parser(Language(tree_sitter_cpp.language()))
# Macros that stand for attributes or for `inline`.
_DECORATION = re.compile(r"\w+_inline|\w*INLINE\w*|ALWI|tt_(l1|reg)_ptr|__restrict(__)?|\w*(UNUSED|NODISCARD)")
_WITH_OPERANDS = ("__attribute__", "alignas", "_Pragma")
# SFPI's predication runs all of its branches, so its macros are plain statements.
_PREDICATION = frozenset({"v_if", "v_elseif", "v_else", "v_endif", "v_block", "v_endblock"})
_CLOSING = {"(": ")", "[": "]"}
NAMES = ("identifier", "field_identifier", "type_identifier")


class Syntax:
    def __init__(self, tokens: Sequence[Token], before: str = "", after: str = "") -> None:
        """`before` and `after` complete a fragment, such as the body of a macro."""
        self.tokens = tokens
        text, self._offsets = bytearray(before.encode()), []
        for word in _for_the_parser([token.text for token in tokens]):
            self._offsets.append(len(text))
            text += word.encode()
        self.root = _PARSER.parse(bytes(text) + after.encode()).root_node

    def span(self, node: Node) -> range:
        """The numbers of a node's tokens."""
        return range(bisect_left(self._offsets, node.start_byte), bisect_left(self._offsets, node.end_byte))

    def tokens_of(self, node: Node | None) -> Sequence[Token]:
        span = self.span(node) if node else range(0)
        return self.tokens[span.start : span.stop]

    def node_of(self, token: Token) -> Node:
        start = self._offsets[bisect_left(self.tokens, token.start, key=lambda each: each.start)]
        return self.root.descendant_for_byte_range(start, start + 1) or self.root

    def text(self, node: Node | None) -> str:
        return spelled(self.tokens_of(node))


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def plain(node: Node | None) -> str:
    """Without attributes, and with the same spaces however the file has them."""
    return node.text.decode() if node and node.text else ""


def descendants(node: Node) -> Iterator[Node]:
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.named_children)


def declarators(node: Node | None) -> Iterator[Node]:
    """From a declarator inwards, to the name that it declares."""
    while node:
        yield node
        inner = node.child_by_field_name("declarator") or node.child_by_field_name("name")
        wraps = node.type in ("reference_declarator", "parenthesized_declarator", "variadic_declarator")
        node = inner or (node.named_children[-1] if wraps and node.named_children else None)


def declared_name(node: Node | None) -> str:
    innermost = [*declarators(node)][-1:]
    return "".join(plain(name) for name in innermost if name.type in (*NAMES, "operator_name", "destructor_name"))


def undecorated(tokens: Sequence[Token]) -> tuple[str, ...]:
    """Without attributes, and without any spelling of `inline`."""
    return tuple(word for word in _for_the_parser([token.text for token in tokens]) if word not in ("", "inline "))


def _for_the_parser(words: list[str]) -> list[str]:
    shown = [f"{word} " for word in words]
    for at, word in enumerate(words):
        following = words[at + 1] if at + 1 < len(words) else ""
        if word == following == "[" or (word in _WITH_OPERANDS and following == "("):
            end = _partner(words, at + (word != "[")) + 1
            shown[at:end] = [""] * (end - at)
        elif _DECORATION.fullmatch(word) and following != "(":
            shown[at] = ""
        elif word in _PREDICATION:
            shown[_partner(words, at + 1) if following == "(" else at] += "; "
    return shown


def _partner(words: list[str], opening: int) -> int:
    depth = 0
    for at in range(opening, len(words)):
        depth += (words[at] == words[opening]) - (words[at] == _CLOSING[words[opening]])
        if depth == 0:
            return at
    return opening
