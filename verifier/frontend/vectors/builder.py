"""Collects operations in order, and follows the flags as the vendor's compiler does."""

from collections.abc import Hashable
from typing import NamedTuple

from verifier.base.program import Location
from verifier.frontend.vectors.operations import OLD, Operation, Value
from verifier.frontend.vectors.rules import UNSET_VALUES, Rules


class _Scope(NamedTuple):
    narrowings: int = 0  # The changes to the flags that are in force.
    nest: int = 0  # Grows when a `v_if` begins after another has ended.


class Builder:
    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.operations: list[Operation] = []
        self.stack: tuple[Location, ...] = ()
        self.block: Hashable = None
        self.pressure = 0
        self._flag_changes = 0
        self._scope = _Scope()
        self._outer: list[_Scope] = []
        self._nests, self._descending = 0, False
        self._births: dict[Value, _Scope] = {}  # Where the variable that holds each value got its first one.
        self._assigned: set[Value] = set()

    def add(self, name: str, inputs: dict[str, Value] | None = None, **fields: int) -> Operation:
        op = Operation(name, fields, stack=self.stack, block=self.block, flag_changes=self._flag_changes)
        op.under_pressure = self.pressure > 0
        op.take(inputs or {})
        self.operations.append(op)
        if op.sets_flags:
            self._flag_changes += 1
            self._scope = self._scope._replace(narrowings=self._scope.narrowings + 1)
        return op

    def compare(self) -> None:
        """The vendor's compiler changes the flags here, though we wait for the rest of the condition."""
        self._flag_changes += 1

    def born(self, value: Value) -> Value:
        self._births[value] = self._scope
        return value

    def compute(self, name: str, inputs: dict[str, Value] | None = None, **fields: int) -> Value:
        return self.born(self.add(name, inputs, **fields).add_result())

    def constant(self, bits: int) -> Value:
        value = self.compute("constant", imm=bits)
        value.bits = bits
        return value

    def push(self) -> None:
        self.add("push")
        self._outer.append(self._scope)
        self._nests += not self._descending
        self._scope, self._descending = self._scope._replace(nest=self._nests), True

    def pop(self) -> None:
        self.add("pop")
        self._scope, self._descending = self._outer.pop(), False

    def assign(self, old: Value, new: Value) -> Value:
        """The old value stays in the disabled lanes only if the flags have narrowed since the variable's first."""
        value = self._merged(old, new)
        self._assigned.add(value)
        return value

    def _merged(self, old: Value, new: Value) -> Value:
        birth = self._births[old]
        is_first = old.maker is not None and old.maker.name == "unset"
        if self._scope.narrowings <= birth.narrowings and self._scope.nest <= birth.nest:
            return new
        if is_first and not self.rules.has(UNSET_VALUES):
            return new
        maker = new.maker
        if maker is None or new in self._assigned or not self._can_merge(maker):
            maker = self.add("SFPMOV", {"vc": new})
            new = maker.add_result()
        if not is_first:
            maker.take(maker.inputs | {OLD: old})
            new.bits = None
        self._births[new] = birth
        return new

    def _can_merge(self, op: Operation) -> bool:
        """Whether the operation itself can write the variable."""
        is_plain = op.name not in ("read", "unset", "SFPSWAP", "SFPTRANSP") and not op.sets_flags
        return op is self.operations[-1] and is_plain
