"""The way through the front end: find the headers, compile, run."""

import time
from pathlib import Path

from msgspec.structs import replace

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.paths import ARCH, trees_folder
from verifier.base.program import Program, instructions
from verifier.chip.description import Chip
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.cache import load_program, program_key, save_program
from verifier.frontend.compiler import Compiled, choose_compiler, compile_kernel, read_elf
from verifier.frontend.portability import require_portable
from verifier.frontend.stacks import Stacks
from verifier.frontend.stand_ins import refuse_stand_ins
from verifier.frontend.trees import COMMON, find_headers, find_source


def build_program(build: Build, chip: Chip, *, use_cache: bool = True) -> Program:
    """Raises InputError or UnsupportedError, with a message that starts with the build's origin."""
    try:
        return _build(build, chip, use_cache)
    except UnsupportedError as error:
        raise UnsupportedError(f"{build.origin}: {error}") from None
    except (InputError, OSError) as error:
        raise InputError(f"{build.origin}: {error}") from None


def _build(build: Build, chip: Chip, use_cache: bool) -> Program:
    if not 1 <= build.chunks <= limits.CHUNKS:
        raise InputError(f"the number of chunks must be from 1 to {limits.CHUNKS:,}, not {build.chunks}")
    if "\0" in "".join((build.folder, build.source, build.tree, build.compiler, build.elf, *build.includes)):
        raise InputError("a path holds a NUL character")
    headers = find_headers(build, chip)
    started = time.time_ns()
    source = find_source(build, chip, headers) if build.source else None
    compiler = choose_compiler(build, chip, headers)
    binary = compiler.program.stat()
    elf = build.path(build.elf) if build.elf else None
    key = program_key(replace(build, origin=""), chip, headers, source, elf, compiler.program, binary.st_mtime_ns)
    if use_cache and (program := load_program(key)):
        return program
    from verifier.frontend.streams import run_compiled  # The emulator and the ELF reader are slow to import.

    def run(compiled: Compiled) -> Program:
        return run_compiled(compiled, str(elf or "the compiled program"), stacks, build, chip, headers.modelled_release)

    def does_the_same(twin: Build) -> bool:
        return instructions(run(compile_kernel(twin, chip, headers, source, compiler))) == instructions(plain)

    compiled = read_elf(elf) if elf else compile_kernel(build, chip, headers, source, compiler)
    stacks = Stacks(build.snippets(), (*headers.library, COMMON, compiler.home, compiler.headers), source)
    program = plain = run(compiled)
    fixed = compiler.home, compiler.headers, ARCH, trees_folder()
    files = [path for path in compiled.included if not any(map(path.is_relative_to, fixed))]
    shared = {
        "files": tuple(sorted({str(path.resolve()) for path in files})),
        "debug_bit_11": headers.sets_debug_bit_11(),
    }
    alternatives = tuple(replace(each, assumptions=program.assumptions, **shared) for each in program.alternatives)
    program = replace(program, alternatives=alternatives, **shared)
    if source and build.tree and not elf:
        refuse_stand_ins(program, source, headers.library)
    words = {word for stream in (program.init, *program.calls) for word in stream}
    issuing = {source, *map(Path, {frame.file for word in words for frame in word.stack})}
    own = [path for path in files if path in issuing or not any(map(path.is_relative_to, headers.library))]
    require_portable(build, own, headers.release, does_the_same)
    if use_cache:
        search = (*headers.folders, compiler.headers)
        save_program(
            key, program, [*compiled.included, *stacks.files, *headers.unpacker_setup()], search, compiler.home, started
        )
    return program
