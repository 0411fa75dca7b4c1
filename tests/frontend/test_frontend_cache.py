"""A cached program is used only while everything that it came from is unchanged."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from verifier.base import store
from verifier.frontend import driver, preludes

pytestmark = pytest.mark.usefixtures("own_cache")

HEADER = """#include "value.h"
#if __has_include("extra.h")
#include "extra.h"
#endif
inline void kernel(unsigned chunk) { TT_SFPLOADI(0, 2, VALUE + (chunk << 16)); }
"""


@pytest.fixture
def project(make, tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/value.h").write_text("#define VALUE 1\n")
    (tmp_path / "kernel.h").write_text(HEADER)
    return lambda **settings: make(source="kernel.h", includes=("lib",), use_cache=True, **settings)


def value(program):
    return program.calls[0][0].bits & 0xFFFF


def test_hit_gives_the_same_program_without_compiling(project, tmp_path, monkeypatch):
    first = project(chunks=3, init="TTI_NOP;")
    (tmp_path / "report.json").write_text("{}")
    monkeypatch.delattr(driver, "compile_kernel")
    assert project(chunks=3, init="TTI_NOP;") == first


def test_edit_that_keeps_size_and_time_is_seen(project, tmp_path):
    header = tmp_path / "lib/value.h"
    before = header.stat()
    assert value(project()) == 1
    header.write_text("#define VALUE 2\n")
    os.utime(header, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value(project()) == 2


@pytest.mark.parametrize("name", ["value.h", "lib/extra.h"])
def test_new_file_that_would_be_included_is_seen(project, tmp_path, name):
    assert value(project()) == 1
    (tmp_path / name).write_text("#undef VALUE\n#define VALUE 3\n")
    assert value(project()) == 3


def test_settings_and_chip_are_in_the_key(make):
    call = "TT_SFPLOAD(0, 0, 1, DST_32BIT + STEP);"
    settings = [{}, {"dst_bits": 32}, {"chip": "blackhole"}, {"defines": {"STEP": "2"}}]
    programs = [make(call, use_cache=True, **{"defines": {"STEP": "0"}} | each) for each in settings]
    assert [value(program) for program in programs] == [0x4000, 0x4001, 0x2000, 0x4002]


def test_edit_during_the_build_is_not_cached(project, tmp_path, monkeypatch):
    compile_kernel = driver.compile_kernel

    def compile_then_edit(*arguments):
        compiled = compile_kernel(*arguments)
        (tmp_path / "lib/value.h").write_text("#define VALUE 4\n")
        return compiled

    with monkeypatch.context() as patch:
        patch.setattr(driver, "compile_kernel", compile_then_edit)
        assert value(project()) == 1
    assert value(project()) == 4


def test_corrupt_entry_is_rebuilt(project, own_cache):
    first = project()
    (entry,) = (own_cache / "programs").iterdir()
    entry.write_bytes(entry.read_bytes()[:-9])
    assert project() == first


def test_store_returns_only_whole_entries_under_their_own_key(own_cache):
    store.save("things", "a", b"first\n")
    (entry,) = (own_cache / "things").iterdir()
    whole = entry.read_bytes()
    assert store.load("things", "a") == b"first\n"
    for damaged in (b"", whole[:-1], whole + b"x", whole.replace(b"first", b"frost")):
        entry.write_bytes(damaged)
        assert store.load("things", "a") is None
    store.save("things", "b", b"second")
    (other,) = set((own_cache / "things").iterdir()) - {entry}
    other.replace(entry)
    assert store.load("things", "a") is None


def test_store_with_writers_racing():
    def write_then_read(number):
        store.save("things", "key", bytes([number]) * 100_000)
        return store.load("things", "key")

    with ThreadPoolExecutor(4) as pool:
        assert all(data == data[:1] * 100_000 for data in pool.map(write_then_read, range(40)))


def test_unwritable_cache_is_only_slower(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TENSIX_VERIFY_CACHE", str(tmp_path / "kernel.h"))
    assert value(project()) == 1


def test_digest_depends_on_boundaries():
    assert store.digest(b"ab", b"c") != store.digest(b"a", b"bc")


def test_a_header_that_a_macro_asks_about_is_noticed(project, tmp_path):
    (tmp_path / "kernel.h").write_text('#define EXTRA "extra.h"\n' + HEADER.replace('"extra.h"', "EXTRA"))
    before = project()
    (tmp_path / "extra.h").write_text("#undef VALUE\n#define VALUE 2\n")
    assert project().calls != before.calls


def test_a_precompiled_prelude_follows_its_headers(make, tmp_path):
    """The prelude includes `lltt.h`, and the manifest's folder comes first."""
    call = "TT_SFPLOADI(0, 2, VALUE);"
    header = "#ifndef VALUE\n#define VALUE 1\n#endif\n"
    plain, *precompiled = (make(call, header, tree="ttnn==0.81.1") for _ in range(3))
    assert precompiled == [plain, plain]
    assert any(prelude for prelude in preludes._kept.values())
    for number in (2, 3):
        (tmp_path / "lltt.h").write_text(f"#pragma once\n#define VALUE {number}\n")
        assert [value(make(call, header, tree="ttnn==0.81.1")) for _ in range(2)] == [number, number]
