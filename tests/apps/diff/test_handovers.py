"""Each entry keeps its results, but no longer suits the code that runs after it."""

import pytest

pytestmark = pytest.mark.evidence
DEFAULTS = '[defaults]\nsource = "k.h"\nchips = ["wormhole"]\nformats = ["uint32"]\n'
HEAD = '#include "ckernel.h"\n'


def table(name, call, *keys):
    return "\n".join([f"[kernel.{name}]", f'call = "{call}"', *keys, ""])


@pytest.fixture
def diff(project, commit, cli):
    def run(header, edits, *tables, files=None):
        project({"k.h": HEAD + header, "verify.toml": DEFAULTS + "".join(tables)} | (files or {}))
        commit()
        for old, new in edits.items():
            assert old in header
            header = header.replace(old, new)
        project({"k.h": HEAD + header})
        return cli("diff", "--base", "HEAD", "--jobs", "1")

    return run


TOTAL = """inline void total(bool first) {
    if (first) TTI_SFPMOV(0, 9, 7, 0);
    TTI_SFPLOAD(0, 4, 3, 0);
    TTI_SFPIADD(0, 0, 7, 4);
    TTI_SFPSTORE(7, 4, 3, 0);
}
"""


@pytest.mark.parametrize(("joined", "status"), [("", 3), (table("both", "total(true); total(false);"), 1)])
def test_two_entries_for_one_function_are_not_joined(diff, joined, status):
    edit = {"7, 4, 3, 0);\n": "7, 4, 3, 0);\n    if (first) TTI_SFPMOV(0, 9, 7, 0);\n"}
    assert diff(TOTAL, edit, table("first", "total(true);"), table("next", "total(false);"), joined).status == status


def test_a_later_chunk_may_hand_on_a_register(diff):
    header = """inline void step(int chunk) {
    TTI_SFPLOAD(1, 4, 3, 0); TTI_SFPNOT(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0);
    if (chunk == 0) TTI_SFPMOV(0, 1, 4, 0);
    else TTI_SFPIADD(0, 1, 4, 4);
}
inline void finish() { TTI_SFPSTORE(4, 4, 3, 64); }
"""
    tables = table("step", "step(chunk);", "chunks = 4"), table("finish", "finish();")
    run = diff(header, {"SFPIADD(0, 1,": "SFPIADD(0, 0,"}, *tables)
    assert (run.status, "L4, which finish reads" in run.out) == (3, True)


@pytest.mark.parametrize(("mate", "status"), [("", 3), (table("keep", "keep();", 'source = "other.h"'), 0)])
def test_a_register_may_go_to_another_file(diff, mate, status):
    header = "inline void invert() { TTI_SFPLOAD(4, 4, 3, 0); TTI_SFPNOT(0, 4, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); }"
    other = "inline void restore() { TTI_SFPSTORE(4, 4, 3, 64); }\n"
    other += "inline void keep() { TTI_SFPLOAD(4, 4, 3, 0); TTI_SFPSTORE(4, 4, 3, 4); }"
    tables = table("invert", "invert();"), table("restore", "restore();", 'source = "other.h"'), mate
    edit = {"4, 0, 0); TTI_SFPSTORE(0": "4, 4, 0); TTI_SFPSTORE(4"}
    assert diff(header, edit, *tables, files={"other.h": HEAD + other}).status == status


SHARED = """inline void set_up() { TTI_SFPNOP; }
inline void low() {
    TTI_SFPLOADI(1, 2, 255); TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPAND(0, 1, 0, 0); TTI_SFPSTORE(0, 4, 3, 0);
}
inline void copy() { TTI_SFPLOAD(%d, 4, 3, 64); TTI_SFPSTORE(%d, 4, 3, 0); }
"""


@pytest.mark.parametrize(("register", "status"), [(1, 3), (2, 0)])
def test_a_constant_hoisted_into_a_common_init_must_last(diff, register, status):
    edits = {"TTI_SFPLOADI(1, 2, 255); ": "", "TTI_SFPNOP;": "TTI_SFPNOP; TTI_SFPLOADI(1, 2, 255);"}
    tables = (table(name, f"{name}();", 'init = "set_up();"') for name in ("low", "copy"))
    assert diff(SHARED % (register, register), edits, *tables).status == status


CONSTANT = """constexpr int MASK = 12;
inline void set_up() { TTI_SFPLOADI(0, 2, 5); TTI_SFPCONFIG(0, MASK, 0); TTI_SFPNOP; }
inline void put() { TTI_SFPMOV(0, MASK, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); }
inline void other() { TTI_SFPMOV(0, %s, 1, 0); }
"""
OTHER_CONSTANT = {"(0, 2, 5)": "(0, 2, 4)", "TTI_SFPMOV(0, MASK, 0, 0)": "TTI_SFPIADD(1, MASK, 0, 5)"}
STEP = """inline void set_up() { addr_mod_t{.dest = {.incr = 2}}.set(ADDR_MOD_6); }
inline void put() { TTI_SFPSTORE(9, 4, 2, 0); TTI_SFPSTORE(9, 4, 2, 0); }
inline void other() { TTI_SFPSTORE(10, 4, %s, 0); }
"""
OTHER_STEP = {"incr = 2": "incr = 4", "{ TTI_SFPSTORE(9, 4, 2, 0);": "{ TTI_SFPSTORE(9, 4, 3, 2);"}


@pytest.mark.parametrize(
    ("header", "edits", "status"),
    [
        (CONSTANT % "MASK", OTHER_CONSTANT, 3),
        (CONSTANT % 9, OTHER_CONSTANT, 0),
        (STEP % 2, OTHER_STEP, 3),
        (STEP % 3, OTHER_STEP, 0),
    ],
    ids=["named constant", "other register", "modifier", "other modifier"],
)
def test_code_with_no_entry_may_use_what_the_init_now_sets_otherwise(diff, header, edits, status):
    assert diff(header, edits, table("put", "put();", 'init = "set_up();"')).status == status


def test_kernels_are_followed_into_another_file_under_other_names(project, commit, cli):
    def routine(name, register):
        return f"inline void {name}() {{ TTI_SFPSTORE({register}, 4, 3, 0); }}\n"

    kept = table("kept", "kept();")
    old = DEFAULTS + kept + table("zero", "zero();") + table("one", "one();")
    project({"k.h": HEAD + routine("kept", 8) + routine("zero", 9) + routine("one", 10), "verify.toml": old})
    commit()
    moved = "".join(table(f"fill_{name}", f"{name}();", 'source = "fill.h"') for name in ("zero", "one"))
    files = {"k.h": HEAD + routine("kept", 8), "fill.h": HEAD + routine("zero", 9) + routine("one", 9)}
    project(files | {"verify.toml": DEFAULTS + kept + moved})
    assert cli("diff", "--base", "HEAD").status == 1
