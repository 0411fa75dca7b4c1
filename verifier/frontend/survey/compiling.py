"""Finds which of many calls compile, and to what."""

import plistlib
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.chip.description import Chip
from verifier.frontend.build import Build
from verifier.frontend.compiler import Compiled, compile_kernel
from verifier.frontend.harness import MAIN
from verifier.frontend.survey.objects import Code, ObjectFile
from verifier.frontend.tools import ToolError
from verifier.frontend.trees import Headers, Target, find_headers, find_source
from verifier.frontend.zig import ONES, Zig

MARK = "tensix_verify_mark"  # A template of undefined functions, whose calls stay wherever code does.
LENIENT = "tensix_verify_"  # In front of a `static_assert` in a function, it turns a failure into an objection.
LENIENT_ON_NUMBERS = "tensix_verify_number_"  # The same for one that another sample of a number may pass.
_REFUSALS = {prefix: f"{prefix}refusal" for prefix in (LENIENT, LENIENT_ON_NUMBERS)}
# Types for a launcher's kernel, and for what it passes on to that. Each call of the kernel shows, with its arguments.
ANY_KERNEL, ANY_NUMBER = "tensix_verify_any_kernel", "tensix_verify_any_number"
_PREAMBLE = f"""
struct tensix_verify_kernel {{
    static void show(unsigned value) {{ *reinterpret_cast<volatile unsigned*>(0x767B0000) = value; }}
    template <class... T> void operator()(const T&... given) const {{ show(sizeof...(T)); (show(given), ...); }}
}};
using {ANY_KERNEL} = const tensix_verify_kernel&;
using {ANY_NUMBER} = const unsigned&;
template <int> void {MARK}();
template <class T> constexpr bool tensix_verify_holds(T condition, const char* = "") {{ return bool(condition); }}
""" + "".join(
    f"""extern "C" void {refusal}();
#define {prefix}static_assert(...) do {{ if constexpr (!::tensix_verify_holds(__VA_ARGS__)) {refusal}(); }} while (0)
"""
    for prefix, refusal in _REFUSALS.items()
)
_REFUSED = "a static assertion fails"
_WRAPPERS, _LOG = "tensix_verify_wrappers.h", "messages.plist"
_WHOLE_PRELUDE = "TENSIX_VERIFY_WHOLE_PRELUDE"
_FILE = re.compile(r"<wrapper (\d+)>")
_LACKS_CONTEXT = re.compile("undeclared identifier|neither visible")
# An error in a template shows only for the first call that needs it, so each round may bring up more.
_MOST_ROUNDS = 24
_MOST_AT_ONCE = 96  # The longest kernels stay within the compiler's time limit.


class Wrapper(NamedTuple):
    """A function that makes one call. Its parameters are unknown to the compiler."""

    scope: tuple[str, ...]
    parameters: str
    body: str
    names: tuple[str, ...] = ()  # Of its parameters.


class BadSample(str):
    """The objection to a call whose numbers fail an assertion. The call still has code."""

    __slots__ = ("digest",)
    digest: str


def survey(build: Build, chip: Chip, wrappers: Sequence[Wrapper]) -> list[Code | str]:
    """For each wrapper, its code or the compiler's objection. Raises InputError if the header itself has one."""
    starts = range(0, len(wrappers) or 1, _MOST_AT_ONCE)
    return [found for start in starts for found in _batch(build, chip, wrappers[start : start + _MOST_AT_ONCE])]


def _batch(build: Build, chip: Chip, wrappers: Sequence[Wrapper]) -> list[Code | str]:
    headers = find_headers(build, chip)
    compiler = Forgiving(headers.target, wrappers)
    program = ObjectFile(compile_wrappers(build, chip, headers, compiler).elf)
    found = [compiler.objections.get(number) or program.code(name_of(number)) for number in range(len(wrappers))]
    return [_unless_refused(code) if isinstance(code, Code) else code for code in found]


def _unless_refused(code: Code) -> Code | str:
    if _REFUSALS[LENIENT] in code.externals:
        return _REFUSED
    if _REFUSALS[LENIENT_ON_NUMBERS] not in code.externals:
        return code
    objection = BadSample(_REFUSED)
    objection.digest = code.digest
    return objection


def compile_wrappers(build: Build, chip: Chip, headers: Headers, compiler: "Forgiving") -> Compiled:
    def surround(folder: Path) -> None:
        text = (folder / MAIN).read_text("utf-8", "surrogateescape")
        text = f'{_PREAMBLE}{text}\n#include "{_WRAPPERS}"\n'
        (folder / MAIN).write_text(text, "utf-8", "surrogateescape")

    source = find_source(build, chip, headers)
    if source and source.name.startswith("llk_math"):
        # Such a header reads every SFPU kernel anyway. As part of the prelude, those can be precompiled.
        in_context = replace(build, defines=build.defines | {_WHOLE_PRELUDE: "1"})
        with suppress(InputError, UnsupportedError):
            return compile_kernel(in_context, chip, headers, source, compiler, surround, keeps_prelude=True)
    try:
        return compile_kernel(build, chip, headers, source, compiler, surround, keeps_prelude=True)
    except UnsupportedError as error:
        raise InputError(str(error)) from None


def marks(code: Code) -> set[int]:
    return {int(found[1]) for name in code.externals if (found := re.search(rf"{MARK}ILi(\d+)E", name))}


def name_of(number: int) -> str:
    return f"tensix_verify_wrapper_{number}"


class Forgiving(Zig):
    """Leaves out the wrappers that do not compile, and links nothing."""

    _more_options: tuple[str, ...] = ("-g0",)

    def __init__(self, target: Target, wrappers: Sequence[Wrapper], fill: str = ONES) -> None:
        super().__init__(target)
        self._wrappers, self._fill = wrappers, fill
        self.has_filled = False
        self.objections: dict[int, str] = {}

    def compile(self, folder: Path, options: list[str]) -> list[str]:
        self.objections = {}
        own = [
            *self._more_options,
            # Else a static variable would vanish that only functions outside the survey write, or read.
            "-fkeep-persistent-storage-variables",
            "-ferror-limit=0",
            "-Xclang",
            "-diagnostic-log-file",
            "-Xclang",
            _LOG,
        ]
        for _ in range(_MOST_ROUNDS):
            (folder / _WRAPPERS).write_text("".join(map(self._text, range(len(self._wrappers)))), "utf-8")
            (folder / _LOG).write_bytes(b"")
            try:
                self.has_filled = self.compile_filled(folder, [*options, *own, "-MD", "-o", "kernel.o"], self._fill)
                return ["kernel.o"]
            except ToolError:
                errors = _errors(folder / _LOG)
                has_context = any(_WHOLE_PRELUDE in option for option in options)
                lacks_context = not has_context and any(_LACKS_CONTEXT.search(text) for text in errors.values())
                if not errors or lacks_context:
                    raise
                self.objections |= errors
        raise InputError(f"too many of the calls tried do not compile: {next(iter(self.objections.values()))}")

    def link(self, folder: Path, object_file: str, options: list[str]) -> None:
        shutil.copyfile(folder / object_file, folder / "kernel.elf")

    def _text(self, number: int) -> str:
        scope, parameters, body, _ = self._wrappers[number]
        function = (
            f'#line 1 "<wrapper {number}>"\nextern "C" decltype(auto) {name_of(number)}({parameters}) {{ {body} }}'
        )
        nested = "".join(f"namespace {name} {{ " for name in scope) + f"\n{function}{self._after(number)}\n"
        return "" if number in self.objections else nested + "}" * len(scope) + "\n"

    def _after(self, number: int) -> str:
        """More code on the wrapper's line."""
        return ""


def _errors(log: Path) -> dict[int, str]:
    """The first error of each wrapper."""
    messages = plistlib.loads(b"<plist>" + log.read_bytes() + b"</plist>") if log.stat().st_size else {}
    chains: list[list[dict[str, str]]] = []
    for message in messages.get("diagnostics", ()):
        if message["level"] != "note":
            chains.append([message])
        elif chains:
            chains[-1].append(message)
    errors: dict[int, str] = {}
    for chain in (chain for chain in chains if "error" in chain[0]["level"]):
        places = (_FILE.fullmatch(message.get("filename", "")) for message in chain)
        if place := next(filter(None, places), None):
            errors.setdefault(int(place[1]), chain[0]["message"])
    return errors
