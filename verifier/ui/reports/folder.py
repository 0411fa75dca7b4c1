"""A folder that runs share with the user. Each file appears whole, and only a run's own files are ever removed."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from verifier.base import saved
from verifier.base.errors import InputError
from verifier.base.store import digest

_COUNTEREXAMPLES = "counterexamples"


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{error.filename2 or folder}: cannot write there: {error.strerror}") from None


@contextmanager
def drafts_for(folder: Path) -> Iterator[Path]:
    """A scratch folder, whose files move into `folder` once all are written."""
    with _writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".drafts-") as drafts:
            yield Path(drafts)
            for draft in sorted(Path(drafts).iterdir()):
                draft.replace(folder / draft.name)


def save_counterexamples(run: saved.Run, out: Path) -> None:
    folder = out.absolute() / _COUNTEREXAMPLES
    for result in run.report.results:
        if result.counterexample:
            with drafts_for(folder) as drafts:
                name = saved.save(result, drafts, run).name
            result.counterexample.file = str(folder / name)


def remove_counterexamples(out: Path) -> None:
    """A run's own file has the digest of its content in its name, so one that a user made or edited stays."""
    folder = out / _COUNTEREXAMPLES
    with _writing(folder):
        for path in () if folder.is_symlink() else folder.glob(f"*-{'[0-9a-f]' * 8}.json"):
            if path.is_file() and digest(path.read_bytes()).startswith(path.stem[-8:]):
                path.unlink()
