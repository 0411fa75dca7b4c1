"""A change to the logic of switches, or to the order of their branches, needs the entries in which it shows."""

import pytest

pytestmark = pytest.mark.evidence
HEADER = """#include "ckernel.h"
#include "sfpi.h"
constexpr bool wanted(bool flip, bool fast) { return flip; }
template <bool FLIP, bool FAST, int MODE = 0>
inline void k() {
    TTI_SFPLOAD(0, 4, 3, 0);
    %s
    TTI_SFPSTORE(0, 4, 3, 0);
}
"""
FLIP, SHIFT = "TTI_SFPNOT(0, 0, 0, 0);", "TTI_SFPSHFT(1, 0, 0, 1);"


@pytest.fixture
def diff(project, commit, cli):
    def run(body, old, new, *entries):
        """An entry is the template's arguments, and then its defines."""
        manifest = '[defaults]\nsource = "k.h"\nchips = ["wormhole"]\nformats = ["uint32"]\n'
        for number, (arguments, *defines) in enumerate(entry.split(";") for entry in entries):
            manifest += f'[kernel.k{number}]\ncall = "k<{arguments}>();"\ndefines = {defines}\n'
        project({"k.h": HEADER % body, "verify.toml": manifest})
        commit()
        assert old in HEADER % body
        project({"k.h": (HEADER % body).replace(old, new)})
        return cli("diff", "--base", "HEAD", "--jobs", "1").status

    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "old", "new"),
    [
        (f"constexpr bool on = FLIP; if (on) {FLIP}", "= FLIP;", "= FLIP && !FAST;"),
        (f"if (FLIP) {FLIP}", "if (FLIP)", "const bool on = FLIP and not FAST; if (on)"),
        (f"if (wanted(FLIP, FAST)) {FLIP}", "return flip;", "return flip && !fast;"),
        (f"for (int i = 0; i < FLIP; i++) {FLIP}", "i < FLIP", "i < FLIP && !FAST"),
        (f"for (int i = 0; i < FLIP; i++) {FLIP}", "i < FLIP", "i < FLIP - FAST"),
        (f"switch (int(FLIP)) {{ case 1: {FLIP} }}", "int(FLIP)", "int(FLIP && !FAST)"),
    ],
    ids=["a local", "a new local", "a predicate", "a loop", "a sum", "a selector"],
)
def test_a_switch_counts_wherever_it_is_newly_asked(diff, body, old, new):
    assert diff(body, old, new, "false, false", "true, false") == 3


def test_logic_that_each_operand_decides_passes(diff):
    entries = "true, false", "false, false", "true, true"
    assert diff(f"const bool on = FLIP && !FAST; if (on) {FLIP}", "FLIP && !FAST", "!(FAST || !FLIP)", *entries) == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "entries", "status"),
    [
        ("defined(FUSED)", "defined(FUSED) && !defined QUICK", ["FUSED"], 3),
        (FLIP, f"\n#ifndef QUICK\n{FLIP}\n#endif", ["FUSED"], 3),
        (FLIP, f"\n#ifndef QUICK\n{FLIP}\n#else\n{FLIP}{FLIP}{FLIP}\n#endif", ["FUSED", "FUSED;QUICK"], 0),
        ("#if defined(FUSED)", "#ifdef FUSED", ["FUSED"], 0),
    ],
)
def test_the_preprocessors_tests_must_go_both_ways(diff, old, new, entries, status):
    body = f"\n#if defined(FUSED)\n{FLIP}\n#endif"
    assert diff(body, old, new, "false, false", *(f"false, false;{each}" for each in entries)) == status


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "second", "entries", "status"),
    [
        (f"if (FLIP) {FLIP}", f"if (FAST) {SHIFT}", ["true, false", "false, true"], 3),
        (f"if (FLIP) {FLIP}", f"if (FAST) {SHIFT}", ["true, true"], 1),
        (f"if (FLIP) {{ {FLIP} {FLIP} {FLIP} }}", SHIFT, ["false, false"], 3),
        (f"if (FLIP) {FLIP}", f"if (!FLIP) {SHIFT}", ["true, false", "false, false"], 0),
        (f"if (MODE == 1) {FLIP}", f"if (MODE == 2) {SHIFT}", ["true, true, 1", "true, true, 2"], 0),
    ],
    ids=["apart", "together", "past a plain statement", "opposites", "two modes"],
)
def test_branches_that_change_places_must_run_together(diff, first, second, entries, status):
    assert diff(f"{first} {second}", f"{first} {second}", f"{second} {first}", *entries) == status
