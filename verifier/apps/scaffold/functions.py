"""Finds the functions that a header defines. It reads declarations only, so it needs no compiler and no tree."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?(?:\*/|\Z)|"(?:\\.|[^"\\\n])*"?|'(?:\\.|[^'\\\n])'|^[ \t]*\#(?:\\\n|[^\n])*""", re.S | re.M
)
_ATTRIBUTE = re.compile(r"\[\[[^\[\]]*\]\]|__attribute__ ?\(\([^()]*(?:\([^()]*\)[^()]*)*\)\)")
_SCOPE = re.compile(r"(?:inline )?namespace ?([\w: ]*)|extern")
_DEFINITION = re.compile(r"(?:template ?<(.*)> ?)?(?:\w+ )*?void (\w+) ?\((.*)\)(?: noexcept)?")
_LONGEST_HEAD = 4000


class Parameter(NamedTuple):
    type: str
    name: str
    default: str


class Function(NamedTuple):
    name: str
    scope: str
    template: list[Parameter]
    parameters: list[Parameter]
    declaration: str
    body: str


def code_of(text: str) -> str:
    """Without comments, literals, attributes and preprocessor lines; with single spaces."""
    return " ".join(_ATTRIBUTE.sub(" ", _NOT_CODE.sub(" ", text)).split()).replace("( ", "(")


def functions(code: str) -> Iterator[Function]:
    """Those outside classes that return nothing, as kernels do."""
    scopes: list[str] = []
    head, start, depth = "", 0, 0  # Depth counts the open braces that are not a namespace's.
    for mark in re.finditer(r"[{};]", code):
        in_body = depth > 0
        if in_body and (depth := depth + {"{": 1, "}": -1}.get(mark[0], 0)):
            continue
        text = code[start : mark.start()].strip()
        if in_body:
            if len(head) < _LONGEST_HEAD and (match := _DEFINITION.fullmatch(head)):
                scope = "::".join(filter(None, scopes))
                yield Function(match[2], scope, _parameters(match[1] or ""), _parameters(match[3]), head, text)
        elif mark[0] == "}":
            del scopes[-1:]
        elif mark[0] == "{" and (opened := _SCOPE.fullmatch(text)):
            scopes.append((opened[1] or "").replace(" ", ""))
        elif mark[0] == "{":
            head, depth = text, 1
        start = mark.end()


def _parameters(text: str) -> list[Parameter]:
    declared, depth = [""], 0
    for token in re.findall(r"<<|<=|>=|.", text):
        depth += (token in ("<", "(")) - (token in (">", ")"))
        if token == "," and depth <= 0:
            declared.append("")
        else:
            declared[-1] += token
    found = []
    for declaration, _, default in (item.partition("=") for item in declared if item.strip() not in ("", "void")):
        words = [word for word in re.findall(r"[\w:]+|\S", declaration) if word not in ("const", "volatile")]
        kind, name = (words[:-1], words[-1]) if len(words) > 1 else (words, "")
        found.append(Parameter(" ".join(kind), name, default.strip()))
    return found
