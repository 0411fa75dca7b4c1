"""Turns a failing input into a few plain, deciding values on a plain background."""

from collections.abc import Callable, Iterable, Sequence
from itertools import compress

import numpy as np

from verifier.base.formats import Format
from verifier.base.grouping import grouped
from verifier.spec.claims import Problem
from verifier.terms import Evaluator, Term, variables
from verifier.terms.operators import Batch, dtype, ones

Values = dict[Term, int]
Fails = Callable[[list[Batch]], Batch]  # From an array of cases for each variable to whether each case fails.
_PLAIN_NUMBERS = (1, 2, -1, 3, -2, 4, -3, 0)
_BACKGROUNDS = (0, -2, -4, 4, -100, 100)
_FEW = 3  # With no more variables than this there is no background.
_MOST_DECIDING = 64  # Past this, values are left as they are.


def shrink(problem: Problem, failure: Term, witness: Values) -> tuple[Values, set[Term]]:
    """A simpler input on which `failure` is true, and the variables that decide it."""
    values = {variable: witness.get(variable, 0) for variable in variables([failure])}
    evaluator = Evaluator(list(values), [failure])
    return shrink_values(problem, values, lambda columns: evaluator(columns)[0])


def shrink_values(problem: Problem, values: Values, fails: Fails) -> tuple[Values, set[Term]]:
    """The same for a failure that is no term, such as that of a whole pooling."""
    search = _Search(problem, values, fails)
    inputs = list(search.values)
    usual = {v: place.position for v in inputs if (place := problem.inputs.get(v)) and place.position is not None}
    data = [variable for variable in inputs if variable not in usual]
    odd = [] if search.adopt([usual]) else search.replace_most(usual)
    search.rename(data)
    deciding = search.clear_background(data) if len(data) > _FEW else data
    search.rename(deciding, minimise=True)
    return search.values, {*deciding, *odd}


class _Search:
    def __init__(self, problem: Problem, values: Values, fails: Fails) -> None:
        self.values, self._format, self._fails = dict(values), problem.format_of, fails

    def _failing(self, changes: Sequence[Values]) -> list[bool]:
        columns = {v: np.full(len(changes), value, dtype(v.width)) for v, value in self.values.items()}
        for case, change in enumerate(changes):
            for variable, value in change.items():
                columns[variable][case] = value
        return list(np.broadcast_to(self._fails(list(columns.values())), len(changes)))

    def adopt(self, changes: Sequence[Values]) -> bool:
        """Makes the first change after which the input still fails."""
        for change, fails in zip(changes, self._failing(changes), strict=True):
            if fails:
                self.values.update(change)
                return True
        return False

    def _filled(self, chosen: Iterable[Term], number: int) -> Values:
        return {variable: self._format(variable).encode(number) for variable in chosen}

    def replace_most(self, targets: Values) -> list[Term]:
        """Gives as many variables as it can their target value. Returns the others."""
        while True:
            left = [variable for variable, target in targets.items() if self.values[variable] != target]
            possible = list(compress(left, self._failing([{variable: targets[variable]} for variable in left])))[::-1]
            halves = [possible[: len(possible) >> halving] for halving in range(len(possible).bit_length())]
            if not self.adopt([{variable: targets[variable] for variable in half} for half in halves]):
                return left

    def clear_background(self, data: list[Term]) -> list[Term]:
        """Fills in values that tie with nothing, so that only the ties that matter stay; then makes the fill plain."""
        deciding = data
        for sign in (-1, 1):
            fill = {v: _far_value(self._format(v), sign, number) for number, v in enumerate(data) if v in deciding}
            deciding = self.replace_most(fill)
            if len(deciding) < len(data) / 2:
                break
        if self.adopt([self._filled(deciding, number) for number in _PLAIN_NUMBERS]):
            deciding = self.replace_most({variable: fill[variable] for variable in deciding})
        self.rename(deciding)
        rest = [variable for variable in data if variable not in deciding]
        plain = [self._filled(rest, number) for number in _BACKGROUNDS]
        fails_alone = self._failing([background | {v: fill[v] for v in deciding} for background in plain])
        numbers = [self._format(variable).decode(self.values[variable]) for variable in deciding]

        def steals_the_failure(choice: int) -> tuple[bool, bool]:
            """By tying with a deciding value, or by failing itself where it would not lose to them."""
            number = _BACKGROUNDS[choice]
            return number in numbers, fails_alone[choice] and any(sign * number < sign * other for other in numbers)

        if not self.adopt([plain[choice] for choice in sorted(range(len(plain)), key=steals_the_failure)]):
            needed = self.replace_most(plain[0])
            deciding = deciding + (self._tie_far_away(rest, sign, needed) if len(needed) > _FEW else needed)
        return deciding

    def _tie_far_away(self, rest: list[Term], sign: int, needed: list[Term]) -> list[Term]:
        """For a fill that fails by itself, in values that any plain background beats. Returns those that it needs."""
        before = dict(self.values)
        fewer = self.replace_most({v: _far_value(self._format(v), sign, len(before)) for v in rest})
        if len(fewer) >= len(needed):
            self.values = before
            return needed
        self.rename(fewer)
        self.adopt([self._filled(set(rest) - set(fewer), number) for number in _BACKGROUNDS])
        return fewer

    def rename(self, chosen: Iterable[Term], *, minimise: bool = False) -> None:
        """Swaps each value for a plainer one everywhere at once, which keeps ties."""
        classes = grouped(chosen, lambda variable: (self._format(variable), self.values[variable]))
        for (format, value), members in list(classes.items())[:_MOST_DECIDING]:
            plain = [format.encode(number) for number in _PLAIN_NUMBERS]
            others = {bits for v, bits in self.values.items() if v not in members and self._format(v) == format}
            candidates = [bits for bits in plain if bits == value or bits not in others]
            if not self.adopt([dict.fromkeys(members, bits) for bits in candidates]) and minimise:
                self._minimise(members, format.width)

    def _minimise(self, members: list[Term], width: int) -> None:
        for bit in reversed(range(width)):
            value = self.values[members[0]]
            if value >> bit & 1:
                high = value >> bit + 1 << bit + 1
                self.adopt([dict.fromkeys(members, high | low) for low in (0, value & ones(bit), ones(bit))])


def _far_value(format: Format, sign: int, number: int) -> int:
    """Distinct values far below or far above the plain numbers."""
    if format.is_float:
        return format.encode(sign * 256) + number
    return format.encode(sign * (256 + number) if format.signed or sign > 0 else 0)
