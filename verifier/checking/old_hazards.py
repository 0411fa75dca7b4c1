"""Tells whether a new version has just the hazards of the old one, under the same conditions.

The model's results are those of a chip on which no hazard does harm, so equal results do not show that. Both versions
therefore run again, with unknown results in place of those that a hazard puts in doubt.
"""

from collections import Counter
from collections.abc import Hashable, Sequence

from verifier.base.program import Word
from verifier.checking.comparison import equalities, same_words
from verifier.checking.execution import Execution
from verifier.machine.operation import Operation
from verifier.machine.records import Hazard
from verifier.terms import TRUE, Origin, Term, var, variables
from verifier.terms.inlining import Inliner

_OPCODE_BIT = 24


def has_only_old_hazards(new: Execution, old: Execution) -> bool:
    if not new.machine.hazards or same_words(new.subject, old.subject):
        return True
    kinds = _counted(new)
    if not kinds <= _counted(old):
        return False
    doubtful: set[Term] = set()
    new, old = (_run_in_doubt(run, kinds, doubtful) for run in (new, old))
    if new.unsupported or old.unsupported:
        return False
    inline = Inliner()
    for claim in equalities("outputs", new, old, ("old", "new"), lambda _: "").claims:
        read = variables([] if claim.actual is None else [claim.actual])
        # What an earlier call hands on may be in doubt too.
        if any(Origin.CARRIED in variable.origin for variable in read):
            return False
        if doubtful.intersection(read) and inline([claim.holds])[0] is not TRUE:
            return False
    return True


def _kind(hazard: Hazard) -> Hashable:
    return hazard.rule, hazard.word.bits >> _OPCODE_BIT, hazard.condition


def _counted(run: Execution) -> Counter[Hashable]:
    return Counter(map(_kind, run.machine.hazard_counts.elements()))


def _run_in_doubt(run: Execution, kinds: Counter[Hashable], doubtful: set[Term]) -> Execution:
    rules: dict[Word, str] = {hazard.word: hazard.rule for hazard in run.machine.hazards if _kind(hazard) in kinds}
    overwritten: list[Term] = []  # By the instruction before: what an early read may get.

    def unknown(op: Operation, values: Sequence[Term]) -> tuple[Term, ...]:
        """Two versions share these only if they compute the same, from the same stale values."""
        name = f"{rules[op.word]} at {op.name} {op.digest([*values, *overwritten])}"
        results = tuple([var(f"{name}[{lane}]", value.width) for lane, value in enumerate(values)])
        doubtful.update(results)
        return results

    def cast_doubt(op: Operation) -> None:
        if op.word in rules:
            op.writes = {name: (unknown(op, values), where) for name, (values, where) in op.writes.items()}
            op.cells = dict(zip(op.cells, unknown(op, list(op.cells.values())), strict=True))
        overwritten[:] = [term for name in op.writes for term in op.state.vectors[name]]

    machine = run.start.fork()
    machine.after_execute = cast_doubt
    return Execution(run.subject, machine, run.chunk, name_all_cells=True, kept=run.kept)
