"""A file's tokens, without comments and white space, and the preprocessor's branches that hold them."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from verifier.base.errors import InputError
from verifier.frontend import limits

SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".inc", ".inl", ".ipp", ".tpp", ".def", ".c", ".cc", ".cpp", ".cxx"})
_LEXEME = re.compile(
    r"""(?P<newline>\n) | (?P<blank>(?:[^\S\n]|\\[ \t]*\n)+ | //(?:\\[ \t]*\n|[^\n])* | /\*.*?(?:\*/|\Z))
    | R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z) | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
    | \.?\d(?:[eEpP][-+]|'\w|[\w.])* | [\w$]+ | <<= | >>= | \.\.\. | -> | :: | \#\# | \+\+ | -- | && | \|\| | << | >>
    | [-+*/%&|^!=<>]= | .""",
    re.DOTALL | re.VERBOSE,
)
_OPENING, _CONTINUING = ("if", "ifdef", "ifndef"), ("elif", "elifdef", "elifndef", "else")


class Token(NamedTuple):
    text: str
    start: int
    line: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


class Block(NamedTuple):
    """A branch of an `#if`, or the whole file."""

    start: int = 0  # Just after its directive.
    conditions: tuple[str, ...] = ()  # The directives that lead to it, the outermost first.
    macros: tuple[str, ...] = ()  # The names in those.


@dataclass
class Lexed:
    code: list[Token] = field(default_factory=list)
    directives: list[list[Token]] = field(default_factory=list)  # But for an include guard.
    blocks: dict[Token, Block] = field(default_factory=dict)


def read_source(path: Path) -> str:
    try:
        if path.stat().st_size > limits.SOURCE_BYTES:
            raise InputError(f"{path} is larger than the limit of {limits.SOURCE_BYTES >> 20} MB")
        return path.read_text("utf-8-sig", "backslashreplace")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def spelled(tokens: Iterable[Token], values: Mapping[str, str] | None = None) -> str:
    """On one line, and spaced as in the file. `values` replace names."""
    pieces: list[str] = []
    end = 0
    for token in tokens:
        text = (values or {}).get(token.text, token.text)
        pieces.append(f" {text}" if pieces and token.start > end else text)
        end = token.end
    return "".join(pieces)


def static_assertions(code: Sequence[Token]) -> dict[Token, list[str]]:
    """The words of each, by its first token."""
    starts = (at for at, token in enumerate(code) if token.text == "static_assert")
    return {code[at]: list(takewhile(";".__ne__, (token.text for token in code[at:]))) for at in starts}


def verb(directive: list[Token]) -> str:
    return directive[1].text if len(directive) > 1 else ""


def condition_of(directive: list[Token]) -> str:
    return "#" + " ".join(token.text for token in directive[1:])


def lex(text: str) -> Lexed:
    lexed, nest = Lexed(), [Block()]
    lines = list(_logical_lines(text))
    for line in lines[2:-1] if _is_guarded(lines) else lines:
        is_directive = line[0].text == "#"
        word = verb(line) if is_directive else ""
        previous = nest.pop() if word in (*_CONTINUING, "endif") and len(nest) > 1 else nest[-1]
        lexed.blocks |= dict.fromkeys(line, nest[-1])
        if word in (*_OPENING, *_CONTINUING):
            names = [token.text for token in line[2:] if token.text.isidentifier() and token.text != "defined"]
            nest.append(Block(line[-1].end, (*previous.conditions, condition_of(line)), (*previous.macros, *names)))
        if is_directive:
            lexed.directives.append(line)
        else:
            lexed.code += line
    return lexed


def is_conditional(directive: list[Token]) -> bool:
    return verb(directive) in (*_OPENING, *_CONTINUING, "endif")


def _logical_lines(text: str) -> Iterator[list[Token]]:
    line: list[Token] = []
    number = 1
    for match in _LEXEME.finditer(text + "\n"):
        if match["newline"] and line:
            yield line
            line = []
        elif not (match["newline"] or match["blank"]):
            line.append(Token(match[0], match.start(), number))
        number += match[0].count("\n")


def _is_guarded(lines: list[list[Token]]) -> bool:
    """Whether `#ifndef X`, `#define X` and their `#endif` wrap the whole file."""
    first, second, *_ = [[token.text for token in line] for line in lines[:2]] + [[], []]
    if first[:2] != ["#", "ifndef"] or second != ["#", "define", *first[2:]]:
        return False
    depth = 0
    for line in (line for line in lines if line[0].text == "#"):
        if depth == 1 and verb(line) in (*_CONTINUING, "endif"):
            return line is lines[-1]
        depth += (verb(line) in _OPENING) - (verb(line) == "endif")
    return False
