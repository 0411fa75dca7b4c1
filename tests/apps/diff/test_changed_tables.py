"""A commit may change the manifests along with the code."""

from pathlib import Path

import pytest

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
