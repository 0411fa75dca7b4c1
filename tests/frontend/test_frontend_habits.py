"""Kernels as the vendor's engineers write and copy them."""

import pytest

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend.trees import COMMON
from verifier.frontend.wheels import wheel_headers

HABITUAL = """
#include "ckernel_globals.h"
#include "ckernel_sfpu_load_config.h"
#include "llk_math_eltwise_unary_sfpu.h"
#include "noc_nonblocking_api.h"
template <PoolType pool>
ALWI void kernel(volatile tt_l1_ptr std::uint8_t* = nullptr) {
    if constexpr (pool == SUM) TT_SFPLOADI(p_sfpu::LREG0, 2, std::max(3, 7));
    dst_reg++;
}
"""


def test_the_vendors_usual_names_need_no_tree(make):
    (stream,) = make("kernel<PoolType::SUM>();", HABITUAL).calls
    assert stream[0].bits == 0x71020007


def test_a_name_that_we_lack_suggests_a_tree(make):
    with pytest.raises(InputError, match=r"(?s)ckernel_sfpu_gcd\.h.*set `tree`"):
        make("", '#include "ckernel_sfpu_gcd.h"')


def test_a_header_named_like_one_of_the_c_library_breaks_nothing(make, tmp_path):
    (tmp_path / "string.h").write_text("#define SEVEN 7")
    (stream,) = make("TTI_SFPLOADI(0, 2, SEVEN);", '#include <cstring>\n#include "string.h"').calls
    assert stream[0].bits == 0x71020007


def test_an_edited_copy_of_a_header_in_the_prelude_takes_its_place(make):
    copy = (COMMON / "include/sfpu/ckernel_sfpu_load_config.h").read_text().replace("value & 0xFFFF", "7")
    (stream,) = make("_sfpu_load_imm16_(0, 1);", copy).calls
    assert stream[0].bits == 0x71020007


def test_an_edited_copy_takes_the_place_of_a_header_that_the_launch_code_includes(make, tmp_path):
    (original,) = wheel_headers("ttnn==0.69.0").glob("**/tt_llk_wormhole_b0/**/ckernel_sfpu_add_int.h")
    copy = original.read_text().replace("sfpi::dst_reg++;", "TTI_SFPLOADI(0, 2, 7);")
    call = "_llk_math_eltwise_binary_sfpu_params_<false>(_add_int_<false, 1, INT32, false>, 0, 1, 0);"
    (stream,) = make(call, copy, tree="ttnn==0.69.0").calls
    assert {word.stack[0].file for word in stream if word.bits == 0x71020007} == {str(tmp_path / "kernel.h")}


@pytest.mark.evidence
@pytest.mark.parametrize(
    ("condition", "tree", "is_portable"),
    [
        ("std::is_same_v<decltype(1), int32_t>", "ttnn==0.81.1", False),
        ("std::is_same_v<decltype(int32_t(1)), int32_t>", "ttnn==0.81.1", True),
        ('__builtin_isnan(__builtin_nanf(""))', "ttnn==0.60.1", False),
        ('__builtin_isnan(__builtin_nanf(""))', "ttnn==0.81.1", True),
        ("true\n#ifndef __clang__\n&& false\n#endif\n", "", False),
        ("true\n#if __GNUC__ >= 12\n&& false\n#endif\n", "", False),
        ("true\n#if !defined(__GNUC__)\n&& false\n#endif\n", "", True),
        ("true\n#if __has_builtin(__builtin_rvtt_sfpstore)\n&& false\n#endif\n", "", False),
        ("true\n#ifdef __FAST_MATH__\n&& false\n#endif\n", "ttnn==0.60.1", False),
        ("true\n#ifndef __clang__\n&& (__builtin_trap(), true)\n#endif\n", "", False),
        ("true\n#ifndef __clang__\n&& __builtin_has_attribute(kernel, cold)\n#endif\n", "", False),
    ],
)
def test_what_the_vendors_compiler_would_build_otherwise_is_refused(make, condition, tree, is_portable):
    header = f"#include <type_traits>\ninline void kernel(unsigned) {{ TTI_SFPNOP; if ({condition}) TTI_SFPNOP; }}"
    if is_portable:
        assert len(make(header=header, tree=tree).calls[0]) == 2
    else:
        with pytest.raises(UnsupportedError, match="other instructions than clang"):
            make(header=header, tree=tree)


def test_a_file_that_the_assembler_reads_is_refused(make, tmp_path):
    (tmp_path / "table.bin").write_bytes(b"1234")
    with pytest.raises(UnsupportedError, match="assembler read a file"):
        make("TTI_SFPNOP;", f'asm(".data; .incbin \\"{tmp_path}/table.bin\\"; .text");')


def test_an_assertion_may_not_do_the_kernels_work(make):
    call = 'int row = 0; LLK_ASSERT(%s < 8, "past the end"); TT_SFPLOAD(0, 0, 3, row);'
    assert make(call % "row").calls
    with pytest.raises(UnsupportedError, match="LLK_ASSERT has an effect"):
        make(call % "++row")
