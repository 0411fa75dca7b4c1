"""Follows a parameter through the locals that are computed from it, and into the functions that get it."""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.source import Sources
from verifier.apps.cpp.syntax import NAMES, declared_name, descendants, field, plain

Callees = Callable[[str], Iterable[Function]]
_NARROW = re.compile(r"\b(u?int(8|16)_t|bool|char|short)\b")
_VECTOR = re.compile(r"\bv(Float|U?Int)\w*")
_OPERATIONS = ("binary_expression", "unary_expression", "conditional_expression", "assignment_expression")
_LISTS = {"argument_list": "parameters", "template_argument_list": "template"}
_ENCLOSING = (*_OPERATIONS, *_LISTS, "parenthesized_expression", "cast_expression", "type_descriptor")
_CALLS = ("call_expression", "template_function", "qualified_identifier")
_INTO_A_MEMBER = ("initializer_list", "initializer_pair")
_LINEAR = ("+", "-", "*", "~", "=", "+=", "-=", "*=")
_BENDING = re.compile(r"\b(min|max|clamp|abs|__builtin_\w+|(count|has|bit)\w*)\b")


class Use(NamedTuple):
    """In its texts, `$` stands for each name that holds a value which comes from the parameter."""

    statement: tuple[str, ...]
    # The parts of it that are not linear in the parameter. Two samples settle what is, and no number of them the rest.
    bends: tuple[tuple[str, ...], ...]
    handed_on: tuple[tuple[str, ...], ...]  # The parts that other names get.


class _Holder(NamedTuple):
    function: Function
    name: str
    is_counter: bool = False  # Of a loop that the parameter bounds. A long run of that shows each of its values.


class Flow:
    def __init__(
        self,
        sources: Sources,
        callees: Callees,
        counts: Callable[[Function, Piece], bool],
        unaliased: Callable[[str], str],
    ) -> None:
        self._sources, self._callees, self._counts, self._unaliased = sources, callees, counts, unaliased

    def uses(self, function: Function, name: str) -> Iterator[Use]:
        holders, mentions = [_Holder(function, name)], []
        for holder in holders:
            for piece, path in self._mentions(holder):
                receivers = dict(self._receivers(holder, path))
                mentions.append((holder, piece, path, [plain(n) for r, n in receivers.items() if not r.is_counter]))
                holders += [receiver for receiver in receivers if receiver not in holders]
        for holder, piece, path, handed_on in mentions:
            held = {other.name: "$" for other in holders if other.function is holder.function}
            bent = _bends(path, self._is_narrow, partial(_is_opaque, holder.function))
            bends = [] if holder.is_counter else [*bent, *self._narrow_types(holder, path)]
            statement = tuple(held.get(token.text, token.text) for token in piece.tokens)
            yield Use(statement, _anonymous(bends, held), _anonymous(handed_on, held))

    def _narrow_types(self, holder: _Holder, path: list[Node]) -> Iterator[str]:
        """Of the name that holds the value, and of the result that it becomes."""
        result = holder.function.returns if path[-1].type == "return_statement" else ""
        return filter(self._is_narrow, (_type_of(holder), result))

    def _is_narrow(self, kind: str) -> bool:
        return any(_NARROW.search(self._unaliased(word)) for word in re.findall(r"\w+", kind))

    def _mentions(self, holder: _Holder) -> Iterator[tuple[Piece, list[Node]]]:
        """Each with the expressions around it, the innermost first, and then whatever holds those."""
        function, syntax = holder.function, self._sources[holder.function.path].syntax
        for piece in function.unit.pieces if holder.name in function.words else ():
            found = [t for t in piece.tokens if t.text == holder.name and t.start > function.body[0].start]
            for token in found if not piece.is_assertion and self._counts(function, piece) else ():
                path = [syntax.node_of(token)]
                while (parent := path[-1].parent) and (len(path) == 1 or path[-1].type in (*_ENCLOSING, *_CALLS)):
                    path.append(parent)
                yield piece, path

    def _receivers(self, holder: _Holder, path: list[Node]) -> Iterator[tuple[_Holder, Node]]:
        """Each with the expression that it gets."""
        for inner, outer in pairwise(path):
            if outer.type in ("init_declarator", "assignment_expression"):
                target = holder._replace(name=declared_name(field(outer, "declarator") or field(outer, "left")))
                yield from [(target, inner)] if target.name and not _VECTOR.search(_type_of(target)) else ()
            elif _is_loops_test(inner):
                names = (plain(node).strip() for node in descendants(inner) if node.type in NAMES)
                yield from ((_Holder(holder.function, name, True), inner) for name in names if name != holder.name)
            elif outer.type in _LISTS and outer.parent and inner in outer.named_children:
                called = re.findall(r"\w+", plain(outer.parent.children[0]).partition("<")[0])[-1:]
                at = outer.named_children.index(inner)
                named = [callee for name in called for callee in self._callees(name)]
                for callee in [own for own in named if own.path == holder.function.path] or named:
                    taken = (p for p in getattr(callee, _LISTS[outer.type])[at : at + 1] if not _VECTOR.search(p.type))
                    yield from ((holder._replace(function=callee, name=p.name), inner) for p in taken)


def _anonymous(texts: Iterable[str], held: dict[str, str]) -> tuple[tuple[str, ...], ...]:
    return tuple(tuple(held.get(word, word) for word in text.split()) for text in texts)


def _bends(path: list[Node], is_narrow: Callable[[str], bool], is_opaque: Callable[[str], bool]) -> Iterator[str]:
    if path[-1].type in _INTO_A_MEMBER:  # It is not followed from there.
        yield plain(path[-2])
    for inner, outer in pairwise(path):
        operator = plain(field(outer, "operator")).strip()
        is_shifted = operator in ("<<", "<<=") and inner == field(outer, "left")
        if outer.type == "assignment_expression" and (left := field(outer, "left")) and left.type == "field_expression":
            yield plain(outer)
        elif outer.type == "conditional_expression":
            yield from [plain(inner)] if inner == field(outer, "condition") else ()
        elif outer.type in _OPERATIONS and not (operator in _LINEAR or is_shifted or _is_loops_test(outer)):
            yield plain(outer)
        elif outer.type in ("cast_expression", "call_expression"):
            name = plain(field(outer, "type") or field(outer, "function"))
            is_bending = is_narrow(name) or is_opaque(name.strip()) or _BENDING.search(name.partition("<")[0])
            yield from [plain(outer)] if is_bending else ()


def _is_opaque(caller: Function, name: str) -> bool:
    """A macro other than an instruction's, or a lambda."""
    is_local = any(own.name == name for piece in caller.unit.pieces for own in piece.place.declares)
    return is_local or (name.isupper() and not name.startswith("TT"))


def _is_loops_test(node: Node) -> bool:
    return node.parent is not None and node.parent.type == "for_statement" and node == field(node.parent, "condition")


def _type_of(holder: _Holder) -> str:
    """The words in front of its name, where it is declared."""
    function = holder.function
    for parameter in (*function.template, *function.parameters):
        if parameter.name == holder.name:
            return parameter.type
    for piece in function.unit.pieces:
        if any(declared.name == holder.name for declared in piece.place.declares):
            words = [token.text for token in piece.tokens]
            return " ".join(words[: words.index(holder.name)] if holder.name in words else ())
    return ""
