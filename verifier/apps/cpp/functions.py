"""The functions and enumerations that a file defines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from verifier.apps.cpp.pieces import Unit
from verifier.apps.cpp.source import Source
from verifier.apps.cpp.syntax import Syntax, declarators, declared_name, descendants, field, plain
from verifier.apps.cpp.tokens import Token, spelled

TYPENAME = "typename"


@dataclass(frozen=True)
class Parameter:
    name: str
    type: str  # Without `const`; with `&`, `*` or `...`.
    default: tuple[Token, ...]
    declaration: tuple[Token, ...]  # Without the default.


@dataclass(frozen=True, eq=False)
class Function:
    """One that lies outside classes."""

    name: str
    scope: tuple[str, ...]
    template: tuple[Parameter, ...]
    parameters: tuple[Parameter, ...]
    returns: str
    declaration: str
    body: Sequence[Token]
    unit: Unit

    @property
    def path(self) -> Path:
        return self.unit.path

    @cached_property
    def words(self) -> set[str]:
        return {token.text for token in self.body}


def functions(source: Source) -> list[Function]:
    syntax = source.syntax
    units = {token: unit for unit in source.units if unit.is_function for token in unit.pieces[0].tokens}
    found = []
    for node in _outside_functions(syntax.root):
        definition = node.named_children[-1] if node.type == "template_declaration" else node
        head = [n for n in declarators(field(definition, "declarator")) if n.type == "function_declarator"]
        unit = next(filter(None, map(units.get, syntax.tokens_of(node)[:1])), None)
        if definition.type != "function_definition" or not head or not unit:
            continue
        name, body = field(head[0], "declarator"), syntax.tokens_of(field(definition, "body"))
        declared = unit.pieces[0].place.function
        if name and name.type == "identifier" and body and declared:
            function = Function(
                name=plain(name),
                scope=declared.scope,
                template=_parameters(syntax, field(node, "parameters") if node != definition else None),
                parameters=_parameters(syntax, field(head[0], "parameters")),
                returns=plain(field(definition, "type")) + "*" * (head[0] != field(definition, "declarator")),
                declaration=spelled(token for token in syntax.tokens_of(node) if token.start < body[0].start),
                body=body,
                unit=unit,
            )
            found.append(function)
    return found


def enumerators(source: Source, name: str) -> list[str]:
    for node in descendants(source.syntax.root):
        if node.type == "enum_specifier" and plain(field(node, "name")) == name and (body := field(node, "body")):
            return [plain(field(member, "name")) for member in body.named_children if member.type == "enumerator"]
    return []


def _outside_functions(node: Node) -> Iterator[Node]:
    for child in node.named_children:
        if child.type in ("namespace_definition", "declaration_list", "linkage_specification", "ERROR"):
            yield from _outside_functions(child)
        elif child.named_children:
            yield child


def _parameters(syntax: Syntax, parent: Node | None) -> tuple[Parameter, ...]:
    found = []
    for node in parent.named_children if parent else ():
        tokens = syntax.tokens_of(node)
        default = syntax.tokens_of(field(node, "default_value") or field(node, "default_type"))
        declaration = tuple(tokens[: len(tokens) - len(default) - bool(default)])
        if "type_parameter" in node.type:
            name, kind = plain(field(node, "name") or next(iter(node.named_children), None)), TYPENAME
        else:
            name, kind = declared_name(field(node, "declarator")), plain(field(node, "type")).replace(" :: ", "::")
        marks = {token.text for token in declaration[-4:]} & {"&", "&&", "*", "...", "["}
        if kind != "void" or marks:
            found.append(Parameter(name, kind + "".join(sorted(marks)), tuple(default), declaration))
    return tuple(found)
