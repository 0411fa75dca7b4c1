"""A RISC-V core as the coprocessor sees it: it pushes instructions, and reads and writes registers."""

from collections import deque
from collections.abc import Iterable, Sequence

from verifier.base.errors import UnsupportedError
from verifier.base.events import THREADS, Event, Load, Push, Store, Sync, Wait
from verifier.base.program import Word
from verifier.machine.core.backend import unsupported
from verifier.machine.core.dst import UPPER_HALVES
from verifier.machine.core.macro_op import MACRO_WORDS, MacroOp
from verifier.machine.core.ordering import Moment, Timeline, Watched
from verifier.machine.core.records import Site
from verifier.machine.core.semaphores import DOWN, HIGHEST, UP, Semaphore
from verifier.machine.core.thread import Haste, Queued, Thread
from verifier.machine.machine import Machine
from verifier.machine.replay import Recorder
from verifier.machine.units.shapes import Bits

MOST_INSTRUCTIONS = 5_000_000  # In one run, after expansion.
CONFIGURATION, SCALARS, MACRO_CONFIGURATION, _SEMAPHORES = 0xFFEF0000, 0xFFE00000, 0xFFB80000, 0xFFE80020
_THREAD_DONE, _MACROS_DONE = 0xFFE80004, 0xFFE80008
_MAILBOXES, _MAILBOX_SPAN = 0xFFEC1000, 0x1000
_MOST_MAIL = 4  # Unread words, in all the mailboxes of one sender.
DEBUG_FEATURES, _UPPER_HALVES_BIT = 0xFFB12068, 1 << 11
_QUEUE = 16  # The RISC-V core is sure to be able to run so many instructions ahead.
_ACTIONS = {Store: "a store", Load: "a load", Wait: "a polling loop", Sync: "a sync"}


def _index(address: int, first: int, count: int, span: int = 4) -> int | None:
    number, rest = divmod(address - first, span)
    return number if 0 <= number < count and not rest else None


class RiscV:
    def __init__(self, thread: Thread) -> None:
        self.thread, self._backend = thread, thread.backend
        self.events: deque[Event] = deque()
        self.timeline = Timeline()
        self._stores = Timeline()  # To the configuration and the scalar registers, on their way.
        self._expansions = Timeline()
        self.front = Machine(self._backend.chip, 16)  # It only decodes, and holds the replay buffer.
        self.recorder = Recorder(self.front)
        zero = Word(0) if self._backend.zeroed else None
        self.macro_words: list[Word | None] = [zero] * MACRO_WORDS
        self._macro_watches = [Watched(self._backend.races, f"word {n} of the macro-op") for n in range(MACRO_WORDS)]
        self._upper_mask = 0

    def begin(self, events: Iterable[Event], start: Moment) -> None:
        self.events = deque(events)
        self.timeline.follow(start)
        self.timeline.step(start.site)

    def latest(self) -> list[Moment | None]:
        """The ends of all that this core and its thread have started."""
        timelines = [self.timeline, self._stores, self._expansions, self.thread.gate, *self.thread.timelines.values()]
        return [timeline.last for timeline in timelines]

    def advance(self, haste: Haste) -> bool:
        """Takes one step, if it can."""
        thread = self.thread
        if thread.queue and not thread.obstacle(haste):
            thread.issue()
            return True
        may_go_on = not thread.queue or (haste > Haste.IN_STEP and len(thread.queue) < _QUEUE)
        if not self.events or not may_go_on or self._awaited(self.events[0], haste):
            return False
        self.take(self.events.popleft())
        return True

    def take(self, event: Event) -> None:
        if isinstance(event, Push):
            self._push(event.word)
        elif isinstance(event, Store):
            self._store(event)
        else:
            self._read(event)

    def obstacle(self) -> tuple[Site, str] | None:
        """Why it has not reached its end."""
        thread = self.thread
        if thread.queue:
            return thread.obstacle(Haste.RECKLESS)
        if self.events and not isinstance(event := self.events[0], Push):
            return self._site(event), self._awaited(event, Haste.RECKLESS)
        return (thread.latch.asked.site, reason) if thread.latch and (reason := thread.latch.obstacle()) else None

    def _site(self, event: Store | Load | Wait | Sync) -> Site:
        return Site(self.thread.name, _ACTIONS[type(event)], event.stack)

    def semaphore_at(self, address: int) -> Semaphore | None:
        number = _index(address, _SEMAPHORES, len(self._backend.semaphores))
        return None if number is None else self._backend.semaphores[number]

    def _mailbox(self, event: Store | Load) -> deque[tuple[int, Moment]] | None:
        other, own = _index(event.address, _MAILBOXES, len(THREADS), _MAILBOX_SPAN), self.thread.number
        if other is None:
            return None
        return self._backend.mailboxes.setdefault((own, other) if isinstance(event, Store) else (other, own), deque())

    def _awaited(self, event: Event, haste: Haste) -> str:
        if isinstance(event, Wait):
            register = self.semaphore_at(event.address) or self._backend.counter_at(event.address, self._site(event))[1]
            is_met = event.low <= register.value <= event.high
            return (
                "" if is_met else f"{register.what}, which is {register.value}, to be from {event.low} to {event.high}"
            )
        if isinstance(event, Sync):
            return "its instructions" if self.thread.queue else ""
        if isinstance(event, Load):
            mailbox = self._mailbox(event)
            return "a value in its mailbox" if mailbox is not None and not mailbox else ""
        if isinstance(event, Store) and self._mailbox(event) is not None:
            sent = (mail for (sender, _), mail in self._backend.mailboxes.items() if sender == self.thread.number)
            return "room in its mailboxes" if sum(map(len, sent)) >= _MOST_MAIL else ""
        if isinstance(event, Store) and haste < Haste.RECKLESS and (semaphore := self.semaphore_at(event.address)):
            return "" if semaphore.can_step(DOWN if event.value & 1 else UP) else semaphore.what
        return ""

    def _push(self, word: Word) -> None:
        name, _, operands = self.front.decode(word)
        after = (self.timeline.last, self._expansions.last)
        if name == "MOP":
            parts = [each for part in self._expand(word, operands) for each in self.recorder.feed(part)]
            expanded = [each._replace(via=word, is_first=not number) for number, each in enumerate(parts)]
        elif name == "MOP_CFG":
            self._upper_mask, expanded = operands["skipped"], []
        else:
            expanded = self.recorder.feed(word)
        self.thread.queue.extend(Queued(each, after, self._stores.last) for each in expanded)
        for hazard in self.front.hazards:
            self.thread.report(hazard)
        self.front.hazard_counts.clear()
        self._backend.instructions += len(expanded)
        if self._backend.instructions > MOST_INSTRUCTIONS:
            raise UnsupportedError(f"{word.where}: the threads run more than {MOST_INSTRUCTIONS:,} instructions")

    def _expand(self, word: Word, operands: dict[str, int]) -> list[Word]:
        macro, site = MacroOp(self.front, self.macro_words, word), Site(self.thread.name, "MOP", word.stack)
        if not operands["template"]:
            words = list(macro.masked(operands["count"], self._upper_mask << 16 | operands["skipped"]))
        elif operands["count"] or operands["skipped"]:
            raise unsupported(site, "is not modelled with counts of its own")
        else:
            words = list(macro.looped())
        self._expansions.follow(self.timeline.last)
        moment = self._expansions.step(site)
        for number in macro.used:
            self._macro_watches[number].read(moment)
        return words

    def _store(self, event: Store) -> None:
        thread, address, value = self.thread, event.address, event.value
        moment = self.timeline.step(self._site(event))
        bank_size = self._backend.description.bank_registers
        if (number := _index(address, CONFIGURATION, 2 * bank_size)) is not None:
            self._backend.configure(self._in_flight(moment), *divmod(number, bank_size), Bits(value))
        elif (number := _index(address, SCALARS, len(thread.scalars))) is not None:
            thread.scalars[number].write(self._in_flight(moment), Bits(value))
        elif (number := _index(address, MACRO_CONFIGURATION, MACRO_WORDS)) is not None:
            self.macro_words[number] = Word(value, event.stack)
            self._macro_watches[number].write(moment, value)
        elif semaphore := self.semaphore_at(address):
            thread.step_semaphore(semaphore, DOWN if value & 1 else UP, moment)
        elif (mailbox := self._mailbox(event)) is not None:
            mailbox.append((value, moment))
        elif address == DEBUG_FEATURES and value in (0, _UPPER_HALVES_BIT):
            self._backend.unit_register(UPPER_HALVES).write(self._in_flight(moment), value)
        elif address not in (_THREAD_DONE, _MACROS_DONE):
            self._backend.count(moment, address, value)

    def _in_flight(self, emitted: Moment) -> Moment:
        self._stores.follow(emitted)
        return self._stores.step(emitted.site)

    def _read(self, event: Load | Wait | Sync) -> None:
        """The answer to a read comes after the earlier stores have arrived."""
        site = self._site(event)
        self.timeline.follow(self._stores.last)
        asked = self.timeline.step(site)
        if isinstance(event, Wait):
            self._wait(event, asked)
        elif isinstance(event, Load):
            self._load(event, asked)
        elif event.address in (_THREAD_DONE, _MACROS_DONE):
            self._follow(self.latest() if event.address == _THREAD_DONE else [self._expansions.last], site)
        else:
            raise unsupported(site, f"uses the address {event.address:#x}, which is not modelled")

    def _follow(self, causes: Sequence[Moment | None], site: Site) -> Moment:
        for cause in causes:
            self.timeline.follow(cause)
        return self.timeline.step(site)

    def _wait(self, event: Wait, asked: Moment) -> None:
        if semaphore := self.semaphore_at(event.address):
            bounds = [(UP, event.low)] * (event.low > 0) + [(DOWN, event.high)] * (event.high < HIGHEST)
            over = self._follow([semaphore.cause(*bound, asked) for bound in bounds], asked.site)
            for direction, _ in bounds:
                semaphore.awaited(direction, over)
        else:
            buffer, counter = self._backend.counter_at(event.address, asked.site)
            buffer.note_wait(counter, event.low, asked.site)
            counter.awaited(event.high, self._follow([counter.cause(event.low)], asked.site))

    def _load(self, event: Load, asked: Moment) -> None:
        if mailbox := self._mailbox(event):
            value, sent = mailbox.popleft()
            self._follow([sent], asked.site)
            found = Bits(value)
        elif (number := _index(event.address, SCALARS, len(self.thread.scalars))) is not None:
            found = self.thread.scalars[number].read(asked)
        else:
            raise unsupported(asked.site, f"reads the address {event.address:#x}, which is not modelled")
        if found != Bits(event.value):
            raise unsupported(asked.site, f"was taken to give {event.value:#x}, but gives another value in this run")
