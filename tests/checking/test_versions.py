"""What a new version may change, beside giving the same outputs."""

import pytest

LOAD, STORE = "TTI_SFPLOAD({0}, 0, 3, 0);", "TTI_SFPSTORE({0}, 0, 3, 0);"
COPY = LOAD.format(0) + STORE.format(0)
SQUARE = "TTI_SFPMUL(0, 0, 9, 1, 0);"


@pytest.fixture
def diff(project, cli):
    def diff(old, new):
        head = '#include "ckernel.h"\ninline void f() {{\n{}\n}}\n'
        project({"old.h": head.format(old), "new.h": head.format(new)})
        return cli("diff", "old.h", "new.h", "--chip=wormhole", "--call=f();", "--output=y=0:4:dst", "--only=prove")

    return diff


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("TTI_SFPCONFIG(0, 12, 0);", 0),
        ("TTI_SFPLOADI(0, 0, 0xbf80); TTI_SFPCONFIG(0, 11, 0);", 0),
        ("sfpi::dst_reg++;", 0),
        ("TTI_SFPCONFIG(0, 11, 0);", 1),
        ("TTI_SFPENCC(0, 0, 0, 2);", 1),
        ("TTI_SFPCONFIG(0x100, 15, 1);", 1),
        ("ckernel::addr_mod_t{.dest = {.incr = 4}}.set(ckernel::ADDR_MOD_2);", 1),
        ("ckernel::math::inc_dst_addr<2>();", 1),
    ],
)
def test_state_that_later_kernels_rely_on_is_left_as_before(diff, more, status):
    run = diff(COPY, COPY + more)
    assert (run.status, "for later kernels" in run.out) == (status, bool(status))


EARLY = LOAD.format(0) + SQUARE + STORE.format(1)
DEAD = LOAD.format(0) + SQUARE + "TTI_SFPMOV(0, 1, 2, 0); TTI_SFPMOV(0, 1, 3, 0);"


@pytest.mark.parametrize(
    ("old", "new", "status"),
    [
        (EARLY, f"TTI_SFPLOADI(5, 0, 0); {EARLY}", 0),
        (DEAD + STORE.format(3), DEAD + "TTI_SFPNOP;" + STORE.format(3), 0),
        (DEAD + STORE.format(3), DEAD + STORE.format(2), 1),
        ("TTI_SFPLOAD(1, 0, 3, 0);" + EARLY, "TTI_SFPLOADI(1, 0, 0);" + EARLY, 1),
    ],
    ids=["the same", "harmless as before", "it now reaches the output", "the stale value is another"],
)
def test_an_old_hazard_excuses_only_itself(diff, old, new, status):
    run = diff(old, new)
    assert (run.status, run.verdicts()["hazard-free"], run.verdicts()["equivalent"]) == (status, "refuted", "proved")
