"""The semaphores and the counters of circular buffers. Each tells a wait which moment it is sure to outlast."""

from bisect import bisect_left

from verifier.machine.core.ordering import Moment, Races, Timeline

UP, DOWN = 1, -1
HIGHEST = 15


class Semaphore:
    """Steps in one direction must be in order among themselves, so "the fifth post" is the same in every schedule."""

    def __init__(self, races: Races, number: int, maximum: int | None) -> None:
        """A maximum of None is unset."""
        self._races, self.what = races, f"semaphore {number}"
        self._restart(0, maximum, None)

    def _restart(self, value: int, maximum: int | None, moment: Moment | None) -> None:
        self.value, self.maximum, self._first_value, self._set_at = value, maximum, value, moment
        self._steps: dict[int, list[Moment]] = {UP: [], DOWN: []}
        self._waits: dict[int, dict[Timeline, Moment]] = {UP: {}, DOWN: {}}  # By the direction that they awaited.

    def set(self, moment: Moment, value: int, maximum: int) -> None:
        for direction in (UP, DOWN):
            uses = [self._set_at, *self._steps[direction][-1:], *self._waits[direction].values()]
            self._races.require(self.what, uses, moment)
        self._restart(value, maximum, moment)

    def reached(self, direction: int, target: int) -> bool:
        return (self.value - target) * direction >= 0

    def cause(self, direction: int, target: int, asked: Moment) -> Moment | None:
        """The step without which the value cannot have reached the target, as it now has."""
        opposing = self._steps[-direction]
        self._races.require(self.what, opposing[-1:], asked)
        needed = (target - self._first_value) * direction + len(opposing)
        return self._steps[direction][needed - 1] if needed > 0 else None

    def awaited(self, direction: int, over: Moment) -> None:
        """An opposing step that does not follow the end of a wait could make the wait miss its value."""
        self._races.require(self.what, [self._set_at], over)
        self._waits[direction][over.timeline] = over

    def can_step(self, direction: int) -> bool:
        return 0 <= self.value + direction <= HIGHEST

    def step(self, moment: Moment, direction: int) -> None:
        """At either end of the range a step is lost, so it must follow the step that made room for it."""
        if self.can_step(direction):
            room = self.cause(-direction, HIGHEST - 1 if direction == UP else 1, moment)
            self._races.require(self.what, [room, self._set_at, *self._waits[-direction].values()], moment)
            self._steps[direction].append(moment)
            self.value += direction

    @property
    def last_post(self) -> Moment | None:
        return self._steps[UP][-1] if self._steps[UP] else self._set_at


class Counter:
    """The pages put into a circular buffer so far, or taken out. It never falls."""

    def __init__(self, races: Races, what: str) -> None:
        self._races, self.what = races, what
        self._values = [0]
        self._stores: list[Moment | None] = [None]
        self._ceilings: dict[Timeline, tuple[int, Moment]] = {}  # The last wait of each timeline.

    @property
    def value(self) -> int:
        return self._values[-1]

    def start_at(self, value: int) -> None:
        """Counts below 0 stand for an earlier round."""
        self._values = [value]

    def store(self, moment: Moment, value: int) -> None:
        overshot = [over for high, over in self._ceilings.values() if value > high]
        self._races.require(self.what, [self._stores[-1], *overshot], moment)
        self._values.append(value)
        self._stores.append(moment)

    def cause(self, low: int) -> Moment | None:
        return self._stores[bisect_left(self._values, low)]

    def awaited(self, high: int, over: Moment) -> None:
        self._ceilings[over.timeline] = high, over
