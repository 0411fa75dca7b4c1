"""Compiles both versions of some functions, and sorts their instantiations by whether the code is the same."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import NamedTuple

from verifier.apps.building import LateError, each
from verifier.apps.cpp.pieces import Piece
from verifier.apps.diff.checkout.assertions import ASSERTING
from verifier.apps.diff.checkout.sampling import Sampling, Switches
from verifier.apps.diff.checkout.signatures import Match, Signatures
from verifier.apps.diff.checkout.versions import AGES, Age, Target, Versions
from verifier.apps.scaffold.kernels import switches
from verifier.apps.scaffold.lenient import lenient_build
from verifier.apps.scaffold.variants import Variant, choices, variants
from verifier.base.errors import InputError
from verifier.base.grouping import grouped
from verifier.frontend import Build
from verifier.frontend.survey.compiling import BadSample, Wrapper, survey
from verifier.frontend.survey.objects import Code
from verifier.run.manifest import defines_of
from verifier.run.runner import Runner

Defines = tuple[str, ...]
WIDTH_MACRO = "DST_ACCUM_MODE"
_GLOBAL_SWITCHES = (WIDTH_MACRO, "APPROX")  # Constants that the vendor's build sets for each kernel.
_OF_A_THREAD = re.compile(r"COMPILE_FOR_TRISC|TRISC_(UNPACK|MATH|PACK)")
_UNPACK, _PACK = ("COMPILE_FOR_TRISC=0", "TRISC_UNPACK"), ("COMPILE_FOR_TRISC=2", "TRISC_PACK")
_Unit = tuple[Age, Path, Defines]  # What one run of the compiler reads.


class Instance(NamedTuple):
    variant: Variant
    wrapper: Wrapper
    defines: Defines
    digest: str


@dataclass
class Sorted:
    """What became of a function's instantiations."""

    signatures: Signatures | None = None
    same: list[tuple[Instance, Instance]] = field(default_factory=list)
    different: list[tuple[Instance, Instance]] = field(default_factory=list)
    only: dict[Age, list[Instance]] = field(default_factory=lambda: {"old": [], "new": []})
    lopsided: set[Age] = field(default_factory=set)  # The versions that have a mode which the other refuses.
    lost: list[Instance] = field(default_factory=list)  # Old ones whose parameter has gone, and whose code has too.
    untried: Variant | None = None  # Its code differs, and no sample of the numbers goes with its switches.
    is_narrowed: bool = False  # Whether the new version refuses a call that the old one takes.
    objections: dict[Age, str] = field(default_factory=dict)
    same_effects: int = 0  # So many of `same` have other code, which was proved to do the same.
    allowances: set[str] = field(default_factory=set)  # What that proof has assumed.
    doubt: str = ""  # Why that was not proved of `different`.

    @property
    def unmatched(self) -> bool:
        """A mode may have been renamed."""
        return len(self.lopsided) == len(AGES)

    def switches(self, side: int) -> Switches:
        """Of the instantiations that have a match. None, unless all combinations were tried."""
        is_complete = self.signatures and self.signatures.are_all_combined
        compared = [pair[side].variant for pair in (*self.same, *self.different) if is_complete]
        return [{p.name: v.named[p.name] == "true" for p in v.function.template if p.type == "bool"} for v in compared]


class Surveyor:
    def __init__(self, versions: Versions, changed: Sequence[Piece], sampling: Sampling, runner: Runner) -> None:
        self._versions, self._changed, self._sampling, self._runner = versions, changed, sampling, runner
        self._tokens = {token for piece in changed for token in piece.tokens}
        self._wanted: dict[_Unit, dict[Wrapper, None]] = {}
        self._found: dict[tuple[_Unit, Wrapper], Code | str] = {}
        self.broken: dict[tuple[Age, Path], str] = {}  # Headers that do not compile.
        self.late: set[Path] = set()  # Those that were not compiled in time.

    def sort(self, targets: Sequence[Target], headers: Sequence[Path]) -> dict[Target, Sorted]:
        """`headers` are compiled even if they hold no target. Targets that the time did not allow are left out."""
        self._wanted = {(self._versions.age_of(header), header, ()): {} for header in headers}
        plans = {target: self._plan(target) for target in targets}
        self._compile()
        done = (t for t in targets if not any(own and own.path in self.late for own in (t.old, t.new)))
        return {target: self._sorted(target, *plans[target]) for target in done}

    def _plan(self, target: Target) -> tuple[Signatures | None, list[Match], list[Defines]]:
        libraries, configurations = self._versions.libraries, self._configurations(target)
        signatures = None
        if target.old and target.new:
            signatures = Signatures(target.old, target.new, libraries, self._tokens, self._sampling.reworked(target))
            matches = list(signatures.matches())
        else:
            function = target.latest
            alone = variants(function, choices(function, libraries["new" if target.new else "old"]))
            matches = [Match((v, v), (w, w), v, True) for v in alone for w in [v.wrapper(v.parameter_names)]]
        for side, age in enumerate(AGES):
            for defines in configurations if (own := target.of(age)) else ():
                assert own
                wanted = self._wanted.setdefault((age, own.path, defines), {})
                wanted |= dict.fromkeys(match.wrappers[side] for match in matches)
        return signatures, matches, configurations

    def _configurations(self, target: Target) -> list[Defines]:
        """No macro, each by itself, and all that lead to one changed piece."""
        pieces = [*self._changed, *(piece for age in AGES if (own := target.of(age)) for piece in own.unit.pieces)]
        words = {token.text for piece in pieces if not piece.is_assertion for token in piece.tokens}
        alone = [(macro,) for macro in (*switches(pieces), *filter(words.__contains__, _GLOBAL_SWITCHES))]
        found = [(), *alone, *(switches([piece]) for piece in self._changed)]
        if any(map(_OF_A_THREAD.search, words.union(*(piece.block.macros for piece in pieces)))):
            found += _other_threads(target.latest.path)
        return list(dict.fromkeys(tuple(macro for macro in own if macro not in ASSERTING) for own in found))

    def _compile(self) -> None:
        """A header's versions go together, so that it is done or not when the time is up."""
        versions = self._versions
        units = sorted(self._wanted, key=lambda unit: versions.today(unit[1]))
        tasks = [(self._build(*unit), versions.chip, list(self._wanted[unit])) for unit in units]
        for unit, outcome in zip(units, each(survey, tasks, self._runner), strict=True):
            if isinstance(outcome, LateError):
                self.late.add(unit[1])
            elif isinstance(outcome, InputError):
                self.broken.setdefault(unit[:2], str(outcome))
            else:
                self._found |= {(unit, w): code for w, code in zip(self._wanted[unit], outcome, strict=True)}

    def _build(self, age: Age, header: Path, defines: Defines) -> Build:
        return lenient_build(header, self._versions.libraries[age], defines_of(defines))

    def _sorted(
        self, target: Target, signatures: Signatures | None, matches: list[Match], configurations: list[Defines]
    ) -> Sorted:
        result = Sorted(signatures)
        lonely: set[tuple[Age, tuple[str, ...]]] = set()
        for defines in configurations:
            for group in grouped(matches, lambda match: match.group).values():
                both = [dict(self._instances(target, match, defines, result)) for match in group]
                pairs = [(i["old"], i["new"]) for m, i in zip(group, both, strict=True) if m.is_natural and len(i) == 2]
                pair = next((pair for pair in pairs if pair[0].digest == pair[1].digest), pairs[0] if pairs else None)
                if pair:
                    (result.same if pair[0].digest == pair[1].digest else result.different).append(pair)
                    if signatures and not signatures.may_drop_modes:
                        kept = {pair[0].digest, *(own["new"].digest for own in both if "new" in own)}
                        result.lost += [own["old"] for own in both if "old" in own and own["old"].digest not in kept]
                else:
                    lonely |= {
                        (age, instance.variant.modes) for instances in both for age, instance in instances.items()
                    }
                for age, instance in dict.fromkeys(item for instances in both for item in instances.items()):
                    if instance not in (pair or ()):
                        result.only[age].append(instance)
        paired = {
            (age, pair[side].variant.modes)
            for pair in (*result.same, *result.different)
            for side, age in enumerate(AGES)
        }
        result.lopsided = {age for age, _ in lonely - paired}
        result.is_narrowed = any(age == "old" for age, _ in lonely)
        result.untried = next(self._untried(target, matches, configurations, result), None)
        return result

    def _untried(
        self, target: Target, matches: list[Match], configurations: list[Defines], result: Sorted
    ) -> Iterator[Variant]:
        tried = {new.variant.switches for _, new in (*result.same, *result.different)}
        for match, defines in product(matches, configurations):
            old, new = (self._code(target, match, defines, age) for age in AGES)
            differs = isinstance(old, BadSample) and isinstance(new, BadSample) and old.digest != new.digest
            if differs and match.is_natural and match.variants[1].switches not in tried:
                yield match.variants[1]

    def _code(self, target: Target, match: Match, defines: Defines, age: Age) -> Code | str:
        function, wrapper = target.of(age), match.wrappers[AGES.index(age)]
        return self._found.get(((age, function.path, defines), wrapper), "") if function else ""

    def _instances(
        self, target: Target, match: Match, defines: Defines, result: Sorted
    ) -> Iterator[tuple[Age, Instance]]:
        for side, age in enumerate(AGES):
            if target.of(age):
                found = self._code(target, match, defines, age)
                if isinstance(found, str):
                    result.objections.setdefault(age, found)
                else:
                    yield age, Instance(match.variants[side], match.wrappers[side], defines, found.digest)


def _other_threads(header: Path) -> list[Defines]:
    """Those that may run it, besides the math thread. The pack thread can drive the SFPU too."""
    if "unpack" in header.name:
        return [_UNPACK]
    if "pack" in header.name or "sfpu" in header.name:
        return [_PACK]
    return [] if "math" in header.name else [_UNPACK, _PACK]
