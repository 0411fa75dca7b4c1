"""Fits the vector unit into the core. Each unbroken stretch of a thread's vector work runs to its end, data and all.

The clock then goes back to the stretch's last instruction, so that what follows still meets the work in flight.
"""

from collections.abc import Sequence

from verifier.base.errors import UnsupportedError
from verifier.chip.decode import Instruction
from verifier.machine import addressing
from verifier.machine.core.backend import Backend
from verifier.machine.core.records import Site
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.machine import Machine
from verifier.machine.moves import Mover
from verifier.machine.ordering import BUSY_CYCLES
from verifier.machine.pipeline import Pipeline
from verifier.machine.records import Step
from verifier.machine.replay import Expanded
from verifier.machine.schedule import MACRO_OPTIONS, units_counting_instructions
from verifier.machine.sfpu import config, transfer
from verifier.machine.state import LANE_CONFIG, LASTING_VECTORS, STACK, register
from verifier.machine.units import counters
from verifier.machine.units.formats import LIKE_BF16, DataFormat
from verifier.terms import const

_FILLERS = ("NOP", "DMANOP", "SETRWC", "INCRWC")  # These do not end a stretch.
_WIDE_STORES = (*transfer.WIDE_LOADS, transfer.HIGH, transfer.LOW)
_FIRST_TEMPLATE = 12
_ROWS = 4


def reset(machine: Machine) -> None:
    """Puts the vector unit in the state from which recorded cases start."""
    machine.state.settings |= dict.fromkeys(config.MACRO_SETTINGS, 0)
    for name, terms in machine.data().items():
        if terms and terms[0].value is None:
            machine.set_data(name, [terms[0].like(0)] * len(terms))
    for number, bits in config.DEFAULT_CONSTANTS.items():
        if register(number) in machine.data():
            machine.set_data(register(number), [const(bits, 32)] * machine.chip.lanes)


class VectorUnit:
    def __init__(self, backend: Backend, prefix: str) -> None:
        self._backend = backend
        self.machine = Machine(backend.chip, 16, prefix)
        self.machine.dst = backend.dst
        if backend.zeroed:
            reset(self.machine)
        chip = backend.chip
        modifiers = [
            name(number) for number in range(chip.modifiers) for name in (addressing.modifier, addressing.bias)
        ]
        self.addressing = [
            addressing.COUNTER,
            addressing.SAVED,
            addressing.OFFSET,
            addressing.BANK,
            addressing.BIAS,
            *modifiers,
        ]
        self._pipeline = Pipeline(self.machine, Mover(chip.register_bits))
        self._scheduled: list[Step] = []  # The work of load macros that may still be in flight.
        self._stretch: list[Expanded] = []
        self._last: ThreadIssue | None = None
        self._last_macro: ThreadIssue | None = None

    @property
    def open_branch(self) -> Site | None:
        return self._last.at_gate.site if self._last and self.machine.state.vectors[STACK] else None

    @property
    def left_changed(self) -> dict[str, object]:
        state, lasting = self.machine.state, (*LASTING_VECTORS, LANE_CONFIG)
        now = state.vectors | state.settings
        found: dict[str, object] = {name: now[name] for name in self.machine.changed() if name in lasting}
        if units_counting_instructions(state) and "counting-hang" in self.machine.chip.errata:
            found[MACRO_OPTIONS] = "counting instructions"
        return found

    @property
    def set_up(self) -> dict[str, object]:
        """Its registers that hold known numbers, and its own settings."""
        state = self.machine.state
        known = {name: terms for name, terms in state.vectors.items() if all(t.value is not None for t in terms)}
        return known | {name: value for name, value in state.settings.items() if name not in self.addressing}

    def take(self, issue: ThreadIssue, expanded: Expanded) -> None:
        """Notes what a vector instruction touches, and leaves running it to `finish`."""
        is_template = issue.name != "SFPLOADMACRO" and issue.fields.get("vd", 0) >= _FIRST_TEMPLATE
        issue.remember("registers of the vector unit", None)
        if "modifier" not in issue.fields or is_template:
            self._add(issue, expanded)
            return
        self._add(issue, expanded._replace(instruction=issue.instruction.changed(mode=self._use_dst(issue))))
        counters.apply_modifier(issue, steps_fidelity=False)

    def pass_by(self, issue: ThreadIssue, expanded: Expanded) -> None:
        """For an instruction of another unit, before it runs. Lowered code may have moves with any word."""
        has_moves = issue.word.before or issue.word.after
        if issue.name in _FILLERS and (self._stretch or has_moves):
            bare = issue.instruction.changed(release=0) if issue.fields.get("release") else issue.instruction
            self._add(issue, expanded._replace(instruction=bare))  # The thread hands the banks back.
            return
        if has_moves:
            self._add(issue, expanded._replace(instruction=Instruction("NOP", "", {})))
        self.finish()
        if self._last and issue.thread is self._last.thread and not has_moves:
            self.machine.cycle += 1

    def wait_until_idle(self) -> None:
        self.finish()
        self._pipeline.wait_until_idle()
        self._scheduled = []

    def check_macro_stores(self, issue: ThreadIssue, bits: int, rows: Sequence[int], *, changing: bool) -> None:
        """For another unit's access to Dst. One by another thread needs a wait in any case."""
        if not self._scheduled or not self._last or issue.thread is not self._last.thread:
            return
        dst, now = self._backend.dst, self.machine.cycle - 1
        places = {place for row in rows for place in dst.places(bits, row)}
        for step in self._scheduled:
            stored = {place for (row, _), cell in step.cells.items() for place in dst.places(cell.width, row)}
            missing = step.cycle + (0 if changing else BUSY_CYCLES) + 1 - now
            if missing > 0 and places & stored:
                message = f"{issue.name} uses Dst rows that the load macro at {step.word.where} is still storing"
                issue.hazard("dst-not-ready", f"{message}: wait {missing} more cycle(s)")

    def _add(self, issue: ThreadIssue, expanded: Expanded) -> None:
        if not self._stretch:
            self.machine.state.settings |= {name: issue.setting(name) for name in self.addressing}
        self._stretch.append(expanded)
        self._last = issue

    def _use_dst(self, issue: ThreadIssue) -> int:
        """Returns the mode, with 0 replaced by what the configuration makes of it."""
        mode, is_macro = issue.mode, issue.name == "SFPLOADMACRO"
        if not mode or is_macro:
            self._backend.dst.bits = 32 if issue.field("wide_vectors") else 16
        if not mode:
            mode = transfer.FP32 if self._backend.dst.bits == 32 else self._narrow_mode(issue)
        first = transfer.address(issue) & -_ROWS
        bits = 32 if mode in (_WIDE_STORES if issue.name == "SFPSTORE" else transfer.WIDE_LOADS) else 16
        issue.use_dst(bits, range(first, first + _ROWS), changing=issue.name == "SFPSTORE")
        if is_macro:
            self._last_macro = issue
            if self._backend.dst.bits == 16 and self._narrow_mode(issue) == transfer.FP16:
                raise issue.refuse("while the default format is FP16")
        return mode

    @staticmethod
    def _narrow_mode(issue: ThreadIssue) -> int:
        return transfer.BF16 if issue.format("source_format", 1) in (*LIKE_BF16, DataFormat.TF32) else transfer.FP16

    def finish(self) -> None:
        if not self._stretch or not self._last:
            return
        machine, last, pipeline = self.machine, self._last, self._pipeline
        latest = self._scheduled[-1] if self._scheduled else None
        for instruction, word, via, is_first in self._stretch:
            if latest and machine.cycle <= latest.cycle and instruction.unit and instruction.name != "SFPNOP":
                raise UnsupportedError(
                    f"{word.where}: {instruction.name} may meet work that the load macro at {latest.word.where} "
                    "has scheduled before another unit's instruction, which is not modelled: wait for the vector unit"
                )
            if is_first:
                pipeline.begin_playback()
            pipeline.issue(instruction, word, via)
        pipeline.interrupt()
        scheduled = (step for step in (*self._scheduled, *machine.steps) if step.scheduled)
        self._scheduled = [step for step in scheduled if step.cycle + BUSY_CYCLES >= machine.cycle]
        for step in machine.steps:
            if step.scheduled and step.cells and self._last_macro:
                bits, rows = next(iter(step.cells.values())).width, {row for row, _ in step.cells}
                self._last_macro.use_dst(bits, sorted(rows), changing=True)
        if machine.state.settings[addressing.COUNTER] != last.setting(addressing.COUNTER):
            raise last.refuse("after a store of one of the registers 12 to 15")
        self._backend.hazards |= dict.fromkeys((last.thread.name, hazard) for hazard in machine.hazards)
        self._stretch, machine.steps = [], []
        machine.hazard_counts.clear()
