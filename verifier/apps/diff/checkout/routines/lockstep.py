"""Proves that two programs have the same effects, in the same order, for all arguments and all that they read."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import count
from typing import NamedTuple

from verifier.apps.diff.checkout.assertions import REFUSED
from verifier.apps.diff.checkout.routines.waits import Gate, Waits
from verifier.base.errors import UnsupportedError
from verifier.frontend.survey.linking import Linked
from verifier.frontend.survey.stepping import Budget, Effect, Hart
from verifier.solve.smt import solve
from verifier.solve.solver import UndecidedError
from verifier.terms import Term, all_of, any_of, var, variables
from verifier.terms.operators import ADD

_QUERY_SECONDS = 5
_QUERY_STEPS = 1000  # A query takes about as long as so many instructions.
_MOST_FORKS = 200  # On one path.
_UNROLLED = 2  # A loop is summed up once it has turned on unknown values in so many rounds.
_IDLE_ROUND = Effect("pause", -1)  # Stands for a round of a loop that has had no effect.
_Place = tuple[int, int]  # A side; and a register's number, or an address.
_fresh = (var(f"unknown {number}", 32) for number in count())


class Divergence(Exception):
    """The versions may differ at this point. No run need get there."""

    def __init__(self, harts: tuple[Hart, Hart]) -> None:
        self.harts = harts


class _Move(NamedTuple):
    """What a round makes of `start`: `end` plus `step`."""

    start: Term
    end: Term
    step: int


@dataclass(frozen=True)
class _Visit:
    """Both programs, at an effect that they have agreed on."""

    harts: tuple[Hart, Hart]
    forks: int
    rounds: int = 0
    # Places that hold an unknown plus a constant, which stands for their value in any round.
    summed: dict[_Place, tuple[Term, int]] = field(default_factory=dict)


@dataclass
class _Path:
    harts: tuple[Hart, Hart]
    conditions: tuple[Term, ...] = ()
    visits: dict[object, _Visit] = field(default_factory=dict)
    gate: Gate = field(default_factory=Gate)
    # For each side, the branches on unknown values that it has met since both were last in step.
    met: list[frozenset[object]] = field(default_factory=lambda: [frozenset(), frozenset()])

    def fork(self) -> "_Path":
        return _Path(_copies(self.harts), self.conditions, dict(self.visits), self.gate, list(self.met))


class Lockstep:
    """Follows every path. Queries and the budget are shared by all the pairs that it is given."""

    def __init__(self, budget: Budget, waits: Waits | None = None) -> None:
        """With `waits`, the new version may add some."""
        self._budget, self._waits = budget, waits
        self.has_added_waits = False
        self.has_refusals = False  # Whether some path was left out, since an assertion of the old version fails on it.
        self.has_returned = False
        self._answers: dict[frozenset[Term], bool] = {}

    def prove(self, programs: tuple[Linked, Linked], entries: tuple[int, int]) -> None:
        """Raises Divergence or UnsupportedError if it cannot."""
        old, new = (
            Hart(program, entry, _argument, partial(_variable, program))
            for program, entry in zip(programs, entries, strict=True)
        )
        paths = [_Path((old, new))]
        while paths:
            self._follow(paths.pop(), paths)

    def _follow(self, path: _Path, others: list[_Path]) -> None:
        while True:
            old = self._next_effect(path, 0, others)
            if (old.kind, old.address.value) == ("store", REFUSED):
                self.has_refusals = True
                return
            while self._is_added(new := self._next_effect(path, 1, others), old, path):
                self.has_added_waits = True
                path.harts[1].finish(new)
            if old is _IDLE_ROUND or new is _IDLE_ROUND:
                path.met = [
                    frozenset() if own is _IDLE_ROUND else met for own, met in zip((old, new), path.met, strict=True)
                ]
                if old is new and _closes_loop(path):
                    return
                continue
            path.met = [frozenset(), frozenset()]
            if (old.kind, old.size) != (new.kind, new.size):
                raise Divergence(path.harts)
            self._require_equal(path, [(old.address, new.address), (old.value, new.value)])
            if old.kind == "return":
                self._require_equal(path, list(_final_variables(path.harts)))
                if not set(path.harts[1].unawaited.values()) <= set(path.harts[0].unawaited.values()):
                    raise Divergence(path.harts)
                self.has_returned = True
            if old.kind in ("return", "trap"):
                return
            loaded = next(_fresh)
            for hart, effect in zip(path.harts, (old, new), strict=True):
                hart.finish(effect, loaded)
            if self._waits:
                path.gate = self._waits.after(old, path.gate)
            if _closes_loop(path):
                return

    def _is_added(self, new: Effect, old: Effect, path: _Path) -> bool:
        is_in_both = old.address is new.address and old.value is new.value
        return bool(self._waits and not is_in_both and self._waits.may_be_added(new, path.gate))

    def _next_effect(self, path: _Path, side: int, others: list[_Path]) -> Effect:
        hart = path.harts[side]
        while isinstance(stop := hart.run(self._budget), Term):
            if (point := (hart.pc, hart.calls)) in path.met[side]:
                return _IDLE_ROUND
            path.met[side] |= {point}
            can_jump = self._is_possible(path, stop)
            if can_jump and self._is_possible(path, ~stop):
                if len(path.conditions) > _MOST_FORKS:
                    raise UnsupportedError("it has a loop whose rounds cannot be matched")
                others.append(other := path.fork())
                other.harts[side].branch(taken=False)
                other.conditions += (~stop,)
                path.conditions += (stop,)
            hart.branch(taken=can_jump)
        return stop

    def _require_equal(self, path: _Path, pairs: list[tuple[Term, Term]]) -> None:
        if self._is_possible(path, any_of(old.ne(new) for old, new in pairs)):
            raise Divergence(path.harts)

    def _is_possible(self, path: _Path, condition: Term) -> bool:
        """The path's own conditions can hold, so those that share no variable with this one do not matter."""
        if condition.value is not None:
            return bool(condition.value)
        related, names = {condition: None}, _variables(condition)
        while more := [c for c in path.conditions if c not in related and not names.isdisjoint(_variables(c))]:
            related |= dict.fromkeys(more)
            names = names.union(*map(_variables, more))
        if (key := frozenset(related)) not in self._answers:
            self._budget.spend(_QUERY_STEPS)
            try:
                self._answers[key] = solve(all_of(related), _QUERY_SECONDS) is not None
            except UndecidedError as error:
                raise UnsupportedError(str(error)) from None
        return self._answers[key]


@cache
def _variables(term: Term) -> frozenset[Term]:
    return frozenset(variables([term]))


def _argument(slot: int, word: int) -> Term:
    return var(f"word {word} of argument {slot}", 32)


def _variable(program: Linked, address: int) -> Term:
    """Earlier calls may have left any value. It is the same in both versions only if it started so."""
    place = program.variable_at(address)
    return var(f"{place}, at first {program.byte(address)}", 8)


def _final_variables(harts: tuple[Hart, Hart]) -> Iterator[tuple[Term, Term]]:
    """Each byte of a global that either has written. A program that does not use a variable leaves it as it was."""
    for own, other in (harts, harts[::-1]):
        written = (at for word in own.memory if word not in own.program.stack for at in range(word, word + 4))
        for address in written:
            if place := own.program.variable_at(address):
                span = other.program.variables.get(place[0], ())[place[1] :]
                yield _byte(own, address), _byte(other, span[0]) if span else _variable(own.program, address)


def _byte(hart: Hart, address: int) -> Term:
    return (hart.word(address & ~3) >> 8 * (address & 3)).bits(7, 0)


def _closes_loop(path: _Path) -> bool:
    """Whether an earlier visit to this point covers the present state. If not, the state may be made more general.

    Places that moved alike since the last visit share one unknown. The path goes on from there, and so covers every
    state in which those places keep their distances: that is an induction over the rounds.
    """
    point = path.gate, *((hart.pc, hart.calls) for hart in path.harts)
    forks, last = len(path.conditions), path.visits.get(point)
    visit = _Visit(path.harts, forks, last.rounds + (forks > last.forks) if last else 0)
    if last and visit.rounds >= _UNROLLED:
        moves = _moves(last, path.harts)
        kinds = {move for move, _ in moves.values()}
        if last.summed and moves.keys() == last.summed.keys() and len(kinds) == len({move.start for move in kinds}):
            return True
        unknowns = {move: next(_fresh) for move in kinds}
        visit = replace(visit, summed={place: (unknowns[move], offset) for place, (move, offset) in moves.items()})
        for place, (unknown, offset) in visit.summed.items():
            _put(path.harts, place, unknown + offset)
    path.visits[point] = replace(visit, harts=_copies(path.harts))
    return False


def _moves(last: _Visit, harts: tuple[Hart, Hart]) -> dict[_Place, tuple[_Move, int]]:
    """For each place that has changed or is summed up: how it moved, and its distance from the move's start."""
    found = {}
    for place in _places(harts):
        before, after = _get(last.harts, place), _get(harts, place)
        if before is not after or place in last.summed:
            start, offset = last.summed.get(place) or _split(before)
            end, end_offset = _split(after)
            found[place] = _Move(start, end, (end_offset - offset) % (1 << 32)), offset
    return found


def _split(value: Term) -> tuple[Term, int]:
    """A term and a constant whose sum it is."""
    if value.value is not None:
        return value.like(0), value.value
    if value.op is ADD:
        for term, constant in (value.args, value.args[::-1]):
            if constant.value is not None:
                rest, more = _split(term)
                return rest, (constant.value + more) % (1 << 32)
    return value, 0


def _copies(harts: tuple[Hart, Hart]) -> tuple[Hart, Hart]:
    return harts[0].fork(), harts[1].fork()


def _places(harts: tuple[Hart, Hart]) -> Iterator[_Place]:
    for side, hart in enumerate(harts):
        yield from ((side, number) for number in (*range(len(hart.registers)), *hart.memory))


def _get(harts: tuple[Hart, Hart], place: _Place) -> Term:
    hart, number = harts[place[0]], place[1]
    return hart.registers[number] if number < len(hart.registers) else hart.word(number)


def _put(harts: tuple[Hart, Hart], place: _Place, value: Term) -> None:
    hart, number = harts[place[0]], place[1]
    (hart.registers if number < len(hart.registers) else hart.memory)[number] = value
