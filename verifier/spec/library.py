"""Finds specs by name, without running any file but the one that defines the spec."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from msgspec import Struct

from verifier.base.errors import InputError, choose, require_known
from verifier.base.paths import SPECS

_MARKS = ("spec", "chunked_spec")
# A spec that uses only these is a function of its own text, so its results can be cached.
_PURE_MODULES = {
    "verifier",
    "__future__",
    "collections",
    "dataclasses",
    "enum",
    "functools",
    "itertools",
    "math",
    "operator",
    "typing",
}
_IMPURE_NAMES = {"open", "exec", "eval", "__import__"}


class Spec(Struct, frozen=True):
    """A spec with its text, so that a worker needs no access to the file."""

    name: str
    file: str
    text: str
    summary: str
    parameters: dict[str, str | None]  # Each one's default as written, or None if it is required.
    chunked: bool
    pure: bool

    def check_arguments(self, arguments: dict[str, Any]) -> None:
        require_known("argument", arguments, self.parameters, f"spec '{self.name}'")
        for name, default in self.parameters.items():
            if default is None and name not in arguments:
                raise InputError(f"spec '{self.name}' needs the argument '{name}'")
            if default in ("True", "False") and isinstance(arguments.get(name), str):  # Even "false" would be true.
                raise InputError(f"spec '{self.name}': '{name}' takes true or false, without quotes")

    def load(self) -> Callable[..., object]:
        function: Callable[..., object] = getattr(_module(self.file, self.text), self.name)
        return function


@cache
def _module(file: str, text: str) -> ModuleType:
    module = sys.modules[f"spec {file}"] = ModuleType(f"spec {file}")
    module.__file__ = file
    exec(compile(text, file, "exec"), vars(module))
    return module


def specs(folder: Path | None = None) -> dict[str, Spec]:
    """The bundled specs, then those in a manifest's folder and in `specs/` below it, which take precedence."""
    folders = [SPECS, *([folder / "specs", folder] if folder else [])]
    return {spec.name: spec for place in folders for spec in _defined_beside(place)}


def spec_named(name: str, folder: Path) -> Spec:
    spec = choose("spec", name, specs(folder))
    files = [other.file for other in _defined_beside(Path(spec.file).parent) if other.name == name]
    if len(set(files)) > 1:
        raise InputError(f"the spec '{name}' is defined in more than one file: {', '.join(files)}")
    return spec


def _defined_beside(folder: Path) -> list[Spec]:
    return [spec for file in sorted(folder.glob("*.py")) for spec in _defined_in(file)]


def _defined_in(file: Path) -> list[Spec]:
    try:
        source = file.read_bytes()
        if b"verifier" not in source or b"spec" not in source:
            return []
        return _parse(str(file), source.decode("utf-8-sig"))
    except (OSError, ValueError, SyntaxError) as error:
        raise InputError(f"{file}: {error}") from None


@cache
def _parse(file: str, text: str) -> list[Spec]:
    tree = ast.parse(text, file)
    pure = not any(map(_reaches_outside, ast.walk(tree)))
    found = []
    for function in tree.body:
        if isinstance(function, ast.FunctionDef):
            marks = [ast.unparse(mark).rpartition(".")[2] for mark in function.decorator_list]
            if any(mark in _MARKS for mark in marks):
                summary = (ast.get_docstring(function) or "").partition("\n")[0]
                found.append(
                    Spec(function.name, file, text, summary, _parameters(function.args), _MARKS[1] in marks, pure)
                )
    return found


def _reaches_outside(node: ast.AST) -> bool:
    if isinstance(node, ast.Import):
        return any(alias.name.partition(".")[0] not in _PURE_MODULES for alias in node.names)
    if isinstance(node, ast.ImportFrom):
        return (node.module or "").partition(".")[0] not in _PURE_MODULES
    return isinstance(node, ast.Name) and node.id in _IMPURE_NAMES


def _parameters(args: ast.arguments) -> dict[str, str | None]:
    """All but the first, which takes the kernel."""
    positional = [*args.posonlyargs, *args.args]
    defaults = [*[None] * (len(positional) - len(args.defaults)), *args.defaults, *args.kw_defaults]
    pairs = list(zip([*positional, *args.kwonlyargs], defaults, strict=True))[1:]
    return {arg.arg: ast.unparse(default) if default else None for arg, default in pairs}
