"""Looks for calls of a routine after which its two versions leave other data or state."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from verifier.apps.diff.checkout.routines.differences import Context, Difference, differences
from verifier.apps.diff.checkout.routines.playing import Play, evaluating
from verifier.apps.diff.checkout.routines.scenarios import Call, Scenario
from verifier.base.errors import InputError, UnsupportedError
from verifier.chip.description import Chip
from verifier.frontend import Build
from verifier.frontend.survey.linking import Programs
from verifier.machine.core.riscv import DEBUG_FEATURES

_SECONDS = 10  # Of CPU time, for one routine. After half of it, the data is left out.
_MOST_SEQUELS = 16


class Finding(NamedTuple):
    difference: Difference
    calls: list[str]
    earlier: int  # So many of them are those of a kernel that ran before.


class Search(NamedTuple):
    finding: Finding | None
    tried: int
    obstacle: str  # What stopped the first scenario that did not run.


def search(builds: Sequence[Build], chip: Chip, scenarios: Sequence[Scenario], context: Context) -> Search:
    try:
        return _Searcher(builds, chip, scenarios, context).search()
    except UnsupportedError as error:
        raise InputError(str(error)) from None


class _Searcher:
    def __init__(self, builds: Sequence[Build], chip: Chip, scenarios: Sequence[Scenario], context: Context) -> None:
        self._chip, self._scenarios, self._context = chip, scenarios, context
        calls = [call for scenario in scenarios for call in scenario.calls]
        values = [evaluating(argument) for call in calls for own in call.arguments for argument in own]
        self._numbers, self._programs = [], []
        self._modelled: set[object] = set()  # The routines whose data the model has followed.
        for side, build in enumerate(builds):
            wrappers = list(dict.fromkeys([*(call.wrappers[side] for call in calls), *values]))
            headers = list(
                dict.fromkeys(call.headers[side] for call in calls if str(call.headers[side]) != build.source)
            )
            self._numbers.append({wrapper: number for number, wrapper in enumerate(wrappers)})
            self._programs.append(Programs(build, chip, wrappers, side, headers))
        self._with_zeros = [own.with_zeros for own in self._programs]

    def search(self) -> Search:
        played: list[tuple[Scenario, list[Play]]] = []
        started, obstacle = time.process_time(), ""
        for scenario in self._scenarios:
            if (spent := time.process_time() - started) > _SECONDS:
                break
            with_data = scenario.has_ordinary_data and spent < _SECONDS / 2
            try:
                plays = self._play(scenario.calls, with_data=False)
                # Data takes most of the time. With equal stores, it can only show that the model follows the routine.
                is_known = plays[0].effects == plays[1].effects and scenario.calls[-1].wrappers in self._modelled
                if with_data := with_data and not is_known:
                    plays = self._play(scenario.calls, with_data=True)
                if finding := self._finding((), scenario, plays, self._context, with_data=with_data):
                    return Search(finding, len(played) + 1, "")
                played.append((scenario, plays))
            except UnsupportedError as error:
                obstacle = obstacle or str(error)
                if finding := self._in_set_up(scenario):
                    return Search(finding, len(played) + 1, "")
        for earlier, scenario in list(dict.fromkeys(_sequels(played)))[:_MOST_SEQUELS]:
            with suppress(UnsupportedError):
                plays = self._play((*earlier.calls, *scenario.calls), with_data=False)
                if finding := self._finding(earlier.calls, scenario, plays, self._context, with_data=False):
                    return Search(finding, len(played), "")
        return Search(None, len(played), obstacle)

    def _in_set_up(self, scenario: Scenario) -> Finding | None:
        """The old routine may refuse arguments that the new one takes, while both inits take them."""
        calls = scenario.calls[: scenario.setting_up]
        if not scenario.is_for_init or calls == scenario.calls:
            return None
        with suppress(UnsupportedError):
            Play(self._with_zeros[1], self._numbers[1], self._chip, with_data=False).run(scenario.calls)
            plays = self._play(calls, with_data=False)
            context = self._context._replace(is_alone_in_header=False)
            return self._finding((), scenario._replace(calls=calls), plays, context, with_data=False)
        return None

    def _play(self, calls: Sequence[Call], *, with_data: bool, again: bool = False) -> list[Play]:
        """`again` takes the programs that have ones in their unset variables, and notes the source lines."""
        programs = [own.with_ones for own in self._programs] if again else self._with_zeros
        return [
            Play(program, numbers, self._chip, with_data=with_data, with_lines=again).run(calls)
            for program, numbers in zip(programs, self._numbers, strict=True)
        ]

    def _finding(
        self, earlier: Sequence[Call], scenario: Scenario, plays: list[Play], context: Context, *, with_data: bool
    ) -> Finding | None:
        """A difference counts only if it does not come from a variable that is not set."""
        calls, setting_up = (*earlier, *scenario.calls), len(earlier) + scenario.setting_up
        routine = scenario.calls[-1].wrappers
        if all(play.works_from(setting_up) and not play.core.is_blind and play.shows_data for play in plays):
            self._modelled.add(routine)
        if routine in self._modelled or (
            scenario.has_ordinary_data and not with_data and plays[1].works_from(setting_up)
        ):
            context = context._replace(is_alone_in_header=False)  # The data is the judge of the thread's own state.
        if not (first := {found[:3] for found in differences(plays[0], plays[1], context, setting_up)}):
            return None
        old, new = self._play(calls, with_data=with_data, again=True)
        found = next((each for each in differences(old, new, context, setting_up) if each[:3] in first), None)
        return found and Finding(found, [call.text for call in calls], len(earlier))


def _sequels(played: list[tuple[Scenario, list[Play]]]) -> Iterator[tuple[Scenario, Scenario]]:
    """Bits that only one version sets keep, in the other, what an earlier kernel has left there."""
    for scenario, plays in played:
        for side, play in enumerate(plays):
            if _sets_debug_features(play) and not _sets_debug_features(plays[1 - side]):
                unlike = (s for s, others in played if others[1 - side].core.debug_features != play.core.debug_features)
                yield from [(earlier, scenario) for earlier in unlike][:1]
        masks = [_masks(play) for play in plays]
        for side, own in enumerate(masks):
            for register, mask in own.items():
                if lone := mask & ~masks[1 - side].get(register, 0):
                    value = plays[side].core.values[register]
                    left = ((s, others[1 - side].core.values.get(register, 0)) for s, others in played)
                    yield from [(earlier, scenario) for earlier, bits in left if (bits ^ value) & lone][:1]


def _sets_debug_features(play: Play) -> bool:
    return any(address == DEBUG_FEATURES for address, *_ in play.effects)


def _masks(play: Play) -> dict[tuple[int | None, int], int]:
    masks: dict[tuple[int | None, int], int] = {}
    for thread, register, mask, _ in play.core.settings:
        masks[thread, register] = masks.get((thread, register), 0) | mask
    return masks
