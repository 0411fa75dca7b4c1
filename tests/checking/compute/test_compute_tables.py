from pathlib import Path

import pytest

from verifier.apps.planning import manifest_jobs
from verifier.base.errors import InputError
from verifier.chip.loading import load_chip
from verifier.frontend.compute.buffers import CircularBuffer
from verifier.frontend.compute.descriptors import descriptors
from verifier.frontend.compute.trees import compute_headers, find_kernel, refuse_ignored_copies
from verifier.run.manifest import Manifest
from verifier.run.wanted import Wanted
from verifier.spec.pages import Span, Window

INPUT, OUTPUT = {"format": "bf16", "pages": 1, "input": True}, {"format": "bf16", "pages": 1}
TABLE = {"tree": "ttnn==0.81.1", "source": "k.cpp", "chips": ["wormhole"], "buffers": {"0": INPUT, "16": OUTPUT}}


def planned(folder=Path(), more=None, **keys):
    tables = {"compute": {"k": TABLE | keys, "other": TABLE}} | (more or {})
    return manifest_jobs(Manifest(folder / "verify.toml", tables), Wanted())


def build(folder=Path(), **keys):
    return planned(folder, **keys)[0].subjects["kernel"].build


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bufers": {}}, "did you mean 'buffers'"),
        ({"buffers": {"64": INPUT}}, "buffers.64: a buffer's key is its number"),
        ({"buffers": {"0": INPUT | {"format": "bf17"}}}, "did you mean 'bf16'"),
        ({"buffers": {"0": INPUT | {"pages": 1000}}}, "L1 has"),
        ({"buffers": {"0": INPUT | {"page_bytes": 20}}}, "multiple of 16"),
        ({"buffers": {"0": OUTPUT | {"fill": 1.0}}}, "input = true"),
        ({"buffers": {"0": INPUT | {"shares": 0}}}, "`shares`"),
        ({"compile_args": {"a b": 1}}, "compile_args"),
        ({"runtime_args": [1 << 32]}, "runtime_args"),
        ({"fidelity": "HiFi5"}, "unknown fidelity"),
        ({"equivalent_to": "k"}, "cycle"),
        ({"equivalent_to": "other", "buffers": {"0": INPUT, "17": OUTPUT}}, "buffer 16 is not the same"),
        ({"equivalent_to": "other", "buffers": {"0": INPUT | {"faces": 2}, "16": OUTPUT}}, "buffer 0 is not the same"),
        ({"equivalent_to": "other", "buffers": {"0": INPUT, "16": OUTPUT | {"scratch": True}}}, "not the same"),
    ],
)
def test_a_bad_table_is_named_with_its_fault(keys, words):
    with pytest.raises(InputError, match=r"\[compute\.k\]") as error:
        planned(**keys)
    assert words in str(error.value)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"kernels": ["k", "nothing"]}, "unknown compute kernel"),
        ({"kernels": ["k", "other"], "interleave": True}, "call"),
    ],
)
def test_a_bad_sequence_is_refused(table, words):
    with pytest.raises(InputError, match=words):
        planned(more={"sequence": {"s": table}})


def test_the_users_source_comes_before_the_trees_file_of_that_name(tmp_path):
    def found(source):
        own = build(tmp_path, source=source)
        return find_kernel(own, compute_headers(own, load_chip("wormhole")))

    assert "operations/pool/generic" in str(found("compute_mpwi.cpp"))
    with pytest.raises(InputError, match="several of that name"):
        found("tilize.cpp")
    (tmp_path / "compute_mpwi.cpp").touch()
    assert found("compute_mpwi.cpp") == tmp_path / "compute_mpwi.cpp"


def test_a_copy_of_a_header_that_the_build_passes_over_is_refused(tmp_path):
    headers = compute_headers(build(tmp_path), load_chip("wormhole"))
    original = headers.find("llk_pack_common.h")
    (tmp_path / original.name).touch()
    with pytest.raises(InputError, match="would be built in place of"):
        refuse_ignored_copies([original], headers)


@pytest.mark.parametrize(
    ("format", "keys", "unpacked", "packed"),
    [
        ("fp32", {}, 5, 5),
        ("fp32", {"dst_bits": 32}, 4, 0),
        ("bfp4", {}, 7, 6),
        ("bfp8", {"precise_bfp": True}, 6, 5),
        ("bfp8", {"precise_bfp": True, "dst_bits": 32}, 6, 0),
        ("fp16", {"dst_bits": 32}, 1, 5),
        ("uint32", {"dst_bits": 32}, 24, 24),
    ],
)
def test_register_formats_are_the_hosts(format, keys, unpacked, packed):
    text = descriptors(build(buffers={"0": INPUT | {"format": format}}, **keys), typed_fidelity=True)
    assert f" unpack_dst_format[] = {{{unpacked}, 255," in text
    assert f" pack_src_format[] = {{{packed}, 255," in text


def test_a_block_tile_has_its_exponents_first():
    spans = Window(CircularBuffer(format="bfp4", pages=2), channels=64).spans()
    assert Span(17, 48, 16, 576 + 64 + 49 * 8, 576 + 49) in spans


STEPS = """\
#include "api/compute/common.h"
#include "api/compute/tile_move_copy.h"
inline void move() {
    cb_wait_front(0, 1); tile_regs_acquire(); copy_tile(0, 0, 0); tile_regs_commit();
    if (POPS) cb_pop_front(0, 1);
    cb_reserve_back(16, 1); tile_regs_wait(); pack_tile(0, 16); tile_regs_release(); cb_push_back(16, 1);
}
inline void clamp() { PACK((llk_pack_relu_config(ReluConfig::zero()))); }
"""
IN_ONE_PROGRAM = """
[defaults]
tree = "ttnn==0.81.1"
source = "steps.h"
chips = ["wormhole"]
startup = "compute_kernel_hw_startup(0, 16); copy_init(0);"
call = "move();"
buffers.0 = { format = "bf16", pages = 2, input = true }
buffers.16 = { format = "bf16", pages = 2 }
[compute.first]
init = "%s"
[compute.second]
[sequence.both]
kernels = ["first", "second"]
interleave = true
"""


@pytest.mark.slow
@pytest.mark.parametrize(("init", "verdict"), [("", "proved"), ("clamp();", "refuted")])
def test_an_interleaved_kernel_must_give_what_it_gives_alone(project, cli, init, verdict):
    project({"steps.h": STEPS.replace("POPS", "true"), "verify.toml": IN_ONE_PROGRAM % init})
    assert cli("check", "-k", "both", "--jobs", "1").verdicts() == {"isolated": verdict}


@pytest.mark.slow
def test_a_kernel_that_the_vendors_compiler_would_build_otherwise_is_refused(project, cli):
    source = STEPS.replace("POPS", "std::is_same_v<uint32_t, unsigned>")
    project({"steps.h": source, "verify.toml": IN_ONE_PROGRAM % ""})
    run = cli("check", "-k", "first", "--jobs", "1")
    assert (run.status, "other instructions than clang" in run.out) == (3, True)
