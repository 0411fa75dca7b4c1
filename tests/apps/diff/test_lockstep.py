"""The proof that two routines have the same effects, and the wrong rewrites that it must refuse."""

import itertools

import pytest

from verifier.apps.diff.checkout.routines.lockstep import Divergence, Lockstep
from verifier.apps.diff.checkout.routines.waits import Waits
from verifier.base.errors import UnsupportedError
from verifier.chip.loading import load_chip
from verifier.frontend import Build
from verifier.frontend.instrument import INSTRUCTION_BUFFER
from verifier.frontend.survey.compiling import Wrapper
from verifier.frontend.survey.linking import Programs
from verifier.frontend.survey.stepping import Budget, Hart
from verifier.terms import const

HEADER = """
#include <cstdint>
using U = std::uint32_t;
#define PORT(n) (reinterpret_cast<volatile U*>(0xFFE00000)[n])
extern U context;
inline U counted = 0, other = 0, started = 1 + SIDE;
inline const U table[8] = {1, 2, 3, 4, 5, 6, 7, 8 + SIDE};
void elsewhere();
"""
LOOP = "for (U i = 0; i < a; ++i) {{ {} }}"
SAME = {
    "arithmetic": ("PORT(0) = (a | b) + (a & b);", "PORT(0) = a + b;"),
    "branches": ("if (a > 4) PORT(0) = 1; else PORT(0) = 2;", "PORT(0) = 2 - (a >= 5);"),
    "polling": ("while (PORT(1) >= 2) {} PORT(0) = a;", "while (PORT(1) > 1) {} PORT(0) = (a ^ b) + (a & b) * 2 - b;"),
    "loop": (LOOP.format("PORT(0) = i ^ b;"), LOOP.format("PORT(0) = (i + b) - 2 * (i & b);")),
    "nested loops": (LOOP.format("for (U j = 0; j < b; ++j) PORT(j & 1) = i; PORT(2) = 0;"),) * 2,
    "idle rounds": (LOOP.format('if (b == 3) PORT(0) = i; asm volatile("");'),) * 2,
    "global": ("context = 1 - context;", "context = ~context + 2;"),
    "division": ("PORT(0) = (a & 0xFF) / 3;", "PORT(0) = (a & 0xFF) * 171 >> 9;"),
}
WRONG = {
    "one argument": ("PORT(0) = a;", "PORT(0) = a + (a == 0x1234567);"),
    "address": ("PORT(a & 3) = 1;", "PORT(a & 1) = 1;"),
    "order": ("PORT(0) = a; PORT(1) = b;", "PORT(1) = b; PORT(0) = a;"),
    "lost store": ("PORT(0) = a; PORT(0) = a;", "PORT(0) = a;"),
    "lost read": ("PORT(0) = a; (void)PORT(0);", "PORT(0) = a;"),
    "read that is not waited for": ("[[maybe_unused]] volatile U seen = PORT(0);", "(void)PORT(0);"),
    "width": ("PORT(0) = a & 1;", "*reinterpret_cast<volatile std::uint8_t*>(&PORT(0)) = a & 1;"),
    "stale read": ("U x = PORT(1); (void)PORT(1); PORT(0) = x;", "(void)PORT(1); PORT(0) = PORT(1);"),
    "polled bound": ("while (PORT(1) >= 2) {}", "while (PORT(1) >= 3) {}"),
    "late round": (LOOP.format("PORT(0) = i;"), LOOP.format("PORT(0) = i + (i == 1000);")),
    "slow drift": (
        "U x = 0;" + LOOP.format("PORT(0) = x; x += 1;"),
        "U x = 0;" + LOOP.format("PORT(0) = x; x = x + 1 & 0xFFFF;"),
    ),
    "late change": (
        "U x = 7;" + LOOP.format("PORT(0) = x;"),
        "U x = 7;" + LOOP.format("PORT(0) = x; if (i == 50) x = b;"),
    ),
    "after a loop": (LOOP.format("PORT(0) = i;") + "PORT(1) = 0;", LOOP.format("PORT(0) = i;") + "PORT(1) = a > 99;"),
    "one round less": (LOOP.format("PORT(0) = 1;"), "for (U i = a > 99; i < a; ++i) PORT(0) = 1;"),
    "global in a loop": (LOOP.format("PORT(0) = 1; ++counted;"), LOOP.format("PORT(0) = 1; counted += i != 40;")),
    "work after idle rounds": (
        LOOP.format('if (i == 900) PORT(0) = 1; asm volatile("");'),
        LOOP.format('if (i == 901) PORT(0) = 1; asm volatile("");'),
    ),
    "sum of idle rounds": (
        "U x = 0;" + LOOP.format('x += 2; asm volatile("" : "+r"(x));') + "PORT(0) = x;",
        "U x = 0;" + LOOP.format('x += 2 + (i == 70); asm volatile("" : "+r"(x));') + "PORT(0) = x;",
    ),
    "lost global": ("context = a;", ""),
    "other global": ("counted = a;", "other = a;"),
    "global that was 0": ("PORT(0) = counted;", "PORT(0) = 0;"),
    "first value": ("PORT(0) = started;",) * 2,
    "table": ("PORT(0) = table[a & 7];",) * 2,
    "local array": ("U t[4] = {1, 2, b, 4 + SIDE}; PORT(0) = t[a & 3];",) * 2,
    "result": ("return a >> 1;", "return U(int(a) >> 1);"),
    "lost nop": ('PORT(0) = a; asm volatile("nop");', "PORT(0) = a;"),
    "lost fence": ('PORT(0) = a; asm volatile("fence");', "PORT(0) = a;"),
    "lost wait for a load": ('U x = PORT(0); asm volatile("and %0, %0, %0" : "+r"(x));', "(void)PORT(0);"),
    "trap": ("PORT(0) = 1 << (a & 31);", "PORT(0) = 1 << a;"),
    "unknown function": ("elsewhere();",) * 2,
    "endless": ("PORT(0) = a;", 'while (a == 77) asm volatile(""); PORT(0) = a;'),
}


def issuing(*words):
    return "".join(f"*reinterpret_cast<volatile U*>({INSTRUCTION_BUFFER}u) = {word};" for word in words)


WORK, SEMWAIT, RECORD_TWO = 0x28000000, 0xA6200009, 0x04000021
FOR_PACKER, FOR_UNPACKER, FOR_BANK, FOR_ALL = 0xA2400008, 0xA2400002, 0xA2400400, 0xA2400000
HARMLESS_WAITS = {
    "added wait": (issuing(WORK), issuing(FOR_PACKER, WORK)),
    "wait in a loop": (LOOP.format(issuing(WORK)), LOOP.format(issuing(WORK, FOR_PACKER))),
    "wait after a recording": (issuing(RECORD_TWO, WORK, WORK), issuing(RECORD_TWO, WORK, WORK, FOR_PACKER)),
}
WRONG |= {
    "lost wait": (issuing(FOR_PACKER, WORK), issuing(WORK)),
    "moved wait": (issuing(FOR_PACKER, WORK), issuing(WORK, FOR_PACKER)),
    "other wait": (issuing(FOR_PACKER, WORK), issuing(FOR_PACKER + 8, WORK)),
    "wait in place of work": (issuing(WORK), issuing(FOR_PACKER)),
    "wait for an unpacker": (issuing(WORK), issuing(FOR_UNPACKER, WORK)),
    "wait for a bank": (issuing(WORK), issuing(FOR_BANK, WORK)),
    "wait for the default": (issuing(WORK), issuing(FOR_ALL, WORK)),
    "wait for anything": (issuing(WORK), issuing(f"{FOR_PACKER} | a & 0xFFF", WORK)),
    "wait for a semaphore": (issuing(WORK), issuing(SEMWAIT, WORK)),
    "wait behind a semaphore's": (issuing(SEMWAIT, WORK), issuing(SEMWAIT, FOR_PACKER, WORK)),
    "recorded wait": (issuing(RECORD_TWO, WORK, WORK), issuing(RECORD_TWO, WORK, FOR_PACKER, WORK)),
    "wait in a recording of any length": (
        issuing("0x04000001 + (a << 4)", WORK),
        issuing("0x04000001 + (a << 4)", WORK, FOR_PACKER),
    ),
    "a wait's bits elsewhere": ("", f"PORT(0) = {FOR_PACKER};"),
}
OPERATIONS = {
    "a / b": lambda a, b: a // b,
    "a % b": lambda a, b: a % b,
    "U(int(a) / int(b))": lambda a, b: int(signed(a) / signed(b)),
    "U(int(a) % int(b))": lambda a, b: signed(a) - int(signed(a) / signed(b)) * signed(b),
    "U(std::uint64_t(a) * b >> 32)": lambda a, b: a * b >> 32,
    "U(std::int64_t(int(a)) * int(b) >> 32)": lambda a, b: signed(a) * signed(b) >> 32,
    "U(int(a) >> (b & 31))": lambda a, b: signed(a) >> (b & 31),
    "U(int(a) < int(b)) - (a < b)": lambda a, b: (signed(a) < signed(b)) - (a < b),
    "[&] { volatile std::int8_t t[4] = {1, std::int8_t(a), 2, 3}; return U(t[1]); }()": lambda a, _: (
        signed(a << 24) >> 24
    ),
}
BODIES = SAME | HARMLESS_WAITS | WRONG | {text: (f"return {text};",) * 2 for text in OPERATIONS}


def signed(number):
    return (number + (1 << 31)) % (1 << 32) - (1 << 31)


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lockstep")
    (folder / "k.h").write_text(HEADER)
    found = []
    for side in range(2):
        build = Build(origin="", folder=str(folder), source="k.h", call="", defines={"SIDE": str(side)})
        wrappers = [Wrapper((), "U a, U b", bodies[side]) for bodies in BODIES.values()]
        found.append(Programs(build, load_chip("wormhole"), wrappers, side).with_ones)
    return tuple(found)


def entries(programs, name):
    found = tuple(program.entries[list(BODIES).index(name)] for program in programs)
    assert all(isinstance(entry, int) for entry in found), found
    return found


@pytest.mark.parametrize("name", SAME)
def test_the_same_effects_are_proved(programs, name):
    budget = Budget(200_000)
    Lockstep(budget).prove(programs, entries(programs, name))
    assert 0 < budget.left < 200_000


@pytest.mark.parametrize("name", WRONG)
def test_other_effects_are_never_proved(programs, name):
    with pytest.raises((Divergence, UnsupportedError)):
        Lockstep(Budget(200_000), Waits(load_chip("wormhole"))).prove(programs, entries(programs, name))


@pytest.mark.parametrize("name", HARMLESS_WAITS)
def test_a_wait_that_only_delays_may_be_added(programs, name):
    lockstep = Lockstep(Budget(200_000), Waits(load_chip("wormhole")))
    lockstep.prove(programs, entries(programs, name))
    assert lockstep.has_added_waits


@pytest.mark.parametrize("text", OPERATIONS)
def test_the_stepper_computes_as_c_does(programs, text):
    for given in itertools.product((1, 7, 0x80, 0x12345678, 0x80000001, 0xFFFFFFFD), repeat=2):
        hart = Hart(programs[0], entries(programs, text)[0], lambda slot, _, given=given: const(given[slot], 32), None)
        assert hart.run(Budget(100)).value.value == OPERATIONS[text](*given) % (1 << 32)
