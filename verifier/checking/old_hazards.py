"""Tells whether a new version has just the hazards of the old one, under the same conditions.

The model's results are those of a chip on which no hazard does harm, so equal results do not show that. Both versions
therefore run again, with unknown results in place of those that a hazard puts in doubt.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from operator import is_

from verifier.base.grouping import grouped
from verifier.base.program import Word
from verifier.checking.calls import Calls
from verifier.checking.execution import Execution
from verifier.machine.dst import Position
from verifier.machine.operation import Operation
from verifier.machine.records import Hazard
from verifier.machine.state import LASTING_VECTORS, register
from verifier.spec.layouts import TILE_ROWS
from verifier.terms import Term, var, variables
from verifier.terms.inlining import Inliner

_OPCODE_BIT = 24
_SEEN_BY_THE_PACKER = {"dst-range", "missing-wait"}  # Under these rules, a store to scratch does harm too.
_SEEN_BY_LATER_CODE = {"unfinished-recording", "stack-unbalanced"}  # No result shows their harm, but their messages do.
_Store = str | int  # A register's name, or a row of Dst.


def has_only_old_hazards(calls: Calls) -> bool:
    spoilt: set[_Store] = set()  # Where some call leaves another doubt than it used to,
    needed = set[_Store](LASTING_VECTORS)  # and what a later call or kernel reads.
    for runs in calls:
        kinds = _counted(runs["kernel"])
        if not kinds <= _counted(runs["equivalent"]):
            return False
        new, old = (_InDoubt(runs[role], kinds) for role in ("kernel", "equivalent"))
        if new.run.unsupported or old.run.unsupported:
            return False
        if new.doubts_more_in(list(_cells_that_count(new)), old):
            return False
        rows = grouped(_cells_handed_on(new.run, shares_dst=calls.shares_dst), lambda cell: cell[0])
        spoilt |= {row for row, cells in rows.items() if new.doubts_more_in(cells, old)}
        ours, theirs = new.run.machine.data(), old.run.machine.data()
        spoilt |= {name for name in ours if new.doubts_more(ours[name], theirs.get(name, ()))}
        if new.run.chunk:
            needed |= new.needed
    return spoilt.isdisjoint(needed)


def _kind(hazard: Hazard) -> Hashable:
    extent = hazard.message if hazard.rule in _SEEN_BY_LATER_CODE else ""
    return hazard.rule, hazard.word.bits >> _OPCODE_BIT, hazard.condition, extent


def _counted(run: Execution) -> Counter[Hashable]:
    return Counter(map(_kind, run.machine.hazard_counts.elements()))


class _InDoubt:
    """A call made again, with unknown results for the instructions that have these kinds of hazard."""

    def __init__(self, run: Execution, kinds: Counter[Hashable]) -> None:
        self.rules: dict[Word, str] = {each.word: each.rule for each in run.machine.hazards if _kind(each) in kinds}
        self.needed: set[_Store] = set()  # The rows that it reads, and the registers that it reads before it sets them.
        self._set: set[str] = set()
        self._doubtful: set[Term] = set()
        self._overwritten: list[Term] = []  # By the instruction before: what an early read may get.
        self._inline = Inliner()
        machine = run.start.fork()
        machine.after_execute = self._watch
        self.run = Execution(run.subject, machine, run.chunk, name_all_cells=True, kept=run.kept)

    def doubts_more(self, ours: Sequence[Term], theirs: Sequence[Term]) -> bool:
        """Whether one of its values is in doubt, and not just as the other version's is."""
        if self._doubtful.isdisjoint(variables(ours)):
            return False
        differing = [a for a, b in zip(ours, theirs, strict=False) if not is_(*self._inline([a, b]))]
        differing += ours[len(theirs) :]
        return not self._doubtful.isdisjoint(variables(differing))

    def doubts_more_in(self, cells: list[Position], old: "_InDoubt") -> bool:
        return self.doubts_more(*([side.run.machine.dst.read(*cell) for cell in cells] for side in (self, old)))

    def _watch(self, op: Operation) -> None:
        self.needed |= {row for row, _ in op.cells_read}
        moves = op.word.before + op.word.after
        self.needed |= {*op.reads, *(register(move.source) for move in moves if move.source is not None)} - self._set
        self._set |= {name for name, (_, lanes) in op.writes.items() if lanes is None}
        if op.word in self.rules:
            op.writes = {name: (self._unknown(op, values), where) for name, (values, where) in op.writes.items()}
            op.cells = dict(zip(op.cells, self._unknown(op, list(op.cells.values())), strict=True))
        self._overwritten = [term for name in op.writes for term in op.state.vectors[name]]

    def _unknown(self, op: Operation, values: Sequence[Term]) -> tuple[Term, ...]:
        """Two versions share these only if they compute the same, from the same stale values."""
        name = f"{self.rules[op.word]} at {op.name} {op.digest([*values, *self._overwritten])}"
        results = tuple([var(f"{name}[{lane}]", value.width) for lane, value in enumerate(values)])
        self._doubtful.update(results)
        return results


def _cells_that_count(side: _InDoubt) -> Iterator[Position]:
    """All that it changes, but for scratch."""
    kernel = side.run.kernel
    has_scratch = kernel.outputs and _SEEN_BY_THE_PACKER.isdisjoint(side.rules.values())
    watched = kernel.output_cells | set(kernel.guarded(kernel.changed) if side.run.subject.spec else ())
    for cell in kernel.changed:
        if not has_scratch or cell in watched or cell[0] // TILE_ROWS in kernel.kept_tiles:
            yield cell


def _cells_handed_on(run: Execution, *, shares_dst: bool) -> list[Position]:
    return [cell for cell in run.kernel.changed if shares_dst or not run.is_renewed(cell)]
