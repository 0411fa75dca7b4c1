"""A ready ELF file in place of compiling."""

import subprocess
import sys

import pytest

from verifier.base.errors import InputError, UnsupportedError
from verifier.run.manifest import Manifest

CALL = """.globl tensix_verify_call
tensix_verify_call:
    mv s1, ra
    jal helper
    li t0, 0xFFE40000
    sw a0, (t0)
    jr s1
helper:
    .4byte 0x08000000  # NOP, rotated
    ret
"""


@pytest.fixture
def run_assembly(make, tmp_path):
    def run(text, architecture="rv32im", damage=bytes, **settings):
        (tmp_path / "k.s").write_text(text)
        for command in (f"clang --target=riscv32 -march={architecture} -g -c k.s", "ld.lld -e 0 k.o -o k.elf"):
            subprocess.run([sys.executable, "-m", "ziglang", *command.split()], cwd=tmp_path, check=True)
        (tmp_path / "k.elf").write_bytes(damage((tmp_path / "k.elf").read_bytes()))
        return make("", elf="k.elf", **settings)

    return run


def test_words_and_lines(run_assembly, own_cache):
    program = run_assembly(CALL, chunks=2, use_cache=True)
    assert [[word.bits for word in stream] for stream in program.calls] == [[0x02000000, 0], [0x02000000, 1]]
    assert program.calls[0][1].stack[0].text == "sw a0, (t0)"
    assert run_assembly(CALL.replace("sw a0", "sw t0"), chunks=2, use_cache=True).calls[0][1].bits == 0xFFE40000


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"text": CALL.replace("tensix_verify_call", "main")}, "no symbol tensix_verify_call"),
        ({"text": CALL + "tensix_verify_init: ret"}, "hidden or has a C"),
        ({"text": CALL + ".globl _Z18tensix_verify_initv\n_Z18tensix_verify_initv: ret"}, "hidden or has a C"),
        ({"text": CALL, "architecture": "rv32imc"}, "compressed"),
        ({"text": CALL.replace("sw a0", "sw t4")}, "read before it is set"),
        ({"text": CALL.replace("sw a0", "lw a0, -64(sp); sw a0")}, "read before it is set"),
        ({"text": CALL.replace("sw a0", "lw a0, helper; sw a0")}, "wild pointer"),
        ({"text": CALL, "damage": lambda elf: elf[:-200]}, "not a whole ELF file"),
        ({"text": CALL, "damage": lambda elf: b"text"}, "not a whole ELF file"),
    ],
)
def test_bad_program(run_assembly, settings, cause):
    with pytest.raises(InputError, match=cause):
        run_assembly(**settings)


@pytest.mark.parametrize("section", [".ctors", ".preinit_array"])
def test_constructors_are_never_skipped(run_assembly, section):
    with pytest.raises(UnsupportedError, match=f"{section} is not run"):
        run_assembly(f'{CALL}.section {section}, "aw"\n.4byte helper\n')


def test_a_chips_own_call_replaces_the_elf(project):
    folder = project(
        {"verify.toml": '[kernel.k]\nchips = ["wormhole", "blackhole"]\nelf = "k.elf"\non.wormhole.call = "TTI_NOP;"\n'}
    )
    manifest = Manifest(folder / "verify.toml")
    assert (manifest.entry("k", "wormhole").elf, manifest.entry("k", "blackhole").elf) == ("", "k.elf")
