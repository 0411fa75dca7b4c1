"""A commit may change the manifests along with the code."""

import shutil
from pathlib import Path

import pytest

from verifier.base.paths import KERNELS

pytestmark = pytest.mark.evidence
DEFAULTS = '[defaults]\nsource = "k.h"\nchips = ["wormhole"]\nformats = ["uint32"]\n'
HEADER = """#include "ckernel.h"
template <int BITS> inline void low_bits(%s) {
    TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPLOADI(1, 2, %s); TTI_SFPAND(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0);
}
"""
RIGHT, WRONG = "(1 << BITS) - 1", "uint8_t((1 << BITS) - 1)"


def tables(**calls):
    return DEFAULTS + "".join(f'[kernel.{name}]\ncall = "{call}"\n' for name, call in calls.items())


def test_tables_that_cannot_be_paired_are_undecided(project, commit, cli):
    calls = "low_bits<4>(%s);", "low_bits<8>(%s);", "low_bits<12>(%s);"
    a, b, c = (call % "" for call in calls)
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": tables(a=a, b=b, c=c)})
    commit()
    a, b, c = (call % "0" for call in calls)
    project({"k.h": HEADER % ("int", WRONG), "verify.toml": tables(a=a, x=b, y=c)})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "it may replace b or c" in run.out) == (3, True)


def test_a_table_is_followed_into_the_given_path(project, commit, cli):
    project({"old/k.h": HEADER % ("", RIGHT), "old/verify.toml": tables(a="low_bits<12>();")})
    commit()
    Path("old").rename("new")
    project({"new/k.h": HEADER % ("", WRONG)})
    assert cli("diff", "--base", "HEAD", "new").status == 1


def test_a_hazard_that_a_new_launch_brings_is_not_old(project, commit, cli):
    manifest = tables(a="TTI_SFPSTORE(0, 4, 3, 256); low_bits<4>();")
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": manifest + 'dst = "full"'})
    commit()
    project({"verify.toml": manifest})
    assert cli("diff", "--base", "HEAD").status == 1


def test_a_kernel_that_joins_a_sequence_is_checked_in_it(project, commit, cli):
    manifest = tables(a="low_bits<4>();", b="TTI_SFPSTORE(11, 4, 3, 0);", leak="TTI_SFPCONFIG(0, 11, 0);")
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": manifest + '[sequence.s]\nkernels = ["a", "b"]'})
    commit()
    project({"verify.toml": manifest + '[sequence.s]\nkernels = ["a", "leak", "b"]'})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.result("isolated")["verdict"]) == (1, "refuted")


def test_a_call_that_the_table_gives_up_is_still_compared(project, commit, cli):
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": tables(a="low_bits<12>();")})
    commit()
    edited = "BITS == 16 ? 0xfff : uint8_t((1 << BITS) - 1)"
    project({"k.h": HEADER % ("", edited), "verify.toml": tables(a="low_bits<16>();")})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.verdicts(kernel="a")["equivalent"]) == (1, "proved")


MOVE = """#include "ckernel.h"
inline void move(%s) { TT_SFPLOAD(0, 4, 3, from); TT_SFPSTORE(0, 4, 3, to); }
%s
inline void listed() { move(%s); }
inline void forgotten() { move(4u, 0u); }
"""


@pytest.mark.parametrize(
    "edit",
    [("int to, int from", "", "4, 0"), ("int from, int to", "inline void move(unsigned, unsigned) {}", "0, 4")],
    ids=["parameters change places", "a new overload"],
)
def test_every_call_that_may_mean_something_else_must_be_reached(project, commit, cli, edit):
    project({"k.h": MOVE % ("int from, int to", "", "0, 4"), "verify.toml": tables(a="listed();")})
    commit()
    project({"k.h": MOVE % edit})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "forgotten" in run.result("change-covered")["reason"]) == (3, True)


def test_an_error_bound_does_not_release_a_kernel_from_its_reference(project, commit, cli):
    square = (
        "for (int i = 0; i < 8; i++) { sfpi::vFloat a = sfpi::dst_reg[0]; sfpi::dst_reg[0] = %s; sfpi::dst_reg++; }"
    )
    header = '#include "sfpi.h"\ninline void plain() { %s }\ninline void fast() { %s }'
    manifest = tables(plain="plain();", fast="fast();").replace("uint32", "bf16") + 'equivalent_to = "plain"\n'
    manifest += 'spec = { name = "function", of = "a * a", ulp = 1, rows = 16, channels = 16 }\nassume = ["1 < a < 2"]'
    project({"k.h": header % (square % "a * a", square % "a * a"), "verify.toml": manifest})
    commit()
    project({"k.h": header % (square % "a * a", square % "a * a * 1.002f")})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, run.verdicts(kernel="fast (against its reference)")) == (1, {"equivalent": "refuted"})


UNARY = f"""{DEFAULTS.replace("uint32", "bf16")}[kernel.%s]
call = "k();"
spec = {{ name = "unary", op = "%s", rows = 4, channels = 16 }}
"""
NEGATION = """#include "sfpi.h"
inline void k() { for (int i = 0; i < 2; ++i) sfpi::dst_reg[i] = -sfpi::vFloat(sfpi::dst_reg[i]); }
"""


@pytest.mark.parametrize("name", ["negate", "magnitude"])
def test_a_table_with_a_new_spec_is_checked_against_it(project, commit, cli, name):
    project({"k.h": NEGATION, "verify.toml": UNARY % ("negate", "neg")})
    assert cli("check").status == 0
    commit()
    project({"verify.toml": UNARY % (name, "abs")})
    assert cli("diff", "--base", "HEAD").status == 1


def test_a_changed_selection_is_checked(project, commit, cli):
    shutil.copytree(KERNELS / "max_pool/swapping", "swapping")
    manifest = """[defaults]
chips = ["wormhole"]
source = "swapping/max_pool_fast.h"
[kernel.nine]
call = "max_pool_fast<9, DST_32BIT>(0, 2);"
spec = { name = "max_with_index", rows = 9, layout = "row_major" }
[kernel.chunked]
call = "max_pool_chunk_fast<32, DST_32BIT>(0, 2, 1, 3, chunk);"
spec = { name = "chunked_max_with_index", rows = 32, layout = "row_major" }
[selection.pool]
chips = ["wormhole"]
formats = ["bf16"]
fallback = "chunked"
variants = { nine = { supports = "window <= 9" }, chunked = {} }
"""
    project({"verify.toml": manifest})
    commit()
    project({"verify.toml": manifest.replace("<= 9", "<= 16")})
    assert cli("diff", "--base", "HEAD").status == 1


def test_each_reader_of_a_changed_constant_register_must_be_reached(project, commit, cli):
    header = """#include "sfpi.h"
using namespace sfpi;
inline void init() { vConstFloatPrgm0 = 0.5f; vConstFloatPrgm1 = 57.25f; }
inline void first() { dst_reg[0] = vConstFloatPrgm0; }
inline void second() { dst_reg[0] = vConstFloatPrgm1; }
"""
    project({"k.h": header, "verify.toml": tables(a="first();") + 'init = "init();"'})
    commit()
    project({"k.h": header.replace("57.25f", "5.725f")})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "k.h:5" in run.out) == (3, True)


@pytest.mark.parametrize(
    ("old", "new"),
    [('assume = ["a < 0"]', ""), ('known.value = { why = "sign", inputs = "not a < 0" }', "")],
    ids=["assume", "known"],
)
def test_a_table_that_excuses_less_is_checked(project, commit, cli, old, new):
    table = UNARY % ("k", "abs")
    project({"k.h": NEGATION, "verify.toml": table + old})
    commit()
    project({"verify.toml": table + new})
    assert cli("diff", "--base", "HEAD").status == 1


def test_a_new_reference_is_checked(project, commit, cli):
    manifest = tables(a="low_bits<4>();", b="low_bits<8>();")
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": manifest})
    commit()
    project({"verify.toml": manifest + 'equivalent_to = "a"'})
    assert cli("diff", "--base", "HEAD").status == 1


def test_tables_that_are_renamed_with_their_file_are_undecided(project, commit, cli):
    project({"k.h": HEADER % ("", RIGHT), "verify.toml": tables(a="low_bits<4>();", b="low_bits<12>();")})
    commit()
    Path("k.h").unlink()
    manifest = tables(x="mask<4>();", y="mask<12>();").replace("k.h", "m.h")
    project({"m.h": (HEADER % ("", WRONG)).replace("low_bits", "mask"), "verify.toml": manifest})
    run = cli("diff", "--base", "HEAD")
    assert (run.status, "it may replace a or b" in run.out) == (3, True)


PARTS = """#include "ckernel.h"
inline void prepare() { TTI_SFPLOADI(5, 2, 7); }
template <bool BOTH> inline void first() {
    TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPMOV(0, 0, 4, 0); TTI_SFPSTORE(0, 4, 3, 0);
    if constexpr (BOTH) TTI_SFPSTORE(4, 4, 3, 2);
}
inline void second() { TTI_SFPSTORE(4, 4, 3, 0); }
inline void third() { TTI_SFPSTORE(5, 4, 3, 0); }
"""
FIRST, NEGATED = "first<false>();", ("SFPMOV(0, 0, 4, 0)", "SFPMOV(0, 0, 4, 1)")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("calls", "edit", "status"),
    [
        ({"a": FIRST, "b": "second();"}, NEGATED, 3),
        ({"a": FIRST, "b": "second();", "both": FIRST + "second();"}, NEGATED, 1),
        ({"a": FIRST, "c": "third();"}, NEGATED, 0),
        ({"a": FIRST}, (" TTI_SFPMOV(0, 0, 4, 0);", ""), 3),
        ({"a": FIRST}, ("(5, 2, 7)", "(5, 2, 9)"), 3),
    ],
    ids=["handed on", "joined", "scratch", "other branch", "shared init"],
)
def test_a_register_may_be_meant_for_other_code(project, commit, cli, calls, edit, status):
    project({"k.h": PARTS, "verify.toml": tables(**calls).replace("[kernel.a]", '[kernel.a]\ninit = "prepare();"')})
    commit()
    project({"k.h": PARTS.replace(*edit)})
    assert cli("diff", "--base", "HEAD").status == status


@pytest.mark.parametrize(("pack", "status"), [("", 3), ("0", 1)])
def test_a_fold_over_an_empty_pack_reaches_nothing(project, commit, cli, pack, status):
    header = """#include "ckernel.h"
inline void put(int n) { TT_SFPSTORE(n, 4, 3, 8); }
template <int... N> void all() { (put(N), ...); }
"""
    project({"k.h": header, "verify.toml": tables(a=f"put(9); all<{pack}>();")})
    commit()
    project({"k.h": header.replace("put(N)", "put(N + 10)")})
    assert cli("diff", "--base", "HEAD").status == status
