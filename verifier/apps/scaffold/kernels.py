"""Guesses which of a header's functions are kernels, and what must run before each."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Piece
from verifier.apps.cpp.tokens import spelled
from verifier.apps.scaffold.library import Library
from verifier.apps.scaffold.values import arguments, is_integer, is_vector
from verifier.apps.scaffold.variants import Variant, choices, variants
from verifier.frontend.stacks import KERNEL_HEADER

_FIXED = re.compile(r"__|ARCH_|TENSIX_FIRMWARE|KERNEL_BUILD|COMPILE_FOR_")
_SET_UP = {"init", "uninit", "configure", "program", "setup"}
STEPPING = frozenset({"ADDR_MOD_2", "ADDR_MOD_6"})
_USUAL_MODIFIER = "addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6);"


def _words(name: str) -> list[str]:
    return [word for word in name.lower().split("_") if word]


def is_init(function: Function) -> bool:
    return "init" in _words(function.name)


@cache
def kernels(header: Path, library: Library) -> list[Function]:
    """Those that nothing else in the header calls, and those that their names or the catalogue mark as kernels."""
    defined = library.functions(header)
    routines = [f for f in defined if f.returns == "void" and not any(is_vector(p.type) for p in f.parameters)]

    def is_entry(function: Function) -> bool:
        is_called = any(function.name in other.words for other in defined if other.name != function.name)
        if not is_called or function.name == header.stem or any(library.examples(function.name)):
            return True
        has_launcher = any(not KERNEL_HEADER.fullmatch(caller.path.name) for caller in library.callers(function.name))
        return _words(function.name)[:1] == ["calculate"] and (has_launcher or not library.headers.vendor)

    return [function for function in routines if is_entry(function) and _SET_UP.isdisjoint(_words(function.name))]


def is_elementwise(function: Function) -> bool:
    """Whether it computes a vector from vectors, so that a load and a store make it a kernel."""
    return is_vector(function.returns) and any(is_vector(parameter.type) for parameter in function.parameters)


def switches(pieces: Iterable[Piece]) -> list[str]:
    """The macros that choose between these pieces, but for those that the chip or the compiler sets."""
    return list(dict.fromkeys(macro for piece in pieces for macro in piece.block.macros if not _FIXED.match(macro)))


@cache
def init_for(kernel: Function, library: Library) -> Function | None:
    """Of those that the catalogue or the tree's callers pair with it, or else of all, the one with the nearest name."""

    def likeness(init: Function) -> float:
        return SequenceMatcher(None, _stem(kernel), _stem(init)).ratio()

    def is_anothers(init: Function) -> bool:
        is_family = _stem(init) in _stem(kernel)
        return not is_family and any(_stem(other) == _stem(init) for other in defined if not is_init(other))

    defined = library.functions(kernel.path)
    inits = [
        f for f in defined if is_init(f) and f is not kernel and f.name not in kernel.words and f.returns == "void"
    ]
    paired = set(_paired_names(kernel, library))
    outermost = [init for init in inits if not any(init.name in other.words for other in inits if other is not init)]
    same_name = [init for init in inits if likeness(init) == 1]
    same_name.sort(key=lambda init: (init not in outermost, ("sfpu" in init.name) != ("sfpu" in kernel.name)))
    candidates = same_name or [init for init in inits if init.name.strip("_") in paired]
    return max(candidates or [init for init in outermost if not is_anothers(init)], key=likeness, default=None)


def has_guessed_init(kernel: Function, library: Library) -> bool:
    init = init_for(kernel, library)
    return bool(init and _stem(init) != _stem(kernel) and init.name.strip("_") not in _paired_names(kernel, library))


def served_by(init: Function, library: Library) -> list[Function]:
    """The kernels of its header that start with it, and those of others that have no init and are named after it."""
    own = [kernel for kernel in kernels(init.path, library) if init_for(kernel, library) is init]
    name = _stem(init)
    headers = (path for path in library.paths if name and path.parent == init.path.parent and path != init.path)
    related = (kernel for path in headers if name in path.stem.replace("_", "") for kernel in kernels(path, library))
    return own + [kernel for kernel in related if name in _stem(kernel) and not init_for(kernel, library)]


def _stem(function: Function) -> str:
    return re.sub(r"calculate|init|sfpu|_", "", function.name)


def _paired_names(kernel: Function, library: Library) -> Iterator[str]:
    for example in library.examples(kernel.name):
        yield from (token.text.strip("_") for token in example.init)
    for caller in library.callers(kernel.name):
        for other in library.functions(caller.path):
            if sorted(_words(other.name)) == sorted([*_words(caller.name), "init"]):
                yield from (word.strip("_") for word in other.words)


def preparation(kernel: Variant, given: dict[str, str], library: Library) -> str:
    """The text of `init`."""
    statements = [_launchers_modifier(kernel.function, library)]
    if init := init_variant(kernel, library):
        own = arguments(init.function, init.named, library)[0]
        statements.append(init.call({name: given.get(name, own[name]) for name in own}))
    return " ".join(filter(None, statements))


def init_variant(kernel: Variant, library: Library) -> Variant | None:
    """It takes the kernel's values for parameters of the same name or enumeration."""
    if not (init := init_for(kernel.function, library)):
        return None
    first = variants(init, choices(init, library))[0]
    values = tuple(_shared_value(kernel, init, position) or value for position, value in enumerate(first.values))
    return Variant(init, values, values)


def _shared_value(kernel: Variant, init: Function, position: int) -> str:
    wanted = init.template[position]
    for parameter, value in zip(kernel.function.template, kernel.values, strict=True):
        names = {"_".join(_words(p.name)).removesuffix("_mode")[:6] for p in (parameter, wanted)}
        is_same = parameter.name.lower() == wanted.name.lower() or names == {"approx"}
        if parameter.type == wanted.type and (is_same or ("::" in value and not is_integer(wanted))):
            return value
    return ""


def has_guessed_modifier(kernel: Function, library: Library) -> bool:
    return _launchers_modifier(kernel, library) == _USUAL_MODIFIER


@cache
def _launchers_modifier(kernel: Function, library: Library) -> str:
    """The vendor's launcher sets modifier 6 for kernels that step with it. Those on Wormhole reach it as number 2."""
    if not any(token.text in STEPPING for token in library.sources[kernel.path].lexed.code):
        return ""
    own = set(_words(kernel.name)) | set(_words(kernel.path.stem))
    best, statement = 0, _USUAL_MODIFIER
    for source in (s for s in library.mentioning("ADDR_MOD_6") if s.path.name.startswith("llk_math_eltwise")):
        for piece in source.pieces:
            setting = spelled(piece.tokens)
            if not (setting.startswith("addr_mod_t") and "ADDR_MOD_6" in setting and piece.place.guards):
                continue
            for operation in re.findall(r"SfpuType :: (\w+)", piece.place.guards[-1]):
                if _words(operation)[0] in own and (shared := len(own.intersection(_words(operation)))) > best:
                    best, statement = shared, setting
    return statement
