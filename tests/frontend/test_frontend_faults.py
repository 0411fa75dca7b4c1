"""Bad input ends in a clear error, and what is not modelled is refused with its line."""

import signal
import threading

import pytest

from verifier.base.errors import InputError, UnsupportedError
from verifier.frontend import limits

pytestmark = pytest.mark.usefixtures("no_process_left")
EXPLODING = """template <int depth, long long n> struct T { T<depth - 1, 2 * n> a; T<depth - 1, 2 * n + 1> b; };
template <long long n> struct T<0, n> {};
T<60, 0> tree;"""


def on_line_two(body):
    return f"inline void kernel(unsigned chunk) {{ TTI_NOP;\n{body}\n}}\n"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("TTI_SFPLOAD(LREG9, 0, 0, 0);", "undeclared identifier 'LREG9'"),
        ("TTI_SFPIADD(0, 0, 0, sfpi::SFPIADD_MOD1_TYPO);", "SFPIADD_MOD1_TYPO"),
        ("void elsewhere(); elsewhere();", "undefined symbol"),
        ("while (true) {}", "endless loop"),
        ("while (true) TTI_NOP;", "limit of 200,000 instructions"),
        ("for (int i = 0; i < 200000; ++i) TTI_NOP;", "limit of 200,000 instructions"),
        ("*(volatile int*)0x12345678 = 1;", "wild pointer: the program writes address 0x12345678"),
        ("TT_INSN(*(volatile int*)0x12345678);", "wild pointer: the program reads address 0x12345678"),
        ("TT_INSN(*(volatile int*)&kernel);", "wild pointer"),
        ("((void (*)())0x12345678)();", "jumps to 0x12345678"),
        ("*(int*)chunk = 1;", "wild pointer: the program writes address 0x00000000"),
        ("__builtin_trap();", "trapped"),
        ('asm volatile("ecall");', "trapped"),
        ('LLK_ASSERT(chunk, "no");', "trapped"),
        ("TT_INSN(1 / chunk);", "trapped"),
        ("const int rows[2] = {0, 4}; TT_SFPLOAD(0, 0, 0, rows[chunk + 2]);", "trapped"),
        ("static const struct { int a, rows[1]; } s{}; TT_SFPLOAD(0, 0, 0, s.rows[chunk + 1]);", "trapped"),
        ("static const int rows[2] = {0, 4}; const int* row = rows; TT_SFPLOAD(0, 0, 0, row[2]);", "trapped"),
        ("static const int rows[2] = {0, 4}; for (auto at = rows; at <= rows + 2; ++at) TT_INSN(*at);", "trapped"),
        ("kernel(chunk); TTI_NOP;", "recursion"),
        ("volatile int rows[1100]; rows[chunk] = 0; TT_SFPLOAD(0, 0, 0, rows[chunk]);", "local memory"),
        ("static const int rows[2] = {1}; TT_INSN(*(volatile int*)(unsigned(rows) + chunk + 2));", "misaligned"),
        ("static int rows[2] = {1}; TT_INSN(*(volatile int*)(unsigned(rows) + chunk + 2));", "misaligned"),
        ("int rows[2] = {}; *(volatile short*)(unsigned(rows) + chunk + 1) = 1; TT_INSN(rows[0]);", "misaligned"),
        ("int row; TT_SFPLOAD(0, 0, 0, row);", "uninitialized"),
        ("struct { int a, b; } s; s.a = 0; TT_SFPLOAD(0, 0, 0, s.b & 4);", "read before it is set"),
        ("float s[2]; s[chunk] = 1; sfpi::vFloat x = s[chunk + 1]; sfpi::dst_reg[0] = x;", "read before it is set"),
        ("int rows[2]; rows[chunk] = 0; TT_SFPLOAD(0, 0, 0, rows[chunk + 1] & 4);", "read before it is set"),
        ('asm volatile(".ttinsn 0xc0000004");', "opcode below 0xc0"),
    ],
)
def test_bad_kernel(make, body, cause):
    with pytest.raises(InputError, match=cause) as caught:
        make(header=on_line_two(body))
    assert str(caught.value).startswith("verify.toml: [kernel.k]: ")
    assert "kernel.h:2" in str(caught.value) or cause in ("recursion", "undefined symbol")


@pytest.mark.parametrize("index", ["2", "chunk + 2", "0xBF45A5C3"])
def test_the_index_of_a_standard_array_is_checked(make, index):
    body = f"constexpr std::array<int, 2> rows{{0, 4}}; TT_SFPLOAD(0, 0, 0, rows[{index}]);"
    with pytest.raises(InputError, match=r"kernel\.h:3: the program trapped"):
        make(header="#include <array>\n" + on_line_two(body))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("*(volatile int*)0xFFEF0010 = 1;", "writes the coprocessor's configuration registers"),
        ("*(volatile int*)0xFFB80000 = 1;", "MOP"),
        ("*(volatile short*)0xFFE40000 = 1;", "instruction buffer"),
        ("*(volatile int*)0xFFE50000 = 1;", "instruction buffer"),
        ("TT_INSN(*(volatile int*)0xFFB121F0);", "reads a hardware register"),
        ("TT_INSN(*(volatile int*)0x20000);", "reads L1 memory"),
        ('int now; asm volatile("csrr %0, 0xc00" : "=r"(now)); TT_INSN(now);', "status registers"),
        ('asm volatile("li tp, 0");', "register tp"),
        ("__builtin_rvtt_of_a_later_release(1);", "set `compiler`"),
    ],
)
def test_what_is_not_modelled_is_refused(make, body, cause):
    with pytest.raises(UnsupportedError, match=cause) as caught:
        make(header=on_line_two(body))
    assert "kernel.h:2" in str(caught.value)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        ("template <int n> void f() { f<n + 1>(); }\ninline void kernel(int) { f<0>(); }", "recursive template"),
        ('#include "kernel.h"', "nested too deeply"),
        ("inline void kernel(int) { TTI_NOP;", "kernel.h"),
        (b"\x7fELF\1\1\1" + bytes(range(256)), "kernel.h:1"),
        ("inline void kernel(int) {}".encode("utf-16"), "UTF-16"),
        (b" " * (limits.SOURCE_BYTES + 1), "larger than the limit"),
        ("char big[1 << 30]; inline void kernel(int i) { ++big[i]; }", "limit|overlaps"),
    ],
    ids=["template", "include", "truncated", "binary", "utf-16", "huge", "huge data"],
)
def test_bad_file(make, header, cause):
    with pytest.raises(InputError, match=cause):
        make(header=header)


@pytest.mark.parametrize(("limit", "value"), [("COMPILER_SECONDS", 1), ("COMPILER_MEMORY", 100 << 20)])
def test_compiler_is_stopped_at_its_limits(make, monkeypatch, limit, value):
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(InputError, match="expand without end"):
        make(header=EXPLODING)


def test_interrupt_stops_the_compiler(make):
    timer = threading.Timer(0.3, signal.pthread_kill, (threading.get_ident(), signal.SIGINT))
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            make(header=EXPLODING)
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"source": "kernal.h"}, "cannot find source 'kernal.h' .* did you mean 'kernel.h'"),
        ({"source": "a\0.h"}, "NUL"),
        ({"includes": ("nowhere",)}, "nowhere is not a folder"),
        ({"tree": "nowhere"}, "nowhere is not a folder"),
        ({"tree": "."}, "no headers for wormhole"),
        ({"tree": "numpy==2.0"}, "one release"),
        ({"tree": "ttnn>=0.80"}, "one release"),
        ({"defines": {"A B": "1"}}, "'A B'"),
        ({"chunks": 0}, "number of chunks"),
        ({"chunks": 10**9}, "number of chunks"),
        ({"compiler": "."}, "neither an SFPI folder"),
        ({"elf": "nowhere.elf"}, "cannot find the program"),
        ({"init": "TTI_NOP;\nmisspelt();"}, "<init>:2"),
    ],
)
def test_bad_setting(make, settings, cause):
    with pytest.raises(InputError, match=cause):
        make(header=on_line_two(""), **settings)


def test_too_many_different_chunks(make, monkeypatch):
    monkeypatch.setattr(limits, "DISTINCT_WORDS", 100)
    with pytest.raises(InputError, match="chunks differ"):
        make("TT_SFPLOADI(0, 2, chunk);", chunks=101)
