"""Conditions become changes to the flags, which can only narrow, or be complemented within the enclosing `v_if`."""

from typing import NamedTuple

from verifier.chip.description import Chip
from verifier.frontend.vectors.builder import Builder
from verifier.frontend.vectors.operations import MINUS_ONE, Value
from verifier.frontend.vectors.rules import (
    EXCHANGED_SIDES,
    KEEPS_ZERO_COUNTS,
    RUN_TIME_SCALARS,
    TESTS_OPERAND,
    TOTAL_ORDER,
)

_OPPOSITE = {"<": ">=", ">=": "<", ">": "<=", "<=": ">", "==": "!=", "!=": "=="}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}
_SETCC_MODES = {"<": 0, "!=": 2, ">=": 4, "==": 6}  # Of a value against zero, by its bits.
_SUBTRACT, _SET_FLAGS, _SIGN_GIVEN = 6, 1, 1  # Modes of SFPIADD, of SFPGT and SFPLE, and of SFPSETSGN.
_INTEGERS, _FLOATS = 0, 1  # What is compared. Else it is signs and magnitudes.
RELATIONS = frozenset(_OPPOSITE)


class Comparison(NamedTuple):
    relation: str
    left: Value
    right: Value
    kind: int
    with_scalar: bool


class Junction(NamedTuple):
    needs_both: bool
    left: "Condition"
    right: "Condition"


Condition = Comparison | Junction


def opposite(condition: Condition) -> Condition:
    """As the compiler sees it. For a NaN, or where a difference overflows, it need not be the complement."""
    if isinstance(condition, Comparison):
        return condition._replace(relation=_OPPOSITE[condition.relation])
    return Junction(not condition.needs_both, opposite(condition.left), opposite(condition.right))


class Conditions:
    def __init__(self, builder: Builder, chip: Chip) -> None:
        self._builder, self._rules, self._chip = builder, builder.rules, chip

    def require(self, condition: Condition) -> bool:
        """Narrows the flags. Returns whether that takes a complement, which forgets the narrowing before it."""
        if isinstance(condition, Comparison):
            return self._compare(condition)
        if not condition.needs_both:
            self.require(opposite(condition))
            self._builder.add("SFPCOMPC")
            return True
        complemented = self.require(condition.left)
        if self._complements(condition.right):
            self._test(self.truth(condition.right), "!=")
        else:
            self.require(condition.right)
        return complemented

    def truth(self, condition: Condition) -> Value:
        """1 where the condition holds, else 0."""
        builder = self._builder
        false = builder.constant(0)
        builder.push()
        self.require(condition)
        value = builder.assign(false, builder.constant(1))
        builder.pop()
        return value

    def _complements(self, condition: Condition) -> bool:
        if isinstance(condition, Junction):
            return not condition.needs_both or self._complements(condition.left)
        return condition.relation == "<=" and not self._is_native(condition) and not self._rules.has(EXCHANGED_SIDES)

    def _is_native(self, comparison: Comparison) -> bool:
        is_ordering = comparison.kind != _INTEGERS and comparison.relation not in ("==", "!=")
        return is_ordering and "compare" in self._chip.features and self._rules.has(TOTAL_ORDER)

    def _compare(self, comparison: Comparison) -> bool:
        relation, left, right = comparison.relation, comparison.left, comparison.right
        if self._is_native(comparison):
            if relation in ("<", ">="):
                relation, left, right = _MIRRORED[relation], right, left
            self._builder.add("SFPGT" if relation == ">" else "SFPLE", {"vd": left, "vc": right}, mode=_SET_FLAGS)
            return False
        if relation in (">", "<=") and self._rules.has(EXCHANGED_SIDES):
            comparison = comparison._replace(relation=_MIRRORED[relation], left=right, right=left, with_scalar=False)
        difference = self._difference(comparison)
        if comparison.relation in _SETCC_MODES:
            self._test(difference, comparison.relation)
            return False
        self._test(difference, ">=")
        self._test(difference, "!=")
        if relation == "<=":
            self._builder.add("SFPCOMPC")
        return relation == "<="

    def _difference(self, comparison: Comparison) -> Value:
        left, right = comparison.left, comparison.right
        is_equality = comparison.relation in ("==", "!=")
        if comparison.kind != _FLOATS or (is_equality and self._rules.has(TOTAL_ORDER)):
            if right.bits == 0:
                return self._tested_for_zero(left) if is_equality else left
            return self._builder.compute("SFPIADD", {"vc": left, "vd": right}, mode=_SUBTRACT)
        # Without the subtraction, -0 and subnormals are not zero.
        sees_zero = right.bits == 0 and (comparison.with_scalar or self._rules.has(EXCHANGED_SIDES))
        if sees_zero and (right.literal or not self._rules.suppose(RUN_TIME_SCALARS)):
            return left
        return self._builder.compute("SFPMAD", {"va": right, "vb": Value(register=MINUS_ONE), "vc": left})

    def _tested_for_zero(self, value: Value) -> Value:
        """Older compilers let SFPLZ set the flags where they can, though it tests its operand."""
        counter = value.maker
        if not counter or counter.name != "SFPLZ" or self._rules.has(KEEPS_ZERO_COUNTS):
            return value
        if not self._rules.suppose(TESTS_OPERAND):
            return value
        operand = counter.inputs["vc"]
        return self._builder.compute("SFPSETSGN", {"vc": operand}, mode=_SIGN_GIVEN) if counter.mode else operand

    def _test(self, value: Value, relation: str) -> None:
        self._builder.add("SFPSETCC", {"vc": value}, mode=_SETCC_MODES[relation])
