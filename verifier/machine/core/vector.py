"""Fits the vector unit into the core. It runs each unbroken stretch of a thread's vector work as one call."""

from verifier.base.program import Word
from verifier.machine import addressing
from verifier.machine.core import counters
from verifier.machine.core.backend import Backend
from verifier.machine.core.formats import LIKE_BF16, DataFormat
from verifier.machine.core.issue import Issue
from verifier.machine.machine import Machine
from verifier.machine.sfpu import config, transfer
from verifier.machine.state import LANE_CONFIG, STACK, register
from verifier.terms import const

_FILLERS = ("NOP", "DMANOP", "SETRWC", "INCRWC")  # These do not end a stretch.
_WIDE_LOADS = (transfer.FP32, transfer.INT32, transfer.INT32_ALL, transfer.INT32_TWOS)
_WIDE_STORES = (*_WIDE_LOADS, transfer.HIGH, transfer.LOW)
_FIRST_TEMPLATE = 12
_BLOCKS_MOVES = 0x600  # In the lane configuration.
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
            name(number) for number in range(chip.modifiers) for name in (addressing.modifier, addressing._bias)
        ]
        self.addressing = [
            addressing.COUNTER,
            addressing.SAVED,
            addressing.OFFSET,
            addressing.BANK,
            addressing.BIAS,
            *modifiers,
        ]
        self._stretch: list[Word] = []
        self._last: Issue | None = None

    @property
    def blocks_moves(self) -> bool:
        return any(bits & _BLOCKS_MOVES for bits in self.machine.state.settings[LANE_CONFIG])

    @property
    def has_open_branch(self) -> bool:
        return bool(self.machine.state.vectors[STACK])

    def take(self, issue: Issue) -> None:
        """Notes what a vector instruction touches, and leaves running it to `finish`."""
        if not self._stretch:
            self.machine.state.settings |= {name: issue.setting(name) for name in self.addressing}
            issue.remember("registers of the vector unit", None)
        is_template = issue.name != "SFPLOADMACRO" and issue.fields.get("vd", 0) >= _FIRST_TEMPLATE
        uses_dst = "modifier" in issue.fields and not is_template
        self._stretch.append(self._use_dst(issue) if uses_dst else issue.word)
        self._last = issue

    def pass_by(self, name: str, word: Word) -> None:
        """For an instruction of another unit, before it runs."""
        if self._stretch and name in _FILLERS:
            self._stretch.append(word)
        else:
            self.finish()

    def _use_dst(self, issue: Issue) -> Word:
        """Returns the word to run. The vector unit knows only two meanings of mode 0."""
        word, mode, is_macro = issue.word, issue.mode, issue.name == "SFPLOADMACRO"
        if not mode or is_macro:
            self._backend.dst.bits = 32 if issue.field("wide_vectors") else 16
        if not mode:
            mode = transfer.FP32 if self._backend.dst.bits == 32 else self._narrow_mode(issue)
            word = Word(
                word.bits | mode << issue.chip.instructions[issue.name].fields["mode"][1], word.stack, word.overflow
            )
        first = transfer.address(issue) % issue.chip.dst_rows & -_ROWS
        bits = 32 if mode in (_WIDE_STORES if issue.name == "SFPSTORE" else _WIDE_LOADS) else 16
        # A load macro may store to its address, in either view.
        for each in {bits, self._backend.dst.bits} if is_macro else (bits,):
            issue.use_dst(each, range(first, first + _ROWS), changing=issue.name != "SFPLOAD")
        counters.apply_modifier(issue, steps_fidelity=False)
        return word

    @staticmethod
    def _narrow_mode(issue: Issue) -> int:
        return transfer.BF16 if issue.format("source_format", 1) in (*LIKE_BF16, DataFormat.TF32) else transfer.FP16

    def finish(self) -> None:
        if not self._last:
            return
        machine, last, words = self.machine, self._last, self._stretch
        self._stretch, self._last = [], None
        machine.run(words)
        if machine.state.settings[addressing.COUNTER] != last.setting(addressing.COUNTER):
            raise last.refuse("for loads and stores of the constant registers")
        # The core has all of Dst, and a branch may span stretches.
        hazards = [hazard for hazard in machine.hazards if hazard.rule not in ("dst-range", "stack-unbalanced")]
        self._backend.hazards |= dict.fromkeys((last.thread.name, hazard) for hazard in hazards)
        machine.steps.clear()
        machine.hazard_counts.clear()
