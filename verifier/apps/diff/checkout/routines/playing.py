"""Runs the calls of a scenario, in one version, on a core whose threads do not wait."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from verifier.apps.diff.checkout.routines.scenarios import Call
from verifier.base.errors import UnsupportedError
from verifier.base.events import THREADS, Store
from verifier.base.program import Location, Word
from verifier.chip.description import Chip
from verifier.frontend.instrument import INSTRUCTION_BUFFER
from verifier.frontend.survey.compiling import Wrapper
from verifier.frontend.survey.linking import RESULTS, Linked
from verifier.frontend.survey.stepping import Budget, Effect, Hart
from verifier.machine.core.solo import Setting, Solo
from verifier.terms import Term, const

_STEPS = 50_000  # For one call.
_POLLS = 3  # A semaphore reads as 1, which suits most waits and assertions, until it has been read so often in a row.


def evaluating(argument: str) -> Wrapper:
    """Each version has its own values for enumerators and constants."""
    value = argument if argument.endswith("}") else f"::std::uint32_t({argument})"
    return Wrapper(("ckernel",), "", f"return {value};")


class Play:
    """Raises UnsupportedError if the calls fail an assertion, or do what is not modelled."""

    def __init__(
        self, program: Linked, numbers: Mapping[Wrapper, int], chip: Chip, *, with_data: bool, with_lines: bool = False
    ) -> None:
        self._program, self._numbers, self._with_lines = program, numbers, with_lines
        self._memories: list[dict[int, Term]] = [{} for _ in THREADS]
        self.core = Solo(chip, with_data=with_data)
        self.effects: list[tuple[int, int, tuple[Location, ...]]] = []  # Each store's address, value and lines.
        self.results: list[int] = []
        self._marks: list[tuple[int, int]] = []  # For each call, the settings and the work before it.

    def run(self, calls: Sequence[Call]) -> "Play":
        for call in calls:
            self._marks.append((len(self.core.settings), self.core.worked))
            given = call.arguments[self._program.side]
            arguments = [self._call(call.thread, evaluating(argument), []) for argument in given]
            self.results += self._call(call.thread, call.wrappers[self._program.side], arguments)
        return self

    @cached_property
    def shows_data(self) -> bool:
        """Whether data has arrived anywhere that is compared. A cell of Dst that is still an input has got none."""
        lines, rows = self.core.written()
        return bool(lines or any(self.core.handed) or any(not cell.name for row in rows for cell in self.core.row(row)))

    def settings_from(self, call: int) -> list[Setting]:
        return self.core.settings[self._marks[call][0] :] if call < len(self._marks) else []

    def works_from(self, call: int) -> bool:
        return call < len(self._marks) and self.core.worked > self._marks[call][1]

    def _call(self, thread: int, wrapper: Wrapper, arguments: list[list[int]]) -> list[int]:
        program, entry = self._program, self._program.entries[self._numbers[wrapper]]
        if isinstance(entry, str):
            raise UnsupportedError(entry)
        hart = Hart(program, entry, partial(_word, arguments), lambda address: const(program.byte(address), 8))
        hart.memory = self._memories[thread]
        budget, results, polls = Budget(_STEPS), [], 0
        while (effect := _known(hart.run(budget))).kind != "return":
            address, loaded = effect.address.value or 0, 0
            if effect.kind == "load":
                found, polls = self.core.load(thread, address), polls + 1
                loaded = int(polls <= _POLLS) if found is None else found
            elif effect.kind == "store" and address == RESULTS:
                results.append(effect.value.value or 0)
            elif effect.kind == "store":
                self._store(thread, hart, address, effect.value.value or 0)
                polls = 0
            hart.finish(effect, const(loaded, 32))
        return results

    def _store(self, thread: int, hart: Hart, address: int, value: int) -> None:
        stack = self._program.stack_at([hart.pc, *hart.calls]) if self._with_lines else ()
        self.effects.append((address, value, stack))
        if address == INSTRUCTION_BUFFER:
            self.core.push(thread, Word(value, stack))
        else:
            self.core.store(thread, Store(address, value, stack))


def _word(arguments: list[list[int]], slot: int, word: int) -> Term:
    return const([*arguments[slot], 0][min(word, len(arguments[slot]))], 32)


def _known(stop: Effect | Term) -> Effect:
    if isinstance(stop, Term) or stop.address.value is None or stop.value.value is None:
        raise UnsupportedError("it uses a variable that is not set")
    if stop.kind == "trap":
        raise UnsupportedError("an assertion fails")
    if stop.kind in ("load", "store") and stop.size != 4:
        raise UnsupportedError(f"an access of {stop.size} bytes is not modelled")
    return stop
