"""Guesses which of a header's functions are kernels, and how to call them."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import count

from verifier.apps.scaffold.functions import Function, Parameter
from verifier.base.grouping import grouped

BLANK = "FILL_IN_"
_INTEGER = re.compile(r"(?:std::)?(?:u?int(?:\d+_t)?|size_t|unsigned(?: int)?)")
_WIDE = re.compile(r"fp32_(?:dest|dst)|(?:dest|dst)_acc|32_?bit|wide", re.I)
_NUMBERS = {"(?i)iteration": "8", "^chunk": "0", "_dim$|^num_(cols|tiles)": "1"}
_PLAINEST = ("::DEFAULT", "::Float16_b")
_IN_SCOPE = ("", "ckernel", "ckernel::sfpu")


def _is_init(function: Function) -> bool:
    return "init" in function.name.lower().split("_")


def kernels(functions: Sequence[Function], header_name: str) -> list[Function]:
    """Those that nothing else in the header calls, and those whose names mark them as kernels all the same."""
    called = {name for f in functions for name in re.findall(r"\b\w+(?= ?[<(])", f.body) if name != f.name}
    chosen = [
        function
        for name, (function, *_) in grouped(functions, lambda function: function.name).items()
        if name not in called or name == header_name or name.strip("_").startswith("calculate")
    ]
    return [function for function in chosen if not _is_init(function)] or list(functions)


def init_for(kernel: Function, functions: Sequence[Function]) -> Function | None:
    def likeness(init: Function) -> float:
        own, other = (re.sub(r"calculate|init|_", "", function.name) for function in (kernel, init))
        return SequenceMatcher(None, own, other).ratio()

    inits = [f for f in functions if _is_init(f) and f is not kernel and not re.search(rf"\b{f.name}\b", kernel.body)]
    return max(inits, key=likeness, default=None)


def launcher_setup(code: str) -> str:
    """The vendor's launcher sets modifier 6 for kernels that step with it. Those on Wormhole reach it as number 2."""
    borrows = re.search(r"\bADDR_MOD_[26]\b", code) and not re.search(r"set ?\(ADDR_MOD_[26]", code)
    return "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);" if borrows else ""


def call(function: Function, code: str, partner: Function | None = None) -> str:
    """An `init` takes the values that its kernel, the partner, has for template parameters of the same name."""
    code = f"{(partner or function).body} {code}"  # The kernel's own enumerators come first.
    shared = {p.name: p for p in partner.template} if partner else {}
    template = [shared.get(p.name, p) for p in function.template]
    values = [_guess(p, code, count(8, 0)) for p in template]
    while values and values[-1] == function.template[len(values) - 1].default:
        values.pop()
    tiles = count()
    arguments = [_guess(p, code, tiles) for p in function.parameters if not p.default]
    name = function.name if function.scope in _IN_SCOPE else f"::{function.scope}::{function.name}"
    return f"{name}{'<' + ', '.join(values) + '>' if values else ''}({', '.join(arguments)});"


def _guess(parameter: Parameter, code: str, numbers: Iterator[int]) -> str:
    kind, name = parameter.type, parameter.name
    if kind == "bool" and _WIDE.search(name):
        return "DST_32BIT"
    if parameter.default:
        return parameter.default
    if kind == "bool":
        return "false"
    if _INTEGER.fullmatch(kind):
        return next((number for word, number in _NUMBERS.items() if re.search(word, name)), None) or str(next(numbers))
    # An enumerator that the header itself uses is likely to be one that it supports.
    found = re.findall(rf"\b({re.escape(kind)}::\w+)|\b{re.escape(name or kind)} ?== ?([A-Z][\w:]*)", code)
    used: list[str] = ["".join(groups) for groups in found]
    blank = BLANK + re.sub(r"\W", "_", name or kind)
    return min(used, key=lambda value: not value.endswith(_PLAINEST), default=blank)
