"""The entries that the chip's model runs for the kernels of a review."""

from collections.abc import Iterator
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from msgspec import Struct

from verifier.apps.diff.checkout.review import Review
from verifier.apps.diff.checkout.sameness import WIDTH_MACRO, Instance, Sorted
from verifier.apps.diff.checkout.versions import Age, Target, Versions
from verifier.apps.diff.revisions import Snapshot
from verifier.apps.scaffold.entries import MOST_TABLES, Guess
from verifier.apps.scaffold.kernels import init_variant, preparation
from verifier.apps.scaffold.values import LAST_TILES, arguments, is_width_switch
from verifier.base.grouping import grouped
from verifier.checking.job import Subject
from verifier.run.manifest import NAME, Manifest


class Entry(Struct, frozen=True):
    """Saved with counterexamples: add fields with defaults, and change none."""

    name: str
    chip: str
    format: str
    tree: str  # From the top of the repository.
    new: dict[str, Any]  # The keys of a manifest's table.
    old: dict[str, Any] | None = None

    def subject(self, age: Age, then: Snapshot) -> Subject:
        root, keys = (then.copy, self.old) if age == "old" else (then.top, self.new)
        table = {"tree": ".", "chips": [self.chip], **(keys or {})}
        return _Unwritten(root / self.tree / NAME, {"kernel": {self.name: table}}).subject(
            self.name, self.chip, self.format
        )


class _Unwritten(Manifest):
    def place(self, name: str, section: str = "kernel") -> str:
        return name


def entries(review: Review, target: Target) -> list[Entry]:
    """Comparisons first, and those with the likeliest arguments before the rest."""
    found = review.sorted[target]
    pairs: dict[object, tuple[Instance, Instance]] = {}
    for old, new in (*found.different, *(found.same if target in review.prepared_anew else ())):
        inits = _init_code(review, "old", old), _init_code(review, "new", new)
        if old.digest != new.digest or inits[0] != inits[1]:
            pairs.setdefault((_settings(old, found), _settings(new, found), new.defines, inits), (old, new))
    distinct = grouped(pairs.values(), lambda pair: (_code(review, "old", pair[0]), _code(review, "new", pair[1])))
    alike = grouped(
        (own[0] for own in distinct.values()), lambda p: (p[0].variant.modes, p[1].variant.modes, p[1].defines)
    )
    # Two samples of a template's number meet all arguments, and further ones only the likeliest.
    calls = [
        list(islice(_comparisons(review, target, *pair), None if later < 2 else 1))
        for own in alike.values()
        for later, pair in enumerate(own)
    ]
    compared = [entry for turn in zip_longest(*calls, fillvalue=[]) for own in turn for entry in own]
    known = {new.variant.modes for _, new in (*found.same, *found.different)}
    by_modes = grouped(found.only["new"], lambda instance: (instance.variant.modes, instance.defines))
    fresh = [own[0] for (modes, _), own in by_modes.items() if modes not in known]
    fresh = [own[0] for own in grouped(fresh, lambda instance: instance.digest).values()][:MOST_TABLES]
    return [*compared, *(entry for instance in fresh for entry in _checks(review, instance))]


def unpaired_inits(review: Review, init: Target) -> Iterator[Instance]:
    """Its new instantiations that differ, and that no kernel's entries start with."""
    kernels = (review.sorted[target] for target in review.prepared_anew if target in review.sorted)
    pairs = (pair for found in kernels for pair in (*found.same, *found.different))
    run = {(_init_code(review, "old", old), _init_code(review, "new", new)) for old, new in pairs}
    return (new for old, new in review.sorted[init].different if (old.digest, new.digest) not in run)


def _settings(instance: Instance, found: Sorted) -> tuple[str, ...]:
    """One sample will do of a number that both versions use alike."""
    variant, reworked = instance.variant, found.signatures.reworked if found.signatures else ()
    own = zip(variant.function.template, variant.values, variant.modes, strict=True)
    return tuple(value if parameter in reworked else mode for parameter, value, mode in own)


def _code(review: Review, age: Age, kernel: Instance) -> object:
    """Equal for two instantiations that need only one run."""
    return kernel.digest, _init_code(review, age, kernel), *kernel.variant.formats


def _init_code(review: Review, age: Age, kernel: Instance) -> object:
    init = init_variant(kernel.variant, review.versions.libraries[age])
    if init is None:
        return None
    return review.digests.get(
        (init.function, init.values, kernel.defines), (init.function, init.values, kernel.defines)
    )


def _comparisons(review: Review, target: Target, old: Instance, new: Instance) -> Iterator[list[Entry]]:
    """For each set of run-time arguments, an entry for each width of Dst."""
    libraries, signatures = review.versions.libraries, review.sorted[target].signatures
    assert signatures
    own = arguments(old.variant.function, old.variant.named, libraries["old"])[0]
    has_switch = any(map(is_width_switch, new.variant.function.template))
    formats = (
        new if has_switch or not any(map(is_width_switch, old.variant.function.template)) else old
    ).variant.formats
    for given in arguments(new.variant.function, new.variant.named, libraries["new"], signatures.reworked):
        keys = _keys(review, "new", new, given), _keys(review, "old", old, signatures.old_arguments(own, given))
        yield [_entry(review.versions, format, *keys) for format in formats]


def _checks(review: Review, new: Instance) -> Iterator[Entry]:
    given = arguments(new.variant.function, new.variant.named, review.versions.libraries["new"])[0]
    return (_entry(review.versions, format, _keys(review, "new", new, given), None) for format in new.variant.formats)


def guessed_entry(versions: Versions, header: Path, guess: Guess) -> Entry:
    """In its first format."""
    source = str((guess.includer or header).relative_to(versions.roots["new"]))
    keys = {"source": source, "defines": guess.defines, "init": guess.init, "call": guess.call}
    return _entry(versions, guess.formats[0], keys, None)


def _entry(versions: Versions, format: str, new: dict[str, Any], old: dict[str, Any] | None) -> Entry:
    name = new["call"].removesuffix(";") + "".join(f" -D{macro}" for macro in new["defines"])
    if old and old["call"] != new["call"]:
        name += f" (was {old['call'].removesuffix(';')})"
    return Entry(name, versions.chip.name, format, str(versions.roots["new"].relative_to(versions.then.top)), new, old)


def _keys(review: Review, age: Age, instance: Instance, given: dict[str, str]) -> dict[str, Any]:
    header: Path = instance.variant.function.path
    return {
        "source": str(header.relative_to(review.versions.roots[age])),
        "defines": [macro for macro in instance.defines if macro != WIDTH_MACRO],
        "init": preparation(instance.variant, given, review.versions.libraries[age]),
        "call": instance.variant.call(given),
    } | ({"dst": "full"} if LAST_TILES[0] in given.values() else {})
