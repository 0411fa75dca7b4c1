"""The vendor's compiler, whose folder TENSIX_VERIFY_SFPI names. Written for SFPI 6.12, which suits ttnn 0.60.1."""

import os
from collections import Counter
from pathlib import Path

import pytest

from verifier.base.errors import InputError

pytestmark = [
    pytest.mark.sfpi,
    pytest.mark.skipif("TENSIX_VERIFY_SFPI" not in os.environ, reason="run `tox -e sfpi`"),
    pytest.mark.parametrize("chip", ["wormhole", "blackhole"]),
]
COMPILER = os.environ.get("TENSIX_VERIFY_SFPI", "")
TREE = "ttnn==0.60.1"
REPLAY, LOAD, STORE = 0x04, 0x70, 0x72


def executed(stream):
    """The words after replay, since the vendor's compiler adds REPLAY words of its own."""
    words, slots, result = iter(word.bits for word in stream), {}, []
    for bits in words:
        if bits >> 24 != REPLAY:
            result.append(bits)
            continue
        span = range(bits >> 14 & 31, (bits >> 14 & 31) + (bits >> 4 & 63))
        if bits & 1:
            slots |= {slot: next(words) for slot in span}
        if bits & 3 != 1:
            result += [slots[slot] for slot in span]
    return result


def test_vector_kernel_without_a_tree(make, chip):
    header = """inline void kernel(unsigned) {
        sfpi::vFloat x = sfpi::dst_reg[0];
        v_if (x < 0.0f) { x = -x; } v_endif;
        sfpi::dst_reg[1] = x;
    }"""
    (stream,) = make(header=header, chip=chip, compiler=COMPILER).calls
    assert [(word.bits >> 24, word.stack[0].line) for word in (stream[0], stream[-1])] == [(LOAD, 2), (STORE, 4)]
    assert all(word.stack[0].file.endswith("kernel.h") for word in stream)


def test_vendors_vector_kernel(make, chip):
    driver = next(Path(COMPILER).glob("compiler/bin/*-g++"))
    settings = {"tree": TREE, "source": "sfpu/ckernel_sfpu_abs.h", "compiler": str(driver)}
    (stream,) = make("_calculate_abs_<false, 8>(8);", chip=chip, **settings).calls
    counts = Counter(bits >> 24 for bits in executed(stream))
    assert (counts[LOAD], counts[0x7D], counts[STORE]) == (8, 8, 8)


def test_a_header_that_leans_on_the_whole_prelude(make, chip):
    header = "inline void kernel(unsigned) { vFloat x = dst_reg[0]; dst_reg[0] = sfpi::abs(x); }"
    (stream,) = make(header=header, chip=chip, tree=TREE, compiler=COMPILER).calls
    assert [bits >> 24 for bits in executed(stream)] == [LOAD, 0x7D, STORE]


def test_both_compilers_give_the_same_words(make, chip):
    call = "_init_topk(); _bitonic_topk_phases_steps<false, false, 8>(0, 4, 0, 0, 0); sfpi::dst_reg += 3;"
    settings = {"chip": chip, "tree": TREE, "source": "sfpu/ckernel_sfpu_topk.h"}
    ours, theirs = (make(call, compiler=compiler, **settings).calls[0] for compiler in ("", COMPILER))
    assert executed(ours) == executed(theirs)
    assert len(executed(ours)) > 500


def test_programmable_constants_pass_through_register_0(make, chip):
    call = "sfpi::vConstFloatPrgm0 = 0.3f; sfpi::vConstIntPrgm2 = 0x12345678;"
    for compiler in ("", COMPILER):
        words = executed(make(call, chip=chip, compiler=compiler).calls[0])
        assert (words[2], words[5]) == (0x910000C0, 0x910000E0)
        halves = [{bits & 0xFFF0FFFF for bits in pair} for pair in (words[0:2], words[3:5])]  # In either order.
        assert halves == [{0x71003E99, 0x7100999A}, {0x71001234, 0x71005678}]


def test_overflow_and_errors(make, chip):
    (stream,) = make("TTI_SFPLOAD(0, 16, 0, 0);", chip=chip, compiler=COMPILER).calls
    assert "operand 2" in stream[0].overflow
    with pytest.raises(InputError, match=r"<call>:1.*misspelt"):
        make("misspelt();", chip=chip, compiler=COMPILER)
