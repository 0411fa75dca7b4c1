"""A manifest's `assume` lines mean what they do in numpy."""

import numpy as np
import pytest

from verifier.base.errors import InputError
from verifier.base.formats import BF16, FP32, INT32, UINT16, edge_values
from verifier.spec.assumptions import Assumption
from verifier.terms import Evaluator, var
from verifier.terms.inlining import inline
from verifier.terms.operators import dtype

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def condition(text, *formats):
    inputs = [var(name, format.width) for name, format in zip("ab", formats, strict=True)]
    assumption = Assumption(text)
    named = len(assumption.names)
    return inputs, inline([assumption.over(*formats[:named])(inputs[:named])])


@pytest.mark.parametrize("format", [BF16, FP32, UINT16, INT32], ids=lambda format: format.name)
@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("0 <= a < 2", lambda a, b: (a >= 0) & (a < 2)),
        ("a == b or b > 0x20", lambda a, b: (a == b) | (b > 32)),
        (" a != b and not a >= b", lambda a, b: (a != b) & ~(a >= b)),
        ("finite(a) and not nan(b)", lambda a, b: np.isfinite(a) & ~np.isnan(b)),
        ("zero(a) or negative(b)", lambda a, b: (a == 0) | np.signbit(b)),
        ("-0.3 < a <= 1.0001 or 1e39 <= b", lambda a, b: (a > -0.3) & (a <= 1.0001) | (b >= 1e39)),
        ("1e-50 > a > -1e39 and b >= 257.5", lambda a, b: (a < 1e-50) & (a > -1e39) & (b >= 257.5)),
        ("a > -inf and 0.99999999 < b < inf", lambda a, b: (a > -np.inf) & (b > 0.99999999) & (b < np.inf)),
        ("a < -1e-50 or b < -inf", lambda a, b: (a < -1e-50) | (b < -np.inf)),
        ("subnormal(a)", lambda a, b: (a != 0) & (abs(a) < 2.0**-126)),
    ],
)
def test_meaning(format, text, meaning):
    bits = np.meshgrid(*[np.array(edge_values(format), dtype(format.width))] * 2)
    (holds,) = Evaluator(*condition(text, format, format))(bits)
    assert (holds == meaning(*[np.vectorize(lambda x: float(format.decode(int(x))))(grid) for grid in bits])).all()


@pytest.mark.parametrize(
    ("text", "format", "message"),
    [
        ("a <", FP32, "invalid syntax"),
        ("1 < 2", FP32, "names no input"),
        ("a", FP32, "is not a comparison"),
        ("a in (1, 2)", FP32, "is not a comparison"),
        ("finit(a)", FP32, "did you mean 'finite'"),
        ("a + 1 < b", UINT16, r"`a \+ 1` is not an input's name"),
        ("a < b", FP32, "an input of its format"),
        ("a == 257", BF16, "bf16 cannot hold 257: it would become 256.0"),
        ("a != 65536", UINT16, "uint16 cannot hold 65536"),
        ("0.5 == a", INT32, "int32 cannot hold 0.5"),
        ("a == 1e39", FP32, "is no fp32 number"),
        ("a < '5'", INT32, "is not an input's name or a number"),
    ],
)
def test_mistakes(text, format, message):
    with pytest.raises(InputError, match=message):
        condition(text, format, UINT16)
