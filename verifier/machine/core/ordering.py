"""Which accesses the waits put in order, as vector clocks. One run thus answers for every schedule.

Each RISC-V core, wait gate and unit in flight is a timeline. A wait makes one timeline follow a moment of another.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from verifier.machine.core.records import Race, Site


class Moment(NamedTuple):
    timeline: Timeline
    tick: int
    knows: dict[Timeline, int]  # The last tick of each other timeline that is sure to be over. Never changed.
    site: Site

    def before(self, later: Moment) -> bool:
        """For two moments in the order in which this run took them."""
        return self.timeline in later.timeline.trusted or later.knows.get(self.timeline, 0) >= self.tick


class Timeline:
    """Work that finishes in order."""

    def __init__(self, *trusted: Timeline) -> None:
        # The hardware keeps its accesses behind those of these timelines, but awaiting it does not await them.
        self.trusted = {self, *trusted}
        self.last: Moment | None = None
        self._knows: dict[Timeline, int] = {}

    def follow(self, moment: Moment | None) -> None:
        if moment is None or moment.timeline is self or self._knows.get(moment.timeline, 0) >= moment.tick:
            return
        knows = self._knows
        news = {timeline: tick for timeline, tick in moment.knows.items() if knows.get(timeline, 0) < tick}
        self._knows = knows | news | {moment.timeline: moment.tick}

    def step(self, site: Site) -> Moment:
        self.last = Moment(self, self.last.tick + 1 if self.last else 1, self._knows, site)
        return self.last


class Races:
    def __init__(self) -> None:
        self.found: dict[frozenset[Site], Race] = {}

    def require(self, what: str, earlier: Iterable[Moment | None], later: Moment) -> None:
        for moment in earlier:
            if moment and not moment.before(later):
                self.found.setdefault(frozenset([moment.site, later.site]), Race(what, moment.site, later.site))


class Watched:
    """A register, or a part of a memory, that several timelines use. Writing the value that it holds is no change."""

    __slots__ = ("_earlier", "_races", "_users", "_writers", "first_written", "value", "what")

    def __init__(self, races: Races, what: str, value: Hashable = None) -> None:
        """A value of None is unknown, and differs from all others."""
        self._races, self.what = races, what
        self.value: Any = value
        self.first_written: Hashable = None
        self._writers: dict[Timeline, Moment] = {}  # Each timeline's first write of the present value, if it is new.
        self._users: dict[Timeline, Moment] = {}  # Each timeline's last use of it.
        self._earlier: dict[Timeline, Moment] = {}  # And of all earlier values.

    @property
    def changed_by(self) -> Moment | None:
        return next(iter(self._writers.values()), None)

    def read(self, moment: Moment) -> Any:
        self._users[moment.timeline] = moment
        for writer in self._writers.values():
            if writer.before(moment):
                return self.value
        if self._writers:
            self._races.require(self.what, [self.changed_by], moment)
        return self.value

    def write(self, moment: Moment, value: Hashable = None) -> None:
        if self.first_written is None:
            self.first_written = value
        if value is None or value != self.value:
            self._earlier.update(self._users)
            self.value, self._users, self._writers = value, {}, {moment.timeline: moment}
        elif self._writers:
            self._writers.setdefault(moment.timeline, moment)
        self._races.require(self.what, self._earlier.values(), moment)
        self._users[moment.timeline] = moment


class WatchedParts(dict[int, Watched]):
    """The rows or lines of a memory, by number."""

    def __init__(self, races: Races, pattern: str) -> None:
        self._races, self._pattern = races, pattern

    def __missing__(self, number: int) -> Watched:
        self[number] = Watched(self._races, self._pattern.format(number))
        return self[number]
