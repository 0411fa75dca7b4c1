"""Walks a syntax tree, and gives each token its place."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from verifier.apps.cpp.pieces import Declared, Kind, Place, Site
from verifier.apps.cpp.syntax import Syntax, declared_name, descendants, field, plain

_LOOPS = ("for_statement", "for_range_loop", "while_statement", "do_statement")
_CLASSES = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
_DECLARATIONS = ("declaration", "field_declaration", "type_definition")
_PARAMETERS = ("parameter_declaration", "optional_parameter_declaration")
_CONTAINERS = ("translation_unit", "namespace_definition", "linkage_specification", "declaration_list")
_CONTROL = frozenset({"if", "else", "for", "while", "switch", "case", "return", "?", "{", "}"})
_MACRO = re.compile(r"(?!TTI?_|\w*ASSERT)[A-Z][A-Z\d_]+")  # But for instructions and assertions.
Inner = Iterator[tuple[Node, Place]]


class Places:
    def __init__(self, syntax: Syntax, outermost: Place) -> None:
        self._syntax = syntax
        self.of_tokens = [outermost] * len(syntax.tokens)
        self.units: dict[int, range] = {}  # For each token in a function or declaration, all the tokens of that.
        self.declared: list[Declared] = []
        pending = [(syntax.root, outermost)]
        while pending:
            node, place = pending.pop()
            if span := syntax.span(node):
                place = self._own_place(node, place)
                self.of_tokens[span.start : span.stop] = [place] * len(span)
                inner = dict.fromkeys(node.named_children, place) | dict(self._special_children(node, place))
                pending += inner.items()
                if node.parent and node.parent.type in _CONTAINERS and node.type not in _CONTAINERS:
                    self.units |= dict.fromkeys(span, span)

    def _own_place(self, node: Node, place: Place) -> Place:
        if node.type == "template_declaration":
            definition = next((n for n in descendants(node) if n.type == "function_definition"), None)
            if definition and node.named_children[-1].type in ("function_definition", "template_declaration"):
                return self._in_function(definition, place)
            return place._replace(declares=self._declare(self._names(node.named_children[-1]), place))
        if node.type in ("function_definition", "lambda_expression"):
            is_entered = node.parent and node.parent.type == "template_declaration"
            return place if is_entered else self._in_function(node, place)
        if node.type == "compound_statement":
            return place._replace(scope=(*place.scope, f"{{{node.start_byte}"))
        if self._is_unreadable(node, place):
            return self._within(place, Site(Kind.UNREADABLE, 0, 0))
        if names := self._names(node):
            return place._replace(declares=self._declare(names, place))
        return place

    def _is_unreadable(self, node: Node, place: Place) -> bool:
        """Such as a macro that defines functions. An error inside a statement hides no branch, and does no harm."""
        if place.function or place.declares:
            return node.is_error and any(child.type in _CONTROL for child in node.children)
        return node.is_error or (node.type.endswith("_statement") and plain(node) != ";")

    def _names(self, node: Node) -> list[str]:
        if node.type in _DECLARATIONS:
            return [*filter(None, map(declared_name, node.children_by_field_name("declarator")))]
        if node.type in ("alias_declaration", "enumerator") or (node.type in _CLASSES and field(node, "body")):
            members = field(node, "body") if _is_plain_enum(node) else None
            nodes = [node, *(members.named_children if members else ())]
            return [*filter(None, (declared_name(field(named, "name")) for named in nodes))]
        return []

    def _declare(self, names: list[str], place: Place) -> tuple[Declared, ...]:
        declared = tuple(Declared(name, place.scope, local=place.function is not None) for name in names)
        self.declared += declared
        return declared

    def _in_function(self, node: Node, place: Place) -> Place:
        body, name = field(node, "body"), declared_name(field(node, "declarator"))
        is_wrapper = node.start_byte == 0 and place.function is not None  # Of a fragment.
        if body is None or is_wrapper or not (tokens := self._syntax.tokens_of(body)):
            return place
        is_lambda = node.type == "lambda_expression"
        function = place.function if is_lambda and place.function else Declared(name, place.scope)
        opening = next((token for token in tokens if token.text == "{"), tokens[0]).end
        inside = place._replace(
            scope=(*place.scope, f"{{{node.start_byte}"),
            declares=place.declares if is_lambda else (),
            function=function,
            is_constexpr=is_lambda or any(plain(child) == "constexpr" for child in node.children),
        )
        head = node.parent if node.parent and node.parent.type == "template_declaration" else node
        for child in (*head.named_children, *node.named_children):
            if child not in (node, body):
                parameters = [n for n in descendants(child) if n.type in _PARAMETERS]
                self._declare([declared_name(field(n, "declarator")) for n in parameters], inside)
        if not is_lambda and field(node, "type") is None and not _in_class(node) and "::" not in plain(node)[:80]:
            return self._within(inside, Site(Kind.UNREADABLE, 0, 0))  # A macro with a block.
        return self._within(inside, Site(Kind.POINT, opening, opening, "the lambda" if is_lambda else f"`{name}`"))

    def _special_children(self, node: Node, place: Place) -> Inner:
        if node.type == "namespace_definition" or (node.type in _CLASSES and not _is_plain_enum(node)):
            names = plain(field(node, "name")).replace("::", " ").split()
            if body := field(node, "body"):
                yield body, place._replace(scope=(*place.scope, *names))
        elif node.type == "compound_statement":
            yield from self._statements(node.named_children, place)
        elif node.type == "case_statement":
            yield from self._statements([n for n in node.named_children if n != field(node, "value")], place)
        elif node.type in ("if_statement", "switch_statement", *_LOOPS):
            yield from self._branches(node, place)
        elif node.type == "conditional_expression":
            condition = field(node, "condition")
            for arm, holds in (("consequence", "true"), ("alternative", "false")):
                description = f"the case that `{self._syntax.text(condition)}` is {holds}"
                yield from self._arm(Kind.OPERAND, field(node, arm), place, f"{plain(condition)} {arm}", description)
        elif node.type == "binary_expression" and plain(field(node, "operator")) in ("&&", "||"):
            if place.function and (right := field(node, "right")) and _is_action(right):
                yield from self._arm(Kind.OPERAND, right, place, "", f"the operand `{self._syntax.text(right)}`")
        elif node.type == "fold_expression":  # Its pack may be empty.
            for operand in filter(_is_action, node.named_children):
                yield from self._arm(Kind.OPERAND, operand, place, "", f"the operand `{self._syntax.text(operand)}`")
        elif node.type == "argument_list" and node.prev_sibling and _MACRO.fullmatch(plain(node.prev_sibling)):
            for argument in filter(_is_action, node.named_children):  # A macro may drop it.
                yield from self._arm(Kind.OPERAND, argument, place, "", f"the argument of `{plain(node.prev_sibling)}`")
        elif node.type == "optional_parameter_declaration":
            kind = Kind.VALUE if node.parent and node.parent.type == "template_parameter_list" else Kind.OPERAND
            name = declared_name(field(node, "declarator"))
            yield from self._arm(kind, field(node, "default_value"), place, "", f"the default of `{name}`")
        elif node.type == "initializer_list" and place.declares and _is_table(node):
            yield from self._elements(node, place)
        elif place.declares and not place.function and (value := _value_of_a_trait(node)):
            # Other classes and specialisations may have a constant of this name. Only a trial tells whose is read.
            yield from self._arm(Kind.VALUE, value, place, "", f"this `{place.declares[0].name}`")
        elif node.type == "enumerator_list":
            count = ""  # An enumerator with no value of its own takes it from those before it.
            for member in node.named_children:
                count = plain(field(member, "value")) or f"{count}+1"
                yield member, place._replace(guards=(*place.guards, count))
        elif node.type in _DECLARATIONS and len(members := node.children_by_field_name("declarator")) > 1:
            for member, declared in zip(members, place.declares, strict=False):
                yield member, place._replace(declares=(declared,))

    def _statements(self, statements: list[Node], place: Place) -> Inner:
        for node in statements:
            if not (tokens := self._syntax.tokens_of(node)) or node.is_error:
                continue
            if node.type == "case_statement":
                value = field(node, "value")
                after = self._syntax.span(value).stop - self._syntax.span(node).start if value else 1
                colon = tokens[min(after, len(tokens) - 1)].end
                label = f"`case {self._syntax.text(value)}`" if value else "`default`"
                guarded = place._replace(guards=(*place.guards, f"case {plain(value)}"), declares=())
                yield node, self._within(guarded, Site(Kind.POINT, colon, colon, label))
            else:
                site = Site(Kind.POINT, tokens[0].start, tokens[0].start)
                yield node, self._within(place._replace(declares=()), site)

    def _branches(self, node: Node, place: Place) -> Inner:
        first, second = field(node, "consequence") or field(node, "body"), field(node, "alternative")
        head = [child for child in node.children if child not in (first, second)]
        guard, shown = " ".join(map(plain, head)), " ".join(map(self._syntax.text, head))
        if node.type == "switch_statement":
            yield from ((body, place._replace(guards=(*place.guards, guard))) for body in [first] if body)
            return
        yield from self._arm(Kind.BRANCH, first, place, guard, f"the body of `{shown}`")
        if second and second.named_children:
            arm = self._arm(Kind.BRANCH, second.named_children[-1], place, f"not {guard}", f"the `else` of `{shown}`")
            yield from ((second, inside) for _, inside in arm)

    def _elements(self, table: Node, place: Place) -> Inner:
        for number, element in enumerate(table.named_children):
            value = field(element, "value") if element.type == "initializer_pair" else element
            if value and value.type != "initializer_list":
                description = f"element {number} of `{place.declares[0].name}`"
                yield from ((element, p) for _, p in self._arm(Kind.VALUE, value, place, f"[{number}]", description))
            else:
                yield element, place._replace(guards=(*place.guards, f"[{number}]"))

    def _arm(self, kind: Kind, node: Node | None, place: Place, guard: str, description: str) -> Inner:
        if node and node.type != "initializer_list" and (tokens := self._syntax.tokens_of(node)):
            site = Site(kind, tokens[0].start, tokens[-1].end, description)
            yield node, self._within(place._replace(guards=(*place.guards, guard)), site)

    def _within(self, place: Place, site: Site) -> Place:
        return place._replace(sites=(*place.sites, site))


def _is_plain_enum(node: Node) -> bool:
    return node.type == "enum_specifier" and not any(child.type in ("class", "struct") for child in node.children)


def _is_action(node: Node) -> bool:
    while node.type == "parenthesized_expression" and node.named_children:
        node = node.named_children[0]
    return node.type in ("call_expression", "assignment_expression")


def _in_class(node: Node | None) -> bool:
    while node and node.type != "field_declaration_list":
        node = node.parent
    return node is not None


def _value_of_a_trait(node: Node) -> Node | None:
    value = field(node, "default_value") if node.type == "field_declaration" else None
    value = field(node, "value") if node.type == "init_declarator" else value
    if node.type == "field_declaration" and any(plain(child).strip() == "static" for child in node.children):
        return value
    outer = node.parent if value else None
    while outer and outer.type != "template_declaration":
        outer = outer.parent
    return value if outer else None


def _is_table(node: Node | None) -> bool:
    """Whether a list gives a variable its several values."""
    has_several = False
    while node and node.type in ("initializer_list", "initializer_pair"):
        has_several |= node.type == "initializer_list" and node.named_child_count > 1
        node = node.parent
    holder = node.parent if node and node.type == "compound_literal_expression" else node
    return has_several and holder is not None and holder.type in ("init_declarator", "field_declaration")
