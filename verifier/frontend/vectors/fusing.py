"""Forms multiply-adds where the vendor's compiler does, since they round once where two instructions round twice.

That compiler also turns a product or sum with a bf16 constant into SFPMULI or SFPADDI. These give the same bits as
the plain instructions, so all that matters here is that they then take no part in fusing.
"""

from functools import cache

from verifier.chip.description import Chip
from verifier.frontend.vectors import rules as changes
from verifier.frontend.vectors.operations import MINUS_ONE, NEGATE, OLD, ONE, ZERO, Operation, Value
from verifier.frontend.vectors.rules import Rules
from verifier.frontend.vectors.source_text import may_branch_between

_NEGATE_PRODUCT, _NEGATE_ADDEND = 1, 2
# The kernel's own two operands, the left one first.
_SIDES = {"SFPMUL": ("va", "vb"), "SFPADD": ("vb", "vc")}


def fuse(operations: list[Operation], chip: Chip, rules: Rules) -> None:
    fuser = _Fuser(operations, rules)
    rewrites = [fuser.fold_identity, fuser.fuse_product, fuser.multiply_by_minus_one]
    if "negate" in chip.features:
        rewrites = [fuser.fold_identity, fuser.absorb_negation, fuser.negate_result, fuser.fuse_product]
    for op in operations:
        while op.name in ("SFPMUL", "SFPADD", "SFPMOV") and any(rewrite(op) for rewrite in rewrites):
            pass


def _is_negation(op: Operation) -> bool:
    return op.name == "SFPMOV" and op.mode == NEGATE


def _rewrite(op: Operation, name: str, mode: int, inputs: dict[str, Value], absorbed: Operation | None = None) -> bool:
    old = op.inputs.get(OLD)
    if absorbed and old in absorbed.results:
        old = absorbed.inputs.get(OLD)
    op.name, op.fields = name, {"mode": mode}
    op.take({field: value for field, value in inputs.items() if field != OLD} | ({OLD: old} if old else {}))
    if absorbed:
        absorbed.take({})
    return True


class _Fuser:
    """Each public method tries one rewrite, and returns whether it applied."""

    def __init__(self, operations: list[Operation], rules: Rules) -> None:
        self._rules = rules
        self._may_branch_between = cache(may_branch_between)
        self._next_users: dict[tuple[Operation, Value], Operation] = {}  # As they are before any rewrite.
        last: dict[Value, Operation] = {}
        for op in operations:
            for value in set(op.inputs.values()):
                if value in last:
                    self._next_users[last[value], value] = op
                last[value] = op

    def fold_identity(self, op: Operation) -> bool:
        if _is_negation(op):
            return self._fold_negation(op, op.inputs["vc"])
        if op.name not in _SIDES or op.mode:
            return False
        rules = self._rules
        for constant, other in self._both_ways(op):
            if op.name == "SFPADD":
                outcomes = {ZERO: (0, other)} if rules.ignores_signed_zeros else {}
            else:
                outcomes = {ONE: (0, other), MINUS_ONE: (NEGATE, other)}
                outcomes |= {ZERO: (0, constant)} if rules.assumes_finite_values else {}
            if constant.register in outcomes and rules.has(changes.IDENTITIES) and self._knows(constant):
                mode, source = outcomes[constant.register]
                return self._become_move(op, mode, source)
        return False

    def _fold_negation(self, op: Operation, source: Value) -> bool:
        opposites = {ONE: MINUS_ONE, MINUS_ONE: ONE} | ({ZERO: ZERO} if self._rules.ignores_signed_zeros else {})
        if source.register in opposites and self._rules.has(changes.IDENTITIES) and self._knows(source):
            return self._become_move(op, 0, Value(register=opposites[source.register]))
        maker = source.maker
        if maker and _is_negation(maker) and self._is_near(maker, op) and self._rules.has(changes.IDENTITIES):
            return self._become_move(op, 0, maker.inputs["vc"])
        return False

    def _become_move(self, op: Operation, mode: int, source: Value) -> bool:
        _rewrite(op, "SFPMOV", mode, {"vc": source})
        if not mode and OLD not in op.inputs:
            (result,) = op.results
            for user in set(result.users):
                user.take({field: source if value is result else value for field, value in user.inputs.items()})
            op.take({})
        return True

    def fuse_product(self, op: Operation) -> bool:
        if op.name != "SFPADD":
            return False
        products = {side: maker for side in _SIDES[op.name] if (maker := self._absorbable(op, side, "SFPMUL"))}
        products = {side: maker for side, maker in products.items() if not self._stays_immediate(maker)}
        if not products or self._stays_immediate(op):
            return False
        side = "vb" if "vc" not in products or ("vb" in products and self._rules.has(changes.LEFT_PRODUCT)) else "vc"
        product, addend = products[side], op.inputs["vc" if side == "vb" else "vb"]
        signs = op.mode if side == "vb" else op.mode >> 1 | (op.mode & 1) << 1
        return _rewrite(op, "SFPMAD", signs ^ product.mode, product.inputs | {"vc": addend}, product)

    def multiply_by_minus_one(self, op: Operation) -> bool:
        """How a chip subtracts that has no mode for it."""
        if op.name != "SFPADD":
            return False
        for side, other in (("vc", "vb"), ("vb", "vc")):
            negation = self._absorbable(op, side, "SFPMOV")
            if negation and _is_negation(negation) and not self._has_immediate(op):
                inputs = {"va": Value(register=MINUS_ONE), "vb": negation.inputs["vc"], "vc": op.inputs[other]}
                return _rewrite(op, "SFPMAD", 0, inputs, negation)
        return False

    def absorb_negation(self, op: Operation) -> bool:
        for side in _SIDES.get(op.name, ()):
            negation = self._absorbable(op, side, "SFPMOV") or self._absorbable(op, side, "SFPMUL")
            if negation and (source := self._negated_by(negation)) and not self._has_immediate(op):
                sign = _NEGATE_ADDEND if side == "vc" else _NEGATE_PRODUCT
                return _rewrite(op, op.name, op.mode ^ sign, op.inputs | {side: source}, negation)
        return False

    def negate_result(self, op: Operation) -> bool:
        """Changes the sign of a result that is zero."""
        if not self._negated_by(op):
            return False
        maker = self._absorbable(op, "vc" if op.name == "SFPMOV" else "va", "SFPMUL", "SFPADD", "SFPMAD")
        if not maker or self._has_immediate(maker):
            return False
        signs = _NEGATE_PRODUCT if maker.name == "SFPMUL" else _NEGATE_PRODUCT | _NEGATE_ADDEND
        return _rewrite(op, maker.name, maker.mode ^ signs, maker.inputs, maker)

    def _negated_by(self, op: Operation) -> Value | None:
        if _is_negation(op):
            return op.inputs["vc"]
        by_minus_one = op.name == "SFPMUL" and not op.mode and op.inputs["vb"].register == MINUS_ONE
        return op.inputs["va"] if by_minus_one and self._knows(op.inputs["vb"]) else None

    def _absorbable(self, op: Operation, side: str, *names: str) -> Operation | None:
        """The maker of that operand, if it is one of those instructions and nothing else needs it."""
        value = op.inputs[side]
        maker = value.maker
        if maker is None or maker.name not in names or len(value.users) != 1 + (op.inputs.get(OLD) is value):
            return None
        if not self._is_near(maker, op) or (OLD in maker.inputs and not self._rules.has(changes.MERGED_PRODUCTS)):
            return None
        is_parted = self._may_branch_between(maker.stack, op.stack) and self._rules.suppose(changes.RUN_TIME_BRANCHES)
        return None if is_parted else maker

    def _is_near(self, first: Operation, second: Operation) -> bool:
        return first.flag_changes == second.flag_changes and self._share_a_block(first, second)

    def _share_a_block(self, first: Operation, second: Operation) -> bool:
        return first.block == second.block or not self._rules.suppose(changes.ROLLED_LOOPS)

    def _knows(self, value: Value) -> bool:
        return value.literal or not self._rules.suppose(changes.RUN_TIME_SCALARS)

    def _both_ways(self, op: Operation) -> list[tuple[Value, Value]]:
        left, right = (op.inputs[side] for side in _SIDES[op.name])
        return [(left, right), (right, left)]

    def _stays_immediate(self, op: Operation) -> bool:
        return (op.under_pressure or not self._rules.has(changes.FUSING_FIRST)) and self._has_immediate(op)

    def _has_immediate(self, op: Operation) -> bool:
        if op.name not in _SIDES or op.mode:
            return False
        return any(self._is_immediate(op, constant, other) for constant, other in self._both_ways(op))

    def _is_immediate(self, op: Operation, constant: Value, other: Value) -> bool:
        loader = constant.maker
        if loader is None or constant.bits is None or constant.bits & 0xFFFF:
            return False
        if not constant.is_bf16 and not self._knows(constant):
            return False
        next_user = self._next_users.get((op, other))
        in_place = self._is_near(loader, op) and not (next_user and self._share_a_block(op, next_user))
        if not in_place and not self._rules.has(changes.FREE_IMMEDIATES):
            return False
        return op.inputs.get(OLD, other) is other or self._rules.has(changes.MERGING_IMMEDIATES)
