"""The unchanged kernels of a header, which may take over what a changed one now leaves in the chip."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from verifier.apps.building import built
from verifier.apps.cpp.functions import Function
from verifier.apps.cpp.pieces import Unit
from verifier.apps.diff.checkout.entries import guessed_entry
from verifier.apps.diff.checkout.review import Review
from verifier.apps.diff.leftovers import newly_left, readers_of_shared, takers_of_data
from verifier.apps.scaffold.entries import guesses
from verifier.apps.scaffold.kernels import init_for, is_init, kernels
from verifier.checking.job import Subject
from verifier.run.runner import Runner


class Mates:
    """Each is run once for every switch that alters its code. Its text stands for the calls that are not run."""

    def __init__(self, review: Review, kernel: Function, compared: Sequence[tuple[Subject, Subject]]) -> None:
        self._versions, self._library, self._kernel = review.versions, review.versions.libraries["new"], kernel
        self._left = set[str]().union(*(newly_left(*pair) for pair in compared))
        self._kernels = [other for other in kernels(kernel.path, self._library) if other is not kernel]

    def subjects(self, runner: Runner, known: set[Function]) -> list[Subject]:
        """Of those that are not yet `known`, which they then are. The first face shows what a kernel takes over."""
        wanted = [other for other in self._kernels if self._left and other not in known]
        known.update(wanted)
        found = guesses(self._kernel.path, self._library, wanted) if wanted else ()
        entries = [guessed_entry(self._versions, self._kernel.path, guess) for guess in found if not guess.blanks]
        subjects = built([entry.subject("new", self._versions.then) for entry in entries], runner)
        pairs = zip(entries, subjects, strict=True)
        return [
            replace(subject, kernel=entry.name, faces=1) for entry, subject in pairs if isinstance(subject, Subject)
        ]

    def doubts(self) -> Iterator[tuple[Unit, str]]:
        """For a kernel with no init, something that we cannot name sets the chip up, perhaps before this one runs."""
        kernel, library = self._kernel, self._library
        if all(init_for(other, library) for other in self._kernels):
            return
        others = [other for other in library.functions(kernel.path) if other.name not in {kernel.name, *kernel.words}]
        readers = readers_of_shared(self._left, [piece for other in others for piece in other.unit.pieces])
        readers += takers_of_data(self._left, [p for other in others if not is_init(other) for p in other.unit.pieces])
        if readers:
            reason = f"now leaves a setting or value that line {readers[0].tokens[0].line} may read"
            yield kernel.unit, f"`{kernel.name}` {reason}. Write a manifest with an entry that calls both"
