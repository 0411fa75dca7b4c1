import pytest

from verifier.chip.loading import load_chip
from verifier.frontend import Build
from verifier.frontend.fills import with_zeros
from verifier.frontend.harness import MAIN
from verifier.frontend.survey.objects import ObjectFile
from verifier.frontend.tools import ToolError
from verifier.frontend.trees import find_headers
from verifier.frontend.zig import ZEROS, Zig


def zig(folder):
    return Zig(find_headers(Build(origin="", folder=str(folder), source="", call=""), load_chip("wormhole")).target)


@pytest.mark.parametrize(
    "kind", ["int", "char*", "float", "double", "struct { char c; int i[40]; }", "struct { bool b; float f; }"]
)
def test_zeros_put_into_the_ir_give_the_code_that_clang_makes_with_zeros(tmp_path, kind):
    (tmp_path / MAIN).write_text(f'void show(void*); extern "C" void f() {{ {kind} unset; show(&unset); }}')
    compiler, options = zig(tmp_path), ["-ffunction-sections"]
    assert compiler.compile(tmp_path, options) == ["kernel.o", "zeroed.o"]
    compiler.compile_filled(tmp_path, [*options, "-o", "plain.o"], ZEROS)
    ones, zeroed, plain = (
        ObjectFile((tmp_path / f"{name}.o").read_bytes()).code("f") for name in ("kernel", "zeroed", "plain")
    )
    assert ones != zeroed == plain
    assert (tmp_path / "zeroed.ll").is_file()


@pytest.mark.parametrize("rest", ["int word", "int words[40]"])
def test_the_rest_of_a_union_gets_zeros_too(tmp_path, rest):
    body = f"int unset; show(&unset); union {{ char first; {rest}; }} both = {{1}}; show(&both);"
    (tmp_path / MAIN).write_text(f'void show(void*); extern "C" void f() {{ {body} }}')
    assert zig(tmp_path).compile(tmp_path, []) == ["kernel.o", "zeroed.o"]
    assert not (tmp_path / "zeroed.ll").exists()


def test_an_unknown_way_of_filling_is_left_to_the_compiler():
    assert with_zeros('  call void @llvm.memcpy(ptr %1, ptr @c), !annotation !7\n!7 = !{!"auto-init"}') is None


def test_faulty_assembly_code_is_reported_with_its_line(tmp_path):
    (tmp_path / MAIN).write_text('void f() {\n asm("nonsense"); }')
    with pytest.raises(ToolError, match=f"{MAIN}:2"):
        zig(tmp_path).compile(tmp_path, [])
