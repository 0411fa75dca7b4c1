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


@pytest.mark.slow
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


@pytest.mark.slow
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


SUM = """inline void start() { TTI_SFPLOADI(4, 2, 0); }
inline void add() {
    for (int i = 0; i < 8; i++) {
        TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPNOT(0, 0, 1, 0);
        TTI_SFPIADD(0, 1, 4, 4);
        TTI_SFPSTORE(1, 4, 3, 0); TTI_INCRWC(0, 2, 0, 0);
    }
}
inline void move() { TTI_SFPMOV(0, 4, 5, 0); }
inline void finish() { TTI_SFPSTORE(4, 4, 3, 64); }
inline void finish_moved() { TTI_SFPSTORE(5, 4, 3, 64); }
"""
STARTS, ADDS_ANOTHER = 'init = "start();"', {"SFPIADD(0, 1,": "SFPIADD(0, 0,"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "tables"),
    [
        (ADDS_ANOTHER, [table("finish", "finish();", STARTS)]),
        (ADDS_ANOTHER, [table("move", "move();"), table("finish", "finish_moved();")]),
        (ADDS_ANOTHER, [table("finish", "finish();"), table("apart", "add(); start(); finish();", "faces = 1")]),
        ({"add() {": "add() { TTI_SFPLOADI(4, 2, 0);"}, [table("finish", "finish();")]),
    ],
    ids=["common init", "through a third", "with an init between", "for each face"],
)
def test_a_total_that_only_another_entry_stores_is_not_scratch(diff, edit, tables):
    run = diff(SUM, edit, table("add", "add();", STARTS, "chunks = 1"), *tables)
    assert (run.status, "another value in L4" in run.out) == (3, True)


def test_an_entry_that_calls_both_settles_a_new_register(diff):
    header = """inline void keep() { TTI_SFPLOAD(4, 4, 3, 0); TTI_SFPSTORE(4, 4, 3, 4); }
inline void finish() { TTI_SFPSTORE(4, 4, 3, 64); }
"""
    tables = table("keep", "keep();"), table("finish", "finish();"), table("both", "keep(); finish();")
    assert diff(header, {"3, 4); }": "3, 4); TTI_SFPLOAD(4, 4, 3, 4); }"}, *tables).status == 0


@pytest.mark.parametrize("formats", ['["uint16", "uint32"]', '["uint32", "uint16"]'])
def test_an_init_may_be_shared_with_another_file_in_one_format(diff, formats):
    init = "#pragma once\ninline void start() { TTI_SFPLOADI(1, 2, 7); }"
    header = '#include "start.h"\ninline void put() { TTI_SFPLOADI(0, 2, 5); TTI_SFPSTORE(0, 4, 3, 0); }'
    other = '#include "start.h"\ninline void fill() { TTI_SFPSTORE(DST_32BIT ? 1 : 9, DST_32BIT ? 4 : 6, 3, 0); }'
    tables = table("put", "put();", STARTS), table("fill", "fill();", STARTS, 'source = "o.h"', f"formats = {formats}")
    edit = {"(0, 2, 5); TTI_SFPSTORE(0": "(1, 2, 5); TTI_SFPSTORE(1"}
    run = diff(header, edit, *tables, files={"start.h": HEAD + init, "o.h": other})
    assert (run.status, "L1" in run.out) == (3, True)


SCRATCH = "constexpr int ROW = 64;\ninline void put() { TTI_SFPSTORE(9, 4, 3, ROW % 64); }\n"
THROUGH_A_LOCAL = "inline void other() { int row = ROW; TT_SFPSTORE(9, 4, 3, row); }"
FIELDS = """struct Rows { int from; int to; };
inline void move(Rows r) { TT_SFPLOAD(0, 4, 3, r.from); TT_SFPSTORE(0, 4, 3, r.to); }
inline void put() { move({0, 64}); }
"""
SWAPPED = {"int from; int to;": "int to; int from;", "{0, 64}": "{64, 0}"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("header", "edits", "files", "status"),
    [
        (SCRATCH, {"= 64": "= 128"}, {}, 0),
        (SCRATCH + THROUGH_A_LOCAL, {"= 64": "= 128"}, {}, 3),
        (SCRATCH, {"= 64": "= 128"}, {"o.h": f'#include "k.h"\n{THROUGH_A_LOCAL}'}, 3),
        (SCRATCH, {"= 64": "= 128"}, {"o.h": f"constexpr int ROW = 0;\n{THROUGH_A_LOCAL}"}, 0),
        (FIELDS, SWAPPED, {}, 0),
        (FIELDS + "inline void other() { move({4, 8}); }", SWAPPED, {}, 3),
    ],
    ids=["alone", "local", "includer", "namesake", "fields", "other list"],
)
def test_code_with_no_entry_may_use_a_changed_declaration(diff, header, edits, files, status):
    assert diff(header, edits, table("put", "put();"), files=files).status == status


TWO_OPERATIONS = """using namespace ckernel;
inline void setup() { TTI_SFPLOADI(0, 2, 3); TTI_SFPCONFIG(0, 12, 0); }
inline void fill() { TTI_SFPSTORE(9, 4, 3, 0); }
inline void mask() { TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPAND(0, 12, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); }
"""
STEP = "addr_mod_t{.srca = {.incr = 0}, .srcb = {.incr = 0}, .dest = {.incr = 2}}.set(ADDR_MOD_%d);"
STAY = STEP.replace("incr = 2", "incr = 0") % 7
OVERWRITE = "TTI_SFPLOADI(0, 2, 4); TTI_SFPCONFIG(0, 12, 0);"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("init", "ending", "status"),
    [
        ("setup();", STEP % 7 + STAY, 0),
        ("setup();", STEP % 7, 3),
        (" setup( );", OVERWRITE, 3),
        (STEP % 6 + "setup();", OVERWRITE, 3),
        ("TTI_SFPLOADI(0, 2, 3); TTI_SFPCONFIG(0, 12, 0);", OVERWRITE, 0),
    ],
    ids=["restored", "the launcher's modifier", "other spaces", "a longer init", "an init of its own"],
)
def test_an_init_is_common_however_it_is_spelled(diff, init, ending, status):
    tables = table("fill", "fill();", f'init = "{init}"'), table("mask", "mask();", 'init = "setup();"')
    edit = {"TTI_SFPSTORE(9, 4, 3, 0);": f"{STAY} TTI_SFPSTORE(9, 4, 3, 0); {ending}"}
    run = diff(TWO_OPERATIONS, edit, *tables)
    assert (run.status, "Add an entry that calls both" in run.out) == (status, bool(status)), run.out + run.err


INVERT = """template <int ROWS> inline void invert() {
    for (int d = 0; d < ROWS; d++) { TTI_SFPLOAD(0, 4, 3, 0); TTI_SFPNOT(0, 0, 0, 0); TTI_SFPSTORE(0, 4, 3, 0); STEP }
}
inline void twice() { invert<1>(); invert<2>(); }
""".replace("STEP", "TTI_INCRWC(0, 2, 0, 0);")


@pytest.mark.parametrize(
    ("edit", "status"),
    [
        ({"TTI_INCRWC(0, 2, 0, 0);": ""}, 3),
        ({"0, 0, 0); TTI_SFPSTORE(0": "0, 1, 0); TTI_SFPSTORE(1"}, 3),
        ({"TTI_SFPNOT": "TTI_REPLAY(0, 1, 1, 1); TTI_SFPNOT"}, 3),
        ({"TTI_INCRWC": "TTI_SFPNOT(0, 0, 0, 0); TTI_INCRWC"}, 3),
        ({"d < ROWS": "d < 1"}, 3),
        ({"TTI_SFPNOT": "TTI_SFPNOP; TTI_SFPNOT"}, 0),
    ],
    ids=["counter", "register", "replay slot", "value", "parameter", "harmless"],
)
def test_a_caller_with_no_entry_may_mind_what_the_launcher_does_not(diff, edit, status):
    run = diff(INVERT, edit, table("invert", "invert<1>();"))
    assert (run.status, "gets to `twice`" in run.out) == (status, bool(status))
