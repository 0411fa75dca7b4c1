"""The way through the front end: find the headers, compile, run."""

from verifier.errors import InputError, UnsupportedError
from verifier.frontend import limits
from verifier.frontend.build import Build
from verifier.frontend.compiler import compile_kernel
from verifier.frontend.harness import snippets
from verifier.frontend.trees import COMMON, find_headers, resolve_source
from verifier.frontend.zig import Zig
from verifier.machine.chip import Chip
from verifier.program import Program


def build_program(build: Build, chip: Chip, *, use_cache: bool = True) -> Program:
    try:
        return _build(build, chip)
    except UnsupportedError as error:
        raise UnsupportedError(f"{build.origin}: {error}") from None
    except (InputError, OSError) as error:
        raise InputError(f"{build.origin}: {error}") from None


def _build(build: Build, chip: Chip) -> Program:
    from verifier.frontend.image import Image
    from verifier.frontend.lines import Lines
    from verifier.frontend.stacks import Stacks
    from verifier.frontend.streams import run_program

    if not 1 <= build.chunks <= limits.CHUNKS:
        raise InputError(f"the number of chunks must be from 1 to {limits.CHUNKS:,}, not {build.chunks}")
    headers = find_headers(build, chip)
    source = resolve_source(build, chip) if build.source else None
    compiler = Zig(headers.target)
    image = Image(compile_kernel(build, chip, headers, source, compiler).elf)
    stacks = Stacks(Lines(image.elf), snippets(build), (*headers.library, COMMON, compiler.home), source)
    return run_program(image, stacks, build.chunks)
