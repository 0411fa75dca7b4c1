"""Random vector kernels as C++, and for those of integers, what they compute."""

from random import Random

import numpy as np

INPUTS = 3
_ARITHMETIC = {"+": np.add, "-": np.subtract, "&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}
_RELATIONS = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal, "==": np.equal}
_RELATIONS |= {"!=": np.not_equal}
_FLOAT_CONSTANTS = ["2.0f", "1.0f", "-1.0f", "0.0f", "0.3f", "-0.5f", "vConst1", "vConstNeg1", "1e30f"]


class IntegerKernel:
    """Each method returns C++ and what that gives. Values stay far below 2^31, so no comparison overflows."""

    def __init__(self, seed, variables, inputs):
        self._random = Random(seed)
        self._values = [inputs[number % INPUTS] + number for number in range(variables)]
        cell = "dst_reg[{}].mode<DataLayout::I32>()".format
        lines = [f"vInt v{n} = vInt({cell(32 * (n % INPUTS))}) + {n};" for n in range(variables)]
        lines += [self._block(np.ones(len(inputs[0]), bool), 3) for _ in range(3)]
        self.body = "\n".join([*lines, *(f"{cell(2 * n)} = v{n};" for n in range(variables))])
        self.results = self._values  # Variable n is in row 4n.

    def _variable(self):
        number = self._random.randrange(len(self._values))
        return f"v{number}", self._values[number]

    def _expression(self, depth):
        if not depth:
            return self._variable()
        symbol = self._random.choice(list(_ARITHMETIC))
        (left, a), constant = self._expression(depth - 1), self._random.choice([0, 1, -3, 70000])
        right, b = self._expression(depth - 1) if self._random.random() < 0.7 else (f"({constant})", constant)
        return f"({left} {symbol} {right})", _ARITHMETIC[symbol](a, b)

    def _condition(self, depth):
        kind = self._random.choice(["&&", "||", "!", "", ""]) if depth else ""
        if kind == "!":
            text, holds = self._condition(depth - 1)
            return f"!({text})", ~holds
        if kind:
            (left, a), (right, b) = self._condition(depth - 1), self._condition(depth - 1)
            return f"({left} {kind} {right})", a & b if kind == "&&" else a | b
        relation = self._random.choice(list(_RELATIONS))
        (left, a), (right, b) = self._variable(), self._random.choice([self._variable(), ("0", 0), ("2", 2)])
        return f"{left} {relation} {right}", _RELATIONS[relation](a, b)

    def _block(self, enabled, depth):
        return " ".join(self._statement(enabled, depth) for _ in range(self._random.randint(1, 3)))

    def _statement(self, enabled, depth):
        if not depth or self._random.random() < 0.5:
            number, (text, value) = (
                self._random.randrange(len(self._values)),
                self._expression(self._random.randint(0, 2)),
            )
            self._values[number] = np.where(enabled, value, self._values[number])
            return f"v{number} = {text};"
        parts = []
        for keyword in ["v_if", "v_elseif"][: self._random.randint(1, 2)]:
            text, holds = self._condition(2)
            parts.append(f"{keyword} ({text}) {{ {self._block(enabled & holds, depth - 1)} }}")
            enabled = enabled & ~holds
        if self._random.random() < 0.5:
            parts.append(f"v_else {{ {self._block(enabled, depth - 1)} }}")
        return " ".join([*parts, "v_endif;\n"])


def float_kernel(seed):
    """A body of sums, products and comparisons of the variables a, b and c, which fits eight registers."""
    random = Random(seed)

    def expression(depth):
        if not depth:
            return random.choice("abc")
        left, constant = expression(depth - 1), random.choice(_FLOAT_CONSTANTS)
        right, symbol = random.choice([expression(random.randrange(depth)), constant]), random.choice("**++-")
        sides = (right, left) if random.random() < 0.3 else (left, right)
        return f"{random.choice(['', '', '', '-'])}({sides[0]} {symbol} {sides[1]})"

    def assignment():
        return (
            f"{random.choice('abc')} {random.choice(['=', '=', '+=', '-=', '*='])} {expression(random.randint(1, 3))};"
        )

    def comparison():
        return f"{random.choice('abc')} {random.choice(list(_RELATIONS))} {random.choice(['a', 'b', '0.0f', '0.5f'])}"

    def statement():
        if random.random() < 0.6:
            return assignment()
        condition = random.choice([comparison(), f"{comparison()} {random.choice(['&&', '||'])} {comparison()}"])
        return f"v_if ({condition}) {{ {assignment()} }} v_else {{ {assignment()} }} v_endif;"

    return "\n".join([statement(), statement(), "dst_reg[0] = a; dst_reg[2] = b; dst_reg[4] = c;"])
