"""`[sequence.NAME]` in a manifest."""

import shutil
from pathlib import Path

import pytest

from verifier.apps.planning import plan
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted

KERNELS = """
[defaults]
chips = ["wormhole", "blackhole"]
[kernel]
set.call = "TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 11, 0);"
use = { call = "TTI_SFPSTORE(11, 0, sfpi::SFPLOAD_ADDR_MODE_NOINC, 0);", formats = ["bf16", "fp32"] }
old = { call = "TTI_NOP;", chips = ["grayskull"] }
[sequence]
"""


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ('s.kernels = ["set"]', "length >= 2"),
        ('s.kernels = ["set", "uze"]', "'use'"),
        ('s.kernel = ["set", "use"]', "'kernels'"),
        ('s.kernels = ["set", "old"]', "no chip in common"),
        ('s = { kernels = ["set", "use"], chips = ["grayskull"] }', "not all of its kernels"),
        ('s = { kernels = ["set", "use"], known.frame = "" }', "frame"),
        ('use.kernels = ["set", "use"]', "a kernel has this name"),
    ],
)
def test_a_bad_table_is_an_error_with_its_place(cli, project, table, cause):
    project({"verify.toml": KERNELS + table})
    outcome = cli("check")
    assert (outcome.status, "verify.toml: [sequence." in outcome.err, cause in outcome.err) == (2, True, True)


def test_the_last_kernel_chooses_the_formats(project):
    folder = project({"verify.toml": KERNELS + 'both.kernels = ["set", "use"]'})
    jobs = plan([Manifest(folder / "verify.toml")], Wanted(chips=["blackhole"], patterns=["both"]))
    assert [[subject.format for subject in job.subjects.values()] for job in jobs] == [["bf16"] * 2, ["bf16", "fp32"]]


def test_a_saved_counterexample_runs_first(cli, project):
    project({"verify.toml": KERNELS + 'both = { kernels = ["set", "use"], chips = ["wormhole"] }'})
    found = cli("check", "-k", "both").result("isolated", format="bf16")["counterexample"]
    Path("regressions").mkdir()
    shutil.copy(found["file"], "regressions")
    again = cli("check", "-k", "both").result("isolated", format="bf16")
    assert (again["method"], again["counterexample"]["faults"]) == ("saved counterexample", found["faults"])


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("static int calls; negate(); if (++calls == 3) TTI_SFPSETCC(0, 0, 0, 0);", "negate();"),
        ("TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 11, 0);", "negate(); store(11, 64);"),
    ],
    ids=["past the calls of its own check", "outside the spec's tiles"],
)
def test_a_leak_that_the_kernels_own_checks_do_not_reach(negate, cli, earlier, later):
    manifest = f"""
        defaults = {{ source = "negate.h", chips = ["wormhole"], formats = ["fp32"], chunks = 1 }}
        kernel.earlier = {{ call = "{earlier}" }}
        kernel.later = {{ call = "{later}", spec = "negated" }}
        sequence.both = {{ kernels = ["earlier", "later"] }}
    """
    negate(files={"verify.toml": manifest})
    assert cli("check", "-k", "both").result("isolated")["verdict"] == "refuted"


def test_an_earlier_kernel_is_called_as_often_as_its_chunks_allow(project, cli):
    late = "static int calls; TTI_NOP; if (++calls == 5000) { TTI_SFPLOADI(0, 0, 0x4000); TTI_SFPCONFIG(0, 11, 0); }"
    more = f's.kernels = ["late", "use"]\n[kernel.late]\ncall = "{late}"\nchunks = 5000\n'
    project({"verify.toml": KERNELS + more})
    assert cli("check", "-k", "s", "--chip", "wormhole").result("isolated", format="bf16")["verdict"] == "refuted"


def test_an_earlier_kernel_runs_in_each_of_its_formats(project, cli):
    header = """#include "ckernel.h"
inline void a() { TTI_SFPSTORE(9, 0, 3, 0); if (DST_32BIT) { TTI_SFPLOADI(0, 0, 0x3f00); TTI_SFPCONFIG(0, 11, 0); } }
inline void b() { TTI_SFPMOV(0, 11, 0, 0); TTI_SFPSTORE(0, 0, 3, 0); }"""
    manifest = """
        defaults = { source = "k.h", chips = ["wormhole"] }
        kernel.a = { call = "a();", formats = ["bf16", "fp32"] }
        kernel.b = { call = "b();", formats = ["bf16", "fp32"] }
        sequence.both = { kernels = ["a", "b"] }
    """
    project({"k.h": header, "verify.toml": manifest})
    assert cli("check", "-k", "both").verdicts(format="bf16") == {"isolated": "refuted"}
