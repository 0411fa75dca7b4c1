"""From the changed files of a vendor's checkout to a report."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from verifier.apps.building import is_late
from verifier.apps.cpp.functions import TYPENAME, Function
from verifier.apps.cpp.pieces import Piece, Unit
from verifier.apps.cpp.source import Sources
from verifier.apps.cpp.tokens import SUFFIXES
from verifier.apps.diff.accounting import PROPERTY, Missed, TwoFiles, uncovered, versions_of
from verifier.apps.diff.changes import changes
from verifier.apps.diff.checkout.binding import Binding
from verifier.apps.diff.checkout.compilers import compiler_doubts
from verifier.apps.diff.checkout.coverage import open_pieces
from verifier.apps.diff.checkout.deadlines import COMPILING, COVERING, SEARCHING, shares
from verifier.apps.diff.checkout.entries import Entry, entries
from verifier.apps.diff.checkout.exports import edited_exports, revalued_exports
from verifier.apps.diff.checkout.gaps import kernel_gaps, template_gaps
from verifier.apps.diff.checkout.mates import Mates
from verifier.apps.diff.checkout.review import Review
from verifier.apps.diff.checkout.routine_verdicts import judge
from verifier.apps.diff.checkout.running import Outcome, run_entries
from verifier.apps.diff.checkout.unmodelled import stand_in
from verifier.apps.diff.checkout.versions import AGES, Target, Versions, is_device_code
from verifier.apps.diff.handovers import unchecked_handovers
from verifier.apps.diff.reach import Reach
from verifier.apps.diff.revisions import Snapshot
from verifier.apps.scaffold.places import missing_chip, usual_chips, vendors_chip
from verifier.base.errors import require_known
from verifier.base.grouping import grouped
from verifier.base.results import FORMAT, Report, Result
from verifier.base.text import shorten
from verifier.checking.job import Job
from verifier.chip.loading import load_chip
from verifier.frontend.stacks import KERNEL_HEADER
from verifier.run.runner import Runner
from verifier.run.wanted import Wanted

SAME_CODE = "the same machine code"
SAME_EFFECTS = "the same instructions and register accesses"
_SAMPLED = "a run on the core's model"
_UNTIMED = "the time between two accesses does not matter, and no pointer argument leads to a global variable"
_ANY_FORMAT = "any format"
_ADVICE = "Write a manifest whose entries reach it: `tensix-verify init` drafts one."
_TIME_ADVICE = "Give a longer --timeout, more --jobs, or fewer paths."
_ASSUMPTIONS = [
    "where the machine code is the same, it is our build's: clang, our sfpi.h, and no LLK_ASSERT",
    "templates are covered for the switches, enumerators and samples of numbers that were instantiated",
]
_Kernels = Sequence[tuple[Review, Target, list[Entry]]]


def vendors_tree(path: Path, top: Path) -> Path | None:
    """The tt-metal or tt-llk checkout that holds the path."""
    folders = [folder for folder in (*reversed(path.parents), path) if folder.is_relative_to(top)]
    return next((f for f in folders if (f / "tt_metal/hw/inc").is_dir() or any(f.glob("tt_llk_*/common/inc"))), None)


class Checkout:
    def __init__(self, then: Snapshot, revision: str, tree: Path, wanted: Wanted, runner: Runner) -> None:
        require_known("chip", wanted.chips, usual_chips())
        self._then, self._revision, self._tree, self._wanted, self._runner = then, revision, tree, wanted, runner
        self._sources = Sources()
        self.refuted: list[Entry] = []

    def report(self, paths: Sequence[Path]) -> Report:
        changed = [p for p in self._then.changed_files() if p.suffix in SUFFIXES and any(map(p.is_relative_to, paths))]
        device = [path for path in changed if is_device_code(path, self._tree)]
        notes = [f"C++ files that changed and hold no kernel code: {len(changed) - len(device)}"] * (device != changed)
        chips = {name: load_chip(name) for name in usual_chips() if self._wanted.chip(name)}
        for name in dict.fromkeys(vendors_chip(path) for path in device if missing_chip(path)):
            if not self._wanted.chips and (chip := stand_in(name, (self._then.then(self._tree), self._tree))):
                chips[name] = chip
        lacking = [path for path in device if missing_chip(path) and vendors_chip(path) not in chips]
        results = list(self._without_model(lacking, notes))
        files = {name: [versions_of(p, self._then) for p in device if vendors_chip(p) in ("", name)] for name in chips}
        reviews = [
            Review(Versions(self._then, self._tree, chips[name], files[name], self._sources), runner)
            for name, runner in shares([name for name in chips if files[name]], self._runner, COMPILING)
        ]
        searched = shares(reviews, self._runner, SEARCHING)
        routines = [result for review, runner in searched for result in self._routines(review, runner, notes)]
        is_refuted = any(result.verdict == "refuted" for result in routines)
        kernels = [(review, t, entries(review, t)) for review in reviews for t in self._to_run(review, notes)]
        lendable = {id(entry): review.lendable_registers(t) for review, t, own in kernels for entry in own}
        listed = [own for *_, own in kernels]
        outcome = run_entries(
            listed, self._then, self._runner, lambda entry: lendable[id(entry)], is_refuted=is_refuted
        )
        results += [] if is_refuted or outcome.refuted else self._gaps(kernels, outcome)
        self.refuted = outcome.refuted
        errors: list[str] = []
        results += routines
        for review, runner in shares(reviews, self._runner, COVERING):
            results += [*self._same_code(review), *self._compiled(review), *self._undecided(review, errors)]
            results += self._late(review)
            notes += self._comings_and_goings(review)
            # Else the verdict is in, or code is left out on purpose.
            if not (is_refuted or outcome.refuted or errors or review.late or self._wanted.patterns):
                results += self._unreached(review, files[review.versions.chip.name], outcome, runner)
                results += self._unknown(review, template_gaps(review))
            if not (is_refuted or outcome.refuted):
                results += self._unknown(review, self._out_of_sight(review))
        results = [structs.replace(result, reason=self._named(result.reason)) for result in results + outcome.results]
        notes += [] if results or errors or notes else [f"No kernel code has changed since {self._revision}."]
        return Report(FORMAT, results, list(dict.fromkeys(notes)), self._named("\n".join(dict.fromkeys(errors))))

    def _gaps(self, kernels: _Kernels, outcome: Outcome) -> Iterator[Result]:
        """What the comparisons of the kernels, each by itself, leave open."""
        pairs = {(new.chip.name, new.kernel): (old, new) for old, new in outcome.distinct_pairs()}
        known: set[Function] = set()
        for review, target, own in kernels:
            if not any(entry.old for entry in own):
                continue
            compared = outcome.pairs_of(own)
            mates = Mates(review, target.latest, compared)
            yield from self._unknown(review, [*kernel_gaps(review, target, compared), *mates.doubts()])
            for mate in mates.subjects(self._runner, known):
                pairs.setdefault((mate.chip.name, mate.kernel), (mate, mate))
        yield from unchecked_handovers(list(pairs.values()))

    def _to_run(self, review: Review, notes: list[str]) -> Iterator[Target]:
        for target in dict.fromkeys([*review.runnable, *filter(review.prepared_anew.__contains__, review.sorted)]):
            if self._wanted.kernel(target.latest.name):
                yield target
            else:
                notes.append(f"not selected, so not compared: {target.latest.name}")

    def _routines(self, review: Review, runner: Runner, notes: list[str]) -> Iterator[Result]:
        selected = [target for target in review.stranded if self._wanted.kernel(target.latest.name)]
        notes += [f"not selected, so not compared: {t.latest.name}" for t in review.stranded if t not in selected]
        judgements = list(judge(review, selected, runner))
        for target, is_refuted, reason in [each for each in judgements if each.is_refuted] or judgements:
            job = self._job(review, target.latest.path)
            if is_refuted:
                yield job.result("equivalent", "refuted", reason=reason, method=_SAMPLED, against=self._revision)
            else:
                yield job.result("equivalent", "unknown", reason=reason)

    def _out_of_sight(self, review: Review) -> Iterator[tuple[Unit, str]]:
        versions, outsiders = review.versions, review.outsiders
        doubts = (
            *Binding(versions, outsiders).doubts(),
            *edited_exports(versions, outsiders),
            *revalued_exports(versions, outsiders, self._runner),
            *compiler_doubts(versions.changes),
        )
        return ((unit, reason) for unit, reason in doubts if self._wanted.kernel(unit.name))

    def _unknown(self, review: Review, doubts: Iterable[tuple[Unit, str]]) -> Iterator[Result]:
        return (self._job(review, unit.path).result("equivalent", "unknown", reason=why) for unit, why in doubts)

    def _without_model(self, paths: list[Path], notes: list[str]) -> Iterator[Result]:
        for path in paths:
            old, new = ([self._sources[file]] if file else [] for file in versions_of(path, self._then))
            found = changes(old, new, lambda *_: True, lambda *_: True)
            if not (found.old.pieces or found.new.pieces):
                continue
            if self._wanted.chips:
                notes.append(f"Changes for {missing_chip(path)} are left out.")
                continue
            reason = f"there is no model of {missing_chip(path)}; name the chips to check with --chip"
            job = Job(kernel=shorten(str(path)), chip=vendors_chip(path), format=_ANY_FORMAT)
            yield job.result("equivalent", "unsupported", reason=reason)

    def _same_code(self, review: Review) -> Iterator[Result]:
        same = [target for target, found in review.sorted.items() if found.same]
        for (path, is_traced), targets in grouped(
            same, lambda t: (t.latest.path, review.sorted[t].same_effects > 0)
        ).items():
            method = SAME_EFFECTS if is_traced else SAME_CODE
            count = sum(len(review.sorted[target].same) for target in targets)
            names = ", ".join(t.latest.name + " (in part)" * bool(review.sorted[t].different) for t in targets)
            allowances = {
                text for t in targets if review.sorted[t].same_effects for text in review.sorted[t].allowances
            }
            yield self._job(review, path).result(
                "equivalent",
                "proved",
                method=method,
                against=self._revision,
                assumptions=[*_ASSUMPTIONS, *[_UNTIMED] * is_traced, *sorted(allowances)],
                notes=[f"{method} for all run-time arguments, in {count} instantiation{'s' * (count > 1)} of {names}"],
            )

    def _compiled(self, review: Review) -> Iterator[Result]:
        """A new routine has nothing to be compared with. New SFPU kernels get more than this."""
        new = [t for t, found in review.sorted.items() if not t.old and found.only["new"] and t not in review.runnable]
        for path, targets in grouped(new, lambda target: target.latest.path).items():
            count = sum(len(review.sorted[target].only["new"]) for target in targets)
            names = ", ".join(target.latest.name for target in targets)
            note = f"new, and apart from calls in older code only compiled: {names}"
            yield self._job(review, path).result("compiles", "tested", cases=count, notes=[note])

    def _undecided(self, review: Review, errors: list[str]) -> Iterator[Result]:
        broken = review.broken
        for (age, path), error in broken.items():
            twin = self._then.then(path)
            if age == "new" and twin.is_file() and ("old", twin) not in broken:
                errors.append(error)
            elif age == "new" or (self._then.now(path).is_file() and ("new", self._then.now(path)) not in broken):
                yield self._job(review, path).result("equivalent", "unsupported", reason=error)
        for target, found in review.sorted.items():
            name, job = target.latest.name, self._job(review, target.latest.path)
            if found.unmatched:
                reason = f"`{name}` has lost some modes and gained others, which cannot be matched. {_ADVICE}"
                yield job.result("equivalent", "unknown", reason=reason)
            elif found.untried and self._wanted.kernel(name):
                call = f"{name}<{', '.join(found.untried.values)}>"
                reason = f"`{call}` differs, and no numbers that were tried pass its static assertions. {_ADVICE}"
                yield job.result("equivalent", "unknown", reason=reason)
            elif found.lost and self._wanted.kernel(name):
                call = f"{found.lost[0].variant.function.name}<{', '.join(found.lost[0].variant.values)}>"
                reason = f"`{name}` has lost a template parameter, and no new call has the code of `{call}`. {_ADVICE}"
                yield job.result("equivalent", "unknown", reason=reason)
            elif found.is_narrowed and (found.same or found.different) and self._wanted.kernel(name):
                reason = f"`{name}` refuses template arguments that it took at {self._revision}. Review its callers"
                yield job.result("equivalent", "unknown", reason=reason)
            elif (
                target.new and found.objections.get("new") and not (found.same or found.different or found.only["new"])
            ):
                reason = f"no call of `{name}` that was tried compiles: {found.objections['new']}"
                is_needed = target in review.runnable or (target.old and target in review.exposed)
                if found.only["old"] or is_needed or _is_new_and_plain(target):
                    yield job.result("equivalent", "unsupported", reason=reason)

    def _late(self, review: Review) -> Iterator[Result]:
        reason = f"it was not compiled in time. {_TIME_ADVICE}"
        return (self._job(review, path).result("equivalent", "unknown", reason=reason) for path in review.late)

    def _comings_and_goings(self, review: Review) -> Iterator[str]:
        for target, own in review.sorted.items():
            if own.same and own.signatures and (added := own.signatures.new_parameters):
                yield f"`{target.latest.name}` is compared only for calls that do not use its new {', '.join(added)}"
        if names := dict.fromkeys(target.latest.name for target in review.for_assertions):
            yield f"changed, but only assertions call them, so not compared: {', '.join(names)}"
        found = review.versions.changes
        for what, side in (("new", found.new), ("removed", found.old)):
            if names := dict.fromkeys(unit.name for unit in side.whole if unit.name):
                yield f"{what} since {self._revision}, so compared only through callers: {', '.join(names)}"

    def _unreached(self, review: Review, files: list[TwoFiles], outcome: Outcome, runner: Runner) -> list[Result]:
        versions = review.versions
        by_age = grouped(open_pieces(review, runner), lambda piece: versions.age_of(piece.path))
        missed: dict[str, Missed] = {}
        for side, age in enumerate(AGES):
            reach = Reach(self._sources, replace(runner, use_cache=age == "new" and runner.use_cache))
            subjects = [pair[side] for entry, *pair in outcome.compared if entry.chip == versions.chip.name]
            missed[age] = [
                (piece, _wish(piece, reach, subjects)) for piece in reach.missed(by_age.get(age, ()), subjects)
            ]
            unused = (piece for piece in review.unused if versions.age_of(piece.path) == age)
            missed[age] += [
                (piece, f"nothing that we compile uses `{piece.place.declares[0].name}`") for piece in unused
            ]
        if is_late(runner):  # A build that was given up shows neither what is reached nor what is in doubt.
            reason = f"there was no time to find out whether all of the change was reached. {_TIME_ADVICE}"
            paths = dict.fromkeys(new or old for old, new in files)
            return [self._job(review, path).result(PROPERTY, "unknown", reason=reason) for path in paths if path]
        return uncovered(files, missed["old"], missed["new"], lambda path: self._named(str(path)), _ADVICE)

    def _job(self, review: Review, path: Path) -> Job:
        root = review.versions.roots[review.versions.age_of(path)]
        inside = re.sub(r".*(tt_llk_\w+|hw/ckernels/\w+)/", "", path.relative_to(root).as_posix())
        return Job(kernel=inside, chip=review.versions.chip.name, format=_ANY_FORMAT)

    def _named(self, text: str) -> str:
        return text.replace(f"{self._then.copy}/", f"{self._revision}:")


def _is_new_and_plain(target: Target) -> bool:
    """A call that does not compile is then the function's fault, and not that of a guessed type."""
    function = target.latest
    has_types = any(TYPENAME in parameter.type or "..." in parameter.type for parameter in function.template)
    return not (target.old or has_types or KERNEL_HEADER.fullmatch(function.path.name))


def _wish(piece: Piece, reach: Reach, subjects: Sequence[object]) -> str:
    if subjects:
        return reach.wish(piece)
    return f"no call that was tried covers this part of `{piece.place.function and piece.place.function.name}`"
