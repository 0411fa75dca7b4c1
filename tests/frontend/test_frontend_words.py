"""The words, their source lines and their grouping, with our own support headers."""

from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from verifier.chip.loading import load_chip
from verifier.frontend import Build, build_program, chunks
from verifier.frontend.emulator import Emulator

CHIPS = ["wormhole", "blackhole", "grayskull"]


def bits(stream):
    return [word.bits for word in stream]


def immediates(stream):
    return [word.bits & 0xFFFF for word in stream]


@pytest.mark.parametrize("name", CHIPS)
@settings(max_examples=2)
@given(random=st.randoms(use_true_random=False))
def test_every_macro_gives_the_chips_encoding(name, random, tmp_path_factory):
    chip = load_chip(name)
    lines, expected = [], []
    for instruction, encoding in chip.instructions.items():
        operands = [random.randrange(2 << high - low) for high, low in encoding.fields.values()]
        arguments = f"({', '.join(f'{operand} + chunk' for operand in operands)})" if operands else ""
        constants = arguments.replace(" + chunk", "")
        lines.append(
            f"TT_{instruction}{arguments}; TTI_{instruction}{constants}; TT_INSN(TT_OP_{instruction}{constants});"
        )
        expected += [encoding.encode(*operands)] * 3
    build = Build(origin="", folder=str(tmp_path_factory.mktemp("macros")), source="", call="\n".join(lines))
    (stream,) = build_program(build, chip, use_cache=False).calls
    assert bits(stream) == expected
    assert not any(word.overflow for word in stream)


@pytest.mark.parametrize(
    ("chip", "expected"),
    [
        ("wormhole", [0xB20B0100, 0xB2190802, 0xB2320000, 0x38008000, 0x38018000, 0x37000004, 0x71127FFF]),
        ("blackhole", [0xB20E0100, 0xB21E0802, 0xB2310000, 0x38008000, 0x38018000, 0x37000004, 0x71127FFF]),
        ("grayskull", [0xB2050040, 0xB2090202, 0x38010000, 0x38030000, 0x37000004, 0x71127FFF]),
    ],
)
def test_typical_kernel_compiles_on_each_chip(make, chip, expected):
    names = ["ckernel", "ckernel_ops", "ckernel_defs", "ckernel_addrmod", "ckernel_instr_params", "sfpi", "lltt"]
    header = "".join(f'#include "{name}.h"\n' for name in names)
    header += """#include <cstdint>
    namespace ckernel::sfpu { inline void kernel(std::uint32_t) {
        addr_mod_t{.srca = {.incr = 0}, .srcb = {.incr = 1}, .dest = {.incr = 2, .clr = 1}}.set(ADDR_MOD_2);
        sfpi::dst_reg++;
        sfpi::dst_reg += 3;
        TTI_SETRWC(p_setrwc::CLR_NONE, 0, 0, 0, 0, p_setrwc::SET_D);
        _sfpu_load_imm16_(p_sfpu::LREG1, 0x7FFF);
    } }"""
    assert bits(make(header=header, chip=chip).calls[0]) == expected


def test_replay_and_constants(make):
    call = """load_replay_buf<Exec>(1, 2, [] { TTI_SFPNOP; TTI_NOP; }); lltt::record(3, 4); lltt::replay(1, 2);
        sfpi::vConstFloatPrgm1 = 1.5f; asm volatile(".ttinsn 0x70000000 + 2");"""
    assert bits(make(call).calls[0]) == [
        *(0x04004023, 0x8F000000, 0x02000000, 0x0400C041, 0x04004020),
        *(0x71003FC0, 0x910000D0, 0x70000002),
    ]


@pytest.mark.parametrize("inlining", ["[[gnu::always_inline]] inline", "[[gnu::noinline]]"])
def test_stack_starts_at_the_kernels_line(make, tmp_path, inlining):
    header = f"""{inlining} void inner(unsigned value) {{
        ckernel::sfpu::_sfpu_load_imm16_(0, value);
    }}
    inline void kernel(unsigned chunk) {{
        inner(chunk);
        inner(chunk + 1);
    }}"""
    first, second = make(header=header).calls[0]
    assert [(place.line, place.function) for place in first.stack] == [(2, "inner"), (5, "kernel")]
    assert [place.line for place in second.stack] == [2, 6]
    assert first.stack[0].text == "ckernel::sfpu::_sfpu_load_imm16_(0, value);"
    assert first.where == f"{tmp_path / 'kernel.h'}:2"


def test_equal_words_in_two_branches_keep_their_own_lines(make):
    call = "if (chunk & 1) {\nTTI_NOP;\nTTI_SFPNOP;\nTTI_NOP;\n} else {\nTTI_NOP;\nTTI_DMANOP;\nTTI_NOP;\n}"
    program = make(call, chunks=2)
    assert [[word.where for word in stream] for stream in program.calls] == [
        ["<call>:6", "<call>:7", "<call>:8"],
        ["<call>:2", "<call>:3", "<call>:4"],
    ]


def test_operands_that_reach_a_neighbouring_field_are_marked(make):
    call = """TTI_SFPIADD(-1, 0, 1, 5);
        TTI_SFPIADD(-1 & 0xFFF, 0, 1, 5);
        TT_SFPLOAD(0, 0, 3, 0x3FFF + chunk);
        TTI_SFPLOAD(0, 0, ADDR_MOD_7, 0);
        unsigned address = 0; TT_SFPLOAD(0, 0, 0, address++); TT_SFPLOAD(0, 0, 0, address++);"""
    fits, spills = make(call, chunks=2).calls
    assert [bool(word.overflow) for word in fits] == [True, False, False, True, False, False]
    assert "operand 1 is -1" in fits[0].overflow
    assert spills[2].overflow == "operand 4 is 16384 (0x4000), which does not fit its 14-bit field"
    assert immediates(fits[4:]) == [0, 1]  # The check evaluates an operand once.


def test_chunks_run_in_order_and_equal_streams_are_grouped(make):
    call = "static unsigned calls; TT_SFPLOADI(0, 2, calls++ % 3); if (chunk == 4095) TTI_NOP;"
    program = make(call, chunks=4096)
    assert [immediates(stream) for stream in program.calls] == [[0], [1], [2], [0, 0]]
    assert program.schedule == (0, 1, 2) * 1365 + (3,)


OPERATORS = ["+", "-", "*", "&", "|", "^", "<", ">=", "==", "!="]
EXPRESSIONS = st.recursive(
    st.sampled_from(["chunk", "chunk", "0u", "3u", "100u", "0x80000001u", "opaque(5)"]),
    lambda inner: (
        st.builds("uint32_t({} {} {})".format, inner, st.sampled_from(OPERATORS), inner)
        | st.builds(
            str.format,
            st.sampled_from(
                [
                    "({} >> ({} & 31))",
                    "({} << ({} & 31))",
                    "uint32_t(int({}) >> ({} & 31))",
                    "uint32_t(int({}) < int({}))",
                    "({} / ({} | 1))",
                    "({} % ({} | 1))",
                    "({} % 7 + {} / 10)",
                    "uint32_t(int({}) % 5 + float({} & 1))",
                    "(opaque({}) - low_byte({}))",
                    "(through_stack({}) ^ {})",
                    "(remember({}) + {})",
                ]
            ),
            inner,
            inner,
        )
    ),
    max_leaves=4,
)
HELPERS = """[[gnu::noinline]] uint32_t opaque(uint32_t x) { asm("" : "+r"(x)); return x; }
uint32_t through_stack(uint32_t x) { volatile uint32_t slot = x; return slot; }
uint32_t low_byte(uint32_t x) { volatile uint32_t slot = x; return *(volatile uint8_t*)&slot; }
uint32_t remember(uint32_t x) { static uint32_t last; uint32_t was = last; last = x > 290; return was; }
"""


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(expression=EXPRESSIONS.filter(lambda text: "chunk" in text and len(text) > 20))
def test_skipping_chunks_changes_nothing(make, expression):
    call = f"if (({expression}) & 1) TTI_NOP; if (({expression}) > 50) TTI_SFPNOP; TT_SFPLOADI(0, 2, chunk == 299);"
    skipping = make(call, HELPERS, chunks=300)
    with patch.object(chunks, "_MOST_FOLLOWED", 0):
        assert make(call, HELPERS, chunks=300) == skipping


def test_chunks_that_must_behave_alike_are_not_run(make):
    call = "if (chunk == 0) TTI_NOP; if (through_stack(chunk) % 1000 == 999) TTI_SFPNOP; TTI_DMANOP;"
    with patch.object(Emulator, "run", autospec=True, side_effect=Emulator.run) as run:
        program = make(call, HELPERS, chunks=4096)
    assert [chunk for chunk, stream in enumerate(program.schedule) if stream == 2] == [999, 1999, 2999, 3999]
    assert run.call_count < 30


def test_a_variable_set_by_one_late_chunk_counts(make):
    program = make("static bool late; if (chunk == 700) late = true; if (late) TTI_NOP;", chunks=1000)
    assert program.schedule == (0,) * 700 + (1,) * 300


def test_ordinary_cpp_runs(make):
    header = """#include <cstring>
    inline int start() { TTI_NOP; return 7; }
    inline int seven = start();
    inline volatile float half = 0.5f;
    inline void kernel(unsigned chunk) {
        unsigned table[64] = {1, 2, 3};
        std::memmove(table + 1, table, 12 + chunk);
        for (unsigned i = 0; i < 5; ++i) TT_SFPLOADI(0, 2, table[i + chunk]);
        TT_SFPLOADI(0, 2, unsigned(half * 100 / seven));
        TT_SFPLOADI(0, 2, ((1ull << 40) + chunk) / (1000000007ull * seven));
        TT_SFPLOADI(0, 2, -((-(1ll << 40) + chunk) % (-1000ll * seven)));
    }"""
    program = make(header=header, init="TT_SFPLOADI(0, 2, DST_32BIT + STEP);", dst_bits=32, defines={"STEP": "4"})
    assert immediates(program.init) == [0, 5]
    assert immediates(program.calls[0]) == [1, 1, 2, 3, 0, 7, 157, 2**40 % 7000]


@pytest.mark.parametrize("name", ["déjà vu", "a $b #c", "it's"])
def test_files_as_people_save_them(make, tmp_path, own_cache, name):
    folder = tmp_path / name
    (folder / "more").mkdir(parents=True)
    (folder / "more" / "é.h").write_bytes(b"\xef\xbb\xbf#define VALUE 9\r\n")
    text = '\ufeff#include "é.h"\r\ninline void kernel() {\r\n  TTI_SFPLOADI(0, 2, VALUE); // größer\r\n}\r\n'
    (folder / "k 1.h").write_bytes(text.encode())
    (word,) = make("kernel()", source="k 1.h", folder=str(folder), includes=("more",), use_cache=True).calls[0]
    assert (word.bits, word.where) == (0x71020009, f"{folder / 'k 1.h'}:3")
    assert word.stack[0].text == "TTI_SFPLOADI(0, 2, VALUE); // größer"
    assert list((own_cache / "programs").iterdir())
