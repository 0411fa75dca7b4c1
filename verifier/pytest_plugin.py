"""Collects each verify.toml as tests. Every pytest run loads this, so the engine is imported only for a manifest."""

from pathlib import Path

import pytest

from verifier.run.settings import PYTEST_PREFIX, add_flags


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("tensix-verify").addoption
    add("--verify-chip", action="append", default=[], metavar="NAME", help="only this chip; may be repeated")
    add_flags(add, PYTEST_PREFIX)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "verify: a kernel of a verify.toml, on one chip and in one format")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if file_path.name != "verify.toml":
        return None
    from verifier.ui.pytest_items import ManifestFile

    return ManifestFile.from_parent(parent, path=file_path)


@pytest.hookimpl(tryfirst=True)  # Before -k takes any away.
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if chips := config.getoption("verify_chip"):
        from verifier.ui.pytest_items import require_chips

        require_chips(chips, items)
