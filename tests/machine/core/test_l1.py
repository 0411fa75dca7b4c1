from hypothesis import given, settings
from hypothesis import strategies as st

from verifier.machine.core.l1 import L1
from verifier.terms import const, evaluate, var, walk

WIDTHS = st.sampled_from([8, 16, 32])


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(0, 40), WIDTHS, st.binary(min_size=4, max_size=20), st.booleans()), max_size=4))
def test_l1_is_bytes_in_little_endian_order(writes):
    l1, plain, inputs = L1(zeroed=True), bytearray(80), {}
    for address, width, data, symbolic in writes:
        data = data[: len(data) // 4 * 4]
        plain[address : address + len(data)] = data
        numbers = [int.from_bytes(data[at : at + width // 8], "little") for at in range(0, len(data), width // 8)]
        terms = [var(f"x{number}", width) if symbolic else const(number, width) for number in numbers]
        inputs |= zip(terms, numbers, strict=True)
        l1.write(address, terms)
    for address, width in ((0, 4), (1, 8), (3, 16), (0, 32), (14, 32)):
        terms = l1.read(address, width, 64 * 8 // width)
        found, whole = evaluate(walk(terms), inputs), int.from_bytes(plain[address:], "little")
        assert [found[term] for term in terms] == [whole >> at & (1 << width) - 1 for at in range(0, 64 * 8, width)]
