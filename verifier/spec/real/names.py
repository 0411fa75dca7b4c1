"""The function that a kernel's name suggests, for `init` to propose."""

import re

from verifier.spec.real.expression import function_names

_FILLERS = re.compile(r"ckernel|sfpu|llk|math|eltwise|calculate|unary|appx|approx|accurate|fast|body|impl|h|\d+[bc]")
# Those that are no function of the expressions by that very name. Parameters have PyTorch's defaults.
_EXPRESSIONS = {
    "exponential": "exp(a)",
    "sine": "sin(a)",
    "cosine": "cos(a)",
    "tangent": "tan(a)",
    "cube_root": "cbrt(a)",
    "recip": "1 / a",
    "reciprocal": "1 / a",
    "square": "a * a",
    "negative": "-a",
    "identity": "a",
    "add1": "a + 1",
    "elu": "a if a > 0 else expm1(a)",
    "celu": "a if a > 0 else expm1(a)",
    "selu": "1.0507009873554805 * (a if a > 0 else 1.6732632423543772 * expm1(a))",
    "mish": "a * tanh(softplus(a))",
    "hardmish": "a * clip(a / 2 + 1, 0, 1)",
    "hardsigmoid": "clip(a / 6 + 0.5, 0, 1)",
    "softsign": "a / (1 + abs(a))",
    "logsigmoid": "-softplus(-a)",
    "tanhshrink": "a - tanh(a)",
    "tanh_derivative": "1 / cosh(a)**2",
    "gelu_tanh": "a * sigmoid(sqrt(8 / pi) * (a + 0.044715 * a**3))",
    "gelu_derivative": "erfc(-a / sqrt(2)) / 2 + a * exp(-a * a / 2) / sqrt(2 * pi)",
    "binary_pow": "pow(a, b)",
    "binary_fmod": "fmod(a, b)",
    "binary_remainder": "remainder(a, b)",
    "atan2": "atan2(a, b)",
    "xlogy": "0 if a == 0 and not isnan(b) else a * log(b)",
}
_TAKE_MORE = {"pow", "power", "min", "max", "minimum", "maximum", "fmin", "fmax", "fmod", "remainder", "hypot", "where"}
_TAKE_MORE |= {"clip", "clamp", "copysign", "heaviside", "polygamma", "arctan2"}


def proposed_function(*names: str) -> str | None:
    """From the first of these names, such as a C++ function's and then its header's, that is a known function's."""
    for name in names:
        words = [word for word in re.split(r"[\W_]+", name.lower()) if word and not _FILLERS.fullmatch(word)]
        key = "_".join(words)
        if key in _EXPRESSIONS or key in function_names() - _TAKE_MORE:
            return _EXPRESSIONS.get(key, f"{key}(a)")
    return None
