"""What only the kernel's text tells: how a function is declared, and where it branches on a scalar."""

import re
from pathlib import Path

from verifier.base.program import Location

_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_CHOICE = re.compile(r"\b(?:if|switch)\s*\(((?:[^()]|\([^()]*\))*)")
_LOOP = re.compile(r"\b(?:for|while)\s*\(")
_VARIABLE = re.compile(r"(?<![:\w])[a-z_]\w*")  # Names in capitals are taken for constants.


def plain_name(inside: Location) -> str:
    return inside.function.partition("<")[0]


def _text_up_to(location: Location) -> str:
    path = Path(location.file)
    lines = path.read_text("utf-8-sig", "replace").split("\n")[: location.line] if path.is_file() else [location.text]
    return _COMMENT.sub(lambda comment: "\n" * comment[0].count("\n"), "\n".join(lines))


def _head(text: str, inside: Location) -> re.Match[str] | None:
    declared = re.compile(rf"\w\s+(\S+::)?{re.escape(plain_name(inside))}\s*\(")
    heads = [part for part in re.finditer(r"([^;{}]*)([;{}]|$)", text) if part[2] in ("{", "")]
    return next((head for head in reversed(heads) if declared.search(head[1])), None)


def declaration(inside: Location) -> str:
    """Of the function that holds the line. A lambda has none, and is inline."""
    head = _head(_text_up_to(inside), inside)
    return head[1] if head else "inline"


def may_branch_between(first: tuple[Location, ...], second: tuple[Location, ...]) -> bool:
    """Whether a scalar condition that the compiler cannot resolve may part the code of two stacks."""
    if first == second and not any(_CHOICE.search(line.text) or _LOOP.search(line.text) for line in first[:1]):
        return False
    while len(first) > 1 and len(second) > 1 and first[-1] == second[-1]:
        first, second = first[:-1], second[:-1]
    if first and second:
        between = "\n".join(_text_up_to(second[-1]).split("\n")[first[-1].line - 1 :])
        if _LOOP.search(between):
            return True
    return any(map(_follows_a_choice, {*first, *second}))


def _follows_a_choice(location: Location) -> bool:
    text = _text_up_to(location)
    head = _head(text, location)
    conditions = _CHOICE.findall(text, head.end() if head else 0)
    names = {name for condition in conditions for name in _VARIABLE.findall(condition)} - {"true", "false"}
    return any(not re.search(rf"(template\s*<[^>]*|constexpr[^;(=]*)\b{name}\b", text) for name in names)
