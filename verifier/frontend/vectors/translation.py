"""From a trace to operations on values."""

from collections import Counter
from collections.abc import Hashable

from verifier.base.errors import InputError
from verifier.base.program import Word
from verifier.chip.description import Chip
from verifier.frontend.vectors.builder import Builder
from verifier.frontend.vectors.conditions import RELATIONS, Comparison, Condition, Conditions, Junction, opposite
from verifier.frontend.vectors.operations import FIRST_TEMPLATE, MINUS_ONE, NEGATE, ONE, ZERO, Operation, Value
from verifier.frontend.vectors.records import Record, Trace
from verifier.frontend.vectors.refusals import place, refusal
from verifier.frontend.vectors.rules import (
    FIXED_CONSTANTS,
    RUN_TIME_SCALARS,
    STORES_CONSTANTS,
    SWAP_RESULTS,
    UNSIGNED_BITS,
    Rules,
)

_REGISTERS_BY_BITS = {0: ZERO, 0x3F800000: ONE, 0xBF800000: MINUS_ONE}
_BF16, _FP16 = 0, 1  # Modes of SFPLOADI.
_PLAIN_UNSIGNED, _UNCONVERTED, _CONVERTED = 16, 4, 12  # Modes of SFPLOAD and SFPSTORE. The first is our header's.
_IMMEDIATE = 1  # SFPSETMAN's mode.
_ROTATE, _SHIFT_LANES = 3, 4  # Modes of SFPSHFT2.
_READ_SETTING, _GENERATOR = 8, 9  # SFPMOV's mode, and the setting.
# The operands that these instructions have beside the kernel's.
_IMPLIED = {"SFPADD": {"va": ONE}, "SFPMUL": {"vc": ZERO}, "SFPMUL24": {"vc": ZERO}}


def translate(trace: Trace, chip: Chip, rules: Rules) -> list[Operation]:
    translator = _Translator(chip, rules)
    runs = Counter(item.site for item in trace if isinstance(item, Record))
    rounds: Counter[Hashable] = Counter()
    for item in trace:
        translator.builder.stack = item.stack
        if isinstance(item, Word):
            translator.builder.add("raw").word = item
        else:
            # Two operations of one basic block run equally often, and in turn.
            translator.builder.block = runs[item.site], rounds[item.site]
            rounds[item.site] += 1
            translator.add(item)
    return translator.builder.operations


class _Translator:
    def __init__(self, chip: Chip, rules: Rules) -> None:
        self.builder = Builder(rules)
        self._chip, self._rules = chip, rules
        self._conditions = Conditions(self.builder, chip)
        self._values: dict[int, Value] = {}
        self._tests: dict[int, Condition] = {}
        self._swapped: set[Value] = set()
        self._unspecified: set[Value] = set()
        self._fixed: dict[str, Value] = {}  # The operands that wait for the next instruction.

    def add(self, record: Record) -> None:
        try:
            if record.name in ("and", "or", "not", "require", "truth"):
                self._use_tests(record, {field: self._tests[number] for field, number in record.operands})
            elif value := self._use_values(record, {field: self._values[number] for field, number in record.operands}):
                self._values[record.number] = value
        except KeyError:
            cause = "a vector cannot be kept in memory from one call to the next"
            raise InputError(f"{place(record.stack)}{cause}") from None

    def _use_tests(self, record: Record, tests: dict[str, Condition]) -> None:
        match record.name:
            case "and" | "or":
                self._tests[record.number] = Junction(record.name == "and", tests["vc"], tests["vd"])
            case "not":
                self._tests[record.number] = opposite(tests["vc"])
            case "require":
                self._conditions.require(tests["vc"])
            case "truth":
                self._values[record.number] = self._conditions.truth(tests["vc"])

    def _use_values(self, record: Record, inputs: dict[str, Value]) -> Value | None:
        builder = self.builder
        maker = inputs["vc"].maker if record.name == "assign" else None
        takes_swapped = maker is not None and maker.name == "SFPSWAP"
        if any(value in self._swapped for field, value in inputs.items() if not (takes_swapped and field == "vd")):
            raise refusal(record.stack, "in this release of SFPI, a swap may also change the copies of its operands")
        match record.name:
            case relation if relation in RELATIONS:
                test = Comparison(relation, inputs["vc"], inputs["vd"], record.mode, bool(record.option))
                self._tests[record.number] = test
                builder.compare()
            case "push":
                builder.push()
            case "pop":
                for _ in range(record.imm):
                    builder.pop()
            case "complement":
                builder.add("SFPCOMPC")
            case "pressure":
                builder.pressure += 1 if record.mode else -1
            case "operand":
                self._fixed[f"L{record.imm}"] = inputs["vc"]
            case "write":
                builder.add("write", {f"L{record.imm}": inputs["vc"]})
            case "read" if record.imm >= self._chip.registers:
                return builder.born(Value(register=record.imm, bits=0 if record.imm == ZERO else None))
            case "read":
                return builder.compute("read", vd=record.imm)
            case "unset":
                return builder.compute("unset")
            case "constant":
                return self._constant(record)
            case "assign" if inputs["vc"] in self._unspecified:
                return builder.assign(inputs["vd"], builder.compute("unset"))
            case "assign":
                return builder.assign(inputs["vd"], inputs["vc"])
            case "result":
                assert inputs["vc"].maker
                return builder.born(inputs["vc"].maker.results[record.imm])
            case "subtract":
                return self._subtract(inputs["vd"], inputs["vc"])
            case "mantissa":
                return self._with_short_mantissa(inputs["vc"], inputs["vd"])
            case "SFPSWAP" if not self._rules.has(SWAP_RESULTS):
                return self._swap_in_place(record, inputs)
            case "random":
                return builder.compute("SFPMOV", mode=_READ_SETTING, vc=_GENERATOR)
            case _:
                return self._instruction(record, inputs)
        return None

    def _constant(self, record: Record) -> Value:
        if record.mode == _FP16:
            return self.builder.compute("SFPLOADI", mode=_FP16, imm=record.imm)
        bits = record.imm << 16 if record.mode == _BF16 else record.imm
        if bits in _REGISTERS_BY_BITS and self._rules.has(FIXED_CONSTANTS):
            value = self.builder.born(Value(register=_REGISTERS_BY_BITS[bits], bits=bits))
        else:
            value = self.builder.constant(bits)
        value.literal = bool(record.option)
        value.is_bf16 = record.mode == _BF16
        return value

    def _subtract(self, left: Value, right: Value) -> Value:
        """What `-=` does. Without a mode that negates, it is a multiply-add from the start, and so never fuses."""
        if "negate" not in self._chip.features:
            return self.builder.compute("SFPMAD", {"va": Value(register=MINUS_ONE), "vb": right, "vc": left})
        negated = self.builder.compute("SFPMOV", {"vc": right}, mode=NEGATE)
        return self.builder.compute("SFPADD", {"va": Value(register=ONE), "vb": left, "vc": negated})

    def _with_short_mantissa(self, value: Value, scalar: Value) -> Value:
        if not scalar.literal and self._rules.suppose(RUN_TIME_SCALARS):
            return self.builder.compute("SFPSETMAN", {"vc": value, "vd": scalar})
        return self.builder.compute("SFPSETMAN", {"vc": value}, mode=_IMMEDIATE, imm=scalar.bits or 0)

    def _swap_in_place(self, record: Record, inputs: dict[str, Value]) -> Value | None:
        """The compiler takes the operands to be unchanged, so a copy of one may share its register, or may not."""
        first = self._instruction(record, inputs)
        assert first
        assert first.maker
        for operand, result in zip((inputs["vd"], inputs["vc"]), first.maker.results, strict=True):
            if operand.register is None:
                self._swapped.add(operand)
            else:  # The instruction may name the constant register itself, which then keeps its value.
                self._unspecified.add(result)
        return first

    def _instruction(self, record: Record, inputs: dict[str, Value]) -> Value | None:
        name, builder = record.name, self.builder
        implied = {field: Value(register=number) for field, number in _IMPLIED.get(name, {}).items()}
        inputs, self._fixed = implied | inputs | self._fixed, {}
        fields = {"mode": record.mode, "imm": record.imm}
        is_template = name == "SFPSTORE" and (inputs["vd"].register or 0) >= FIRST_TEMPLATE
        if is_template and not self._rules.has(STORES_CONSTANTS):
            inputs["vd"] = builder.compute("unset")
        if name in ("SFPLOAD", "SFPSTORE"):
            fields = {"mode": self._cell_mode(record.mode), "modifier": record.option, "address": record.imm}
        elif name == "SFP_STOCH_RND":
            fields["rounding"] = record.option
        elif name == "SFPCONFIG":
            fields = {"vd": record.imm}
        elif name == "SFPSHFT2" and record.mode == _SHIFT_LANES and "lane-shift-leftover" in self._chip.errata:
            builder.add(name, {"vc": Value(register=ZERO)}, mode=_ROTATE, vd=ZERO)  # So that zeros are left over.
        op = builder.add(name, inputs, **fields)
        count = {"SFPSTORE": 0, "SFPCONFIG": 0, "SFPSWAP": 2, "SFPTRANSP": 4}.get(name, 1)
        results = [builder.born(op.add_result()) for _ in range(count)]
        return results[0] if results else None

    def _cell_mode(self, mode: int) -> int:
        if mode != _PLAIN_UNSIGNED:
            return mode
        converts = "load_twos_complement" in self._chip.features and not self._rules.has(UNSIGNED_BITS)
        return _CONVERTED if converts else _UNCONVERTED
