"""The vendor's own headers, unmodified."""

import shutil
from collections import Counter

import pytest

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend.wheels import wheel_headers

TREE = "ttnn==0.81.1"
POOL = {
    "source": "ckernel_sfpu_max_pool_indices.h",
    "init": "init_max_pool_with_indices<false, DataLayout::ROW_MAJOR>();",
    "call": "_calculate_max_pool_with_indices_generic_<false, DST_32BIT, 8>(0, 2, 0);",
}
INT = "<false, 8, InstrModLoadStore::INT32, false>(0, 1, 2);"
# One program holds them all, which costs a fraction of one program each.
KERNELS = {
    "topk": "topk_init<false>(); calculate_bitonic_topk_phases_steps<false, false>(0, 4, 0, 0, 0);",
    "reduce": """init_reduce<PoolType::MAX, DataFormat::Float32, true>();
        calculate_reduce<PoolType::MAX, ReduceDim::REDUCE_COL, DataFormat::Float32, true>();""",
    "reduce_custom": """_init_reduce_max_col_subblock_4x2_<DataFormat::Float16_b>();
        _calculate_reduce_max_col_subblock_4x2_<PoolType::MAX, ReduceDim::REDUCE_COL, DataFormat::Float16_b>(4);""",
    "binary_max_min": "binary_max_min_init(); calculate_binary_max_min(0, 1, 2);",
    "binary_comp": "calculate_binary_comp_fp32_equal<8, SfpuType::eq>(0, 1, 2);",
    "where": "_init_where_<false>(); _calculate_where_<false, DataFormat::Int32, 8>(0, 1, 2, 0);",
    "mul_int": "_init_mul_int_<false>(); _mul_int_<false, 8>(0, 1, 2);",
    "typecast": "calculate_typecast_fp32_to_int32<false, 8>();",
    "cumsum": "cumsum_init<false>(); calculate_cumsum<false>(true);",
    "gcd": "calculate_sfpu_gcd_init(); calculate_sfpu_gcd(0, 1, 2);",
    "reshuffle_rows": "static const uint8_t rows[48] = {}; calculate_reshuffle_rows<false>(uint32_t(rows));",
}
# By 0.81.1 these use vector types, on one chip or both.
OLDER_KERNELS = {
    "add_top_row": "_init_add_top_row_(); _calculate_add_top_row_<DataFormat::Float32>(0, 1, 2);",
    "add_int": f"_add_int_{INT}",
    "sub_int": f"_sub_int_{INT}",
    "shift": f"_calculate_binary_left_shift_{INT}",
    "binary_bitwise": "_calculate_sfpu_binary_bitwise_<false, BinaryBitwiseOp::AND>(0, 1, 2);",
    "typecast": "_calculate_typecast_fp32_to_int32_<false, 8>();",
    "topk": "_init_topk(); _bitonic_topk_phases_steps<false, false, true>(0, 4, 0, 0, 0);",
}


def opcodes(stream):
    return Counter(word.bits >> 24 for word in stream)


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_max_pool(make, chip):
    (stream,) = make(tree=TREE, chip=chip, **POOL).calls
    assert (opcodes(stream)[0x70], opcodes(stream)[0x72]) == (76, 16)  # Loads and stores.
    assert all(word.stack[0].file.endswith(POOL["source"]) for word in stream)
    assert all("SFPLOAD" in word.stack[0].text for word in stream if word.bits >> 24 == 0x70)


@pytest.mark.evidence
@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
@pytest.mark.parametrize(
    ("tree", "kernels", "defines", "load_macros"),
    [
        (TREE, KERNELS, {}, True),
        (TREE, KERNELS, {"DISABLE_SFPLOADMACRO": "1"}, False),
        ("ttnn==0.69.0", OLDER_KERNELS, {}, False),
    ],
    ids=["macros", "plain", "older"],
)
def test_raw_kernels(make, chip, tree, kernels, defines, load_macros):
    header = "".join(f'#include "ckernel_sfpu_{name}.h"\n' for name in kernels)
    call = "".join(f"if (chunk == {chunk}) {{ {text} }}\n" for chunk, text in enumerate(kernels.values()))
    program = make(call, header, chip, tree=tree, defines=defines, chunks=len(kernels))
    for name, stream in zip(kernels, program.calls, strict=True):
        assert any(word.stack[0].file.endswith(f"ckernel_sfpu_{name}.h") for word in stream)
        assert [word.where for word in stream if word.overflow] == []
    assert any(opcodes(stream)[0x93] for stream in program.calls) == load_macros


@pytest.mark.parametrize(
    ("release", "source", "call"),
    [
        ("0.60.1", "mul_int", "_mul_int_<false, 8>(1);"),
        (
            "0.69.0",
            "max_pool_indices",
            "calculate_max_pool_with_indices<false, false, 9, 8, DataLayout::TILE>(0, 2, 0, 0);",
        ),
        ("0.80.0", "topk", "calculate_bitonic_topk_merge<false, false>(0, 32);"),
    ],
)
def test_older_releases(make, release, source, call):
    (stream,) = make(call, tree=f"ttnn=={release}", source=f"ckernel_sfpu_{source}.h").calls
    assert opcodes(stream)[0x70] >= 8
    assert not any(word.overflow for word in stream)


@pytest.mark.parametrize("chip", ["wormhole", "blackhole"])
def test_our_support_headers_agree_with_the_vendors(make, chip):
    call = """addr_mod_t{.srca = {1, 1, 0}, .srcb = {2, 0, 1}, .dest = {-4, 1, 1, 1}, .fidelity = {1, 1},
            .bias = {3, 1}}.set(ADDR_MOD_5);
        _sfpu_load_config32_(12, 1, 2); _sfpu_load_imm32_(3, 0x12345678); _sfpu_load_imm16_(1, 7);
        _init_sfpu_config_reg(); math::inc_dst_addr<8>(); math::clear_dst_reg_addr();
        TTI_STALLWAIT(p_stall::STALL_SFPU | p_stall::STALL_CFG, p_stall::MATH | p_stall::WAIT_SFPU | p_stall::PACK);
        TTI_SFPSWAP(0, p_sfpu::LREG7, p_sfpu::LCONST_neg1, p_sfpswap::ROWS_02_MAX);
        TTI_SFPLOAD(p_sfpu::LREG4, InstrModLoadStore::LO16, ADDR_MOD_3, 2);
        TT_SFPSTORE(0, InstrModLoadStore::INT32, 0, chunk + 0x4000);"""
    ours, theirs = (make(call, '#include "cmath_common.h"', chip, tree=tree).calls[0] for tree in ("", TREE))
    assert ours == theirs
    assert theirs[-1].overflow


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("cfg_write(0, 1);", "<call>:1: .*configuration registers"),
        ("init_prng_seed(1);\nTT_INSN(cfg_read(PRNG_SEED_Seed_Val_ADDR32));\nTTI_NOP;", "<call>:2: .*reads .*configur"),
        ("init_prng_seed(1);\ncfg_write(0, 1);\nTTI_NOP;", "<call>:2: .*writes .*configuration registers"),
        ("tensix_sync();", "<call>:1: .*synchronisation registers"),
    ],
)
def test_refusals(make, call, cause):
    with pytest.raises(UnsupportedError, match=cause):
        make(call, tree=TREE, source="ckernel_sfpu_abs.h")


def test_tuning_the_core_is_not_refused(make):
    settings = {"tree": "ttnn==0.60.1", "source": "sfpu/ckernel_sfpu_topk.h", "chip": "blackhole"}
    (stream,) = make('asm volatile("csrs 0x7c0, %0" :: "r"(2)); _init_topk();', **settings).calls
    assert opcodes(stream)[0x91] == 1


def test_launch_code_is_in_scope(make):
    call = "_llk_math_eltwise_binary_sfpu_params_(calculate_binary_max_min<true>, 0, 1, 0);"
    (stream,) = make(call, tree=TREE, source="ckernel_sfpu_binary_max_min.h").calls
    assert opcodes(stream)[0x37] >= 8  # Two steps after each of the four faces.


def test_llk_checkout_and_a_copy_beside_the_manifest(make, tmp_path):
    llk = wheel_headers(TREE) / "ttnn/tt_metal/tt-llk"
    for name in ("common", "tt_llk_wormhole_b0"):
        shutil.copytree(llk / name, tmp_path / "tt-llk" / name)
    settings = {"call": KERNELS["mul_int"], "source": "ckernel_sfpu_mul_int.h", "tree": "tt-llk"}
    (stream,) = make(**settings).calls
    assert stream[0].stack[0].file.startswith(str(tmp_path / "tt-llk"))
    shutil.copy(stream[0].stack[0].file, tmp_path)
    assert make(**settings).calls[0][0].stack[0].file == str(tmp_path / "ckernel_sfpu_mul_int.h")


ADD = "_add_int_<false, 8, INT32, false>(0, 1, 0);"
CALLER = f'#include "ckernel_sfpu_add_int.h"\ninline void k() {{ ckernel::sfpu::{ADD} }}'
OTHER_SIGNATURE = "template <int N> inline void _add_int_(float) { TTI_SFPNOP; }"


@pytest.mark.parametrize(
    ("files", "call"),
    [
        ({"k.h": '// #include "sfpu/ckernel_sfpu_add_int.h"'}, ADD),
        ({"k.h": f"namespace ckernel::sfpu {{ {OTHER_SIGNATURE} }}"}, ADD),
        ({"k.h": "inline void own() { TTI_SFPNOP; }"}, f"own(); {ADD}"),
        ({"k.h": ""}, "_llk_math_eltwise_binary_sfpu_params_<false>(_add_int_<false, 8, INT32, false>, 0, 1, 0);"),
        (
            {"k.h": CALLER, "ckernel_sfpu_add_int.h": ""},
            "k();",
        ),
    ],
)
def test_the_trees_kernel_does_not_stand_in_for_the_users(make, tmp_path, files, call):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=r"the tree's _add_int_.* would run"):
        make(call, tree="ttnn==0.69.0", source="k.h")


def test_the_trees_helper_does_not_stand_in_for_the_users_copy(make, tmp_path):
    (tmp_path / "ckernel_sfpu_load_config.h").write_text("")
    with pytest.raises(InputError, match="would run in its place"):
        make("_sfpu_load_imm32_(0, 5);", tree="ttnn==0.69.0", source="ckernel_sfpu_load_config.h")


def test_a_source_may_include_the_trees_kernel(make, tmp_path):
    (tmp_path / "k.h").write_text('#include "sfpu/ckernel_sfpu_add_int.h"')
    assert make(ADD, tree="ttnn==0.69.0", source="k.h").calls[0]


@pytest.mark.parametrize(("tree", "is_set"), [("", False), ("ttnn==0.69.0", True), (TREE, False)])
def test_debug_bit_11_follows_the_tree(make, tree, is_set):
    assert make("TTI_SFPNOP;", tree=tree).debug_bit_11 is is_set


@pytest.mark.parametrize("tree", ["", TREE])
def test_the_firmwares_half_is_set_for_each_call_and_may_be_written(make, tree):
    call = "update_dest_offset_id(); update_dest_offset_id(); TT_SFPLOADI(0, 2, get_dest_buffer_base());"
    program = make(call, init="update_dest_offset_id();", tree=tree, repeats=9)
    bases = [[run.call(number)[0].bits & 0xFFFF for number in range(4)] for run in (program, program.other_half)]
    assert bases == [[0, 0, 0, 0], [512, 0, 512, 512]]
    with pytest.raises(UnsupportedError, match="dest_offset_id"):
        make("TTI_SFPNOP; update_dest_offset_id();", tree=tree)


def test_a_kernel_may_not_leave_the_firmware_in_the_other_bank(make):
    assert make("TTI_SFPNOP; reset_cfg_state_id();", tree=TREE).calls
    with pytest.raises(UnsupportedError, match="cfg_state_id"):
        make("TTI_SFPNOP; cfg_state_id = 1;", tree=TREE)
