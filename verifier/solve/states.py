"""Decides a Boolean circuit by running it on all inputs at once, and merging those that reach the same state.

Wires that have met share a table, which has a row for each state that they can be in. A sorting network keeps these
small, since 2^n inputs lead to only n + 1 sorted results.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from verifier.solve.solver import OUT_OF_TIME, UndecidedError
from verifier.terms import Term, walk
from verifier.terms.operators import Batch

_MOST_CELLS = 1 << 25
_BOTH = np.array([False, True])


@dataclass(eq=False)
class _Table:
    wires: dict[Term, Batch]
    inputs: Batch  # For each row, one input that leads to it: a Python integer with a bit for each variable.
    distinct: bool = field(default=True)

    def keep(self, rows: Batch) -> None:
        self.wires, self.inputs = {wire: column[rows] for wire, column in self.wires.items()}, self.inputs[rows]

    def merge_equal_rows(self) -> int:
        """Returns how many are left."""
        if not self.distinct:
            states = np.packbits(np.stack([np.zeros(len(self.inputs), bool), *self.wires.values()], 1), 1)
            self.keep(np.unique(states.view(f"V{states.shape[1]}"), return_index=True)[1])
            self.distinct = True
        return len(self.inputs)


def satisfy(conditions: Sequence[Term], deadline: float) -> dict[Term, int] | None:
    """Values that make all the conditions true, or None. Each condition prunes the states for those after it."""
    return _Run(conditions, deadline).witness()


class _Run:
    def __init__(self, conditions: Sequence[Term], deadline: float) -> None:
        self._conditions, self._deadline = conditions, deadline
        order = walk(conditions)
        self._variables = [term for term in order if term.name]
        self._uses = Counter([*conditions, *[arg for term in order for arg in set(term.args)]])
        self._table: dict[Term, _Table] = {}  # Of each wire that has been computed.
        for term in order:
            if term.value is not None:
                self._table[term] = _Table({term: _BOTH[[term.value]]}, np.array([0], object))
        for bit, term in enumerate(self._variables):
            self._table[term] = _Table({term: _BOTH}, np.array([0, 1 << bit], object))
        self._open = dict.fromkeys(self._table.values())

    def witness(self) -> dict[Term, int] | None:
        for condition in self._conditions:
            self._compute(walk([condition], self._table))
            table = self._table[condition]
            table.keep(table.wires[condition])
            if not len(table.inputs):
                return None
            self._release(condition)
        bits = sum(table.inputs[0] for table in self._open)
        return {term: bits >> bit & 1 for bit, term in enumerate(self._variables)}

    def _compute(self, gates: list[Term]) -> None:
        """Runs every gate that lies within one table before it joins two, and then makes the smallest join."""
        users: dict[Term, list[Term]] = defaultdict(list)
        for gate in gates:
            for arg in dict.fromkeys(gate.args):
                users[arg].append(gate)
        ready = [gate for gate in gates if all(arg in self._table for arg in gate.args)]
        while ready:
            if time.monotonic() > self._deadline:
                raise UndecidedError(OUT_OF_TIME)
            self._join(self._tables_of(min(ready, key=self._joined_rows)))
            stack, ready = ready, []
            while stack:
                gate = stack.pop()
                if len(self._tables_of(gate)) > 1:
                    ready.append(gate)
                else:
                    self._run(gate)
                    stack += [user for user in users[gate] if all(arg in self._table for arg in user.args)]

    def _tables_of(self, gate: Term) -> list[_Table]:
        return list(dict.fromkeys([self._table[arg] for arg in gate.args]))

    def _joined_rows(self, gate: Term) -> int:
        rows = 1
        for table in self._tables_of(gate):
            rows *= table.merge_equal_rows()
        return rows

    def _join(self, tables: list[_Table]) -> None:
        table, *others = tables
        for other in others:
            ours, theirs = len(table.inputs), len(other.inputs)
            if ours * theirs * (len(table.wires) + len(other.wires)) > _MOST_CELLS:
                raise UndecidedError("the network has too many states")
            table.keep(np.repeat(np.arange(ours), theirs))
            other.keep(np.tile(np.arange(theirs), ours))
            table.wires |= other.wires
            table.inputs += other.inputs
            self._table.update(dict.fromkeys(other.wires, table))
            del self._open[other]

    def _run(self, gate: Term) -> None:
        assert gate.op
        table = self._table[gate] = self._table[gate.args[0]]
        table.wires[gate] = gate.op.batch(gate.shape)(*[table.wires[arg] for arg in gate.args])
        for arg in set(gate.args):
            self._release(arg)

    def _release(self, wire: Term) -> None:
        self._uses[wire] -= 1
        if not self._uses[wire]:
            table = self._table[wire]
            del table.wires[wire]
            table.distinct = False
