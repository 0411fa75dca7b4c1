"""What the vendor's GCC accepts and clang rejects. Each change keeps the meaning, and every line in its place."""

import re

_ATTRIBUTE = r"__attribute__\s*\(\((?:[^()]|\([^()]*\))*\)\)"
_REJECTED = (
    re.compile(rf"(?<=\])\s*{_ATTRIBUTE}(?=\s*\()"),  # Between a lambda's captures and its parameters.
    re.compile(r"\[\[maybe_unused\]\]"),  # On a template's parameter.
)


def for_clang(text: str) -> str:
    for pattern in _REJECTED:
        text = pattern.sub(lambda found: re.sub(r"[^\n]", " ", found[0]), text)
    return text
