"""Downloading a release, with a folder of our own in place of the package index."""

import zipfile

import pytest

from verifier.base.errors import InputError
from verifier.frontend import wheels
from verifier.frontend.wheels import wheel_headers


@pytest.fixture
def index(tmp_path, own_cache, monkeypatch):
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    return tmp_path


def publish(index):
    path = index / "ttnn-1.0-cp310-cp310-manylinux_2_34_x86_64.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr("ttnn/tt_metal/hw/inc/tensix.h", "// header")
        wheel.writestr("ttnn/library.so", "binary")
        wheel.writestr("ttnn-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: ttnn\nVersion: 1.0\n")
        wheel.writestr("ttnn-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
    return path


def test_only_headers_are_kept_and_only_once(index):
    wheel = publish(index)
    folder = wheel_headers("ttnn==1.0")
    assert [path.name for path in (folder / "ttnn").rglob("*") if path.is_file()] == ["tensix.h"]
    wheel.unlink()
    assert wheel_headers("ttnn==1.0") == folder


def test_damaged_copy_is_downloaded_again(index, monkeypatch):
    publish(index)
    (header,) = wheel_headers("ttnn==1.0").rglob("*.h")
    header.write_text("// heater")
    monkeypatch.setattr(wheels, "_intact", set())  # As in a new process.
    wheel_headers("ttnn==1.0")
    assert header.read_text() == "// header"


def test_no_such_release(index):
    publish(index)
    with pytest.raises(InputError, match=r"there is no ttnn==2\.0 .*1\.0"):
        wheel_headers("ttnn==2.0")


def test_no_network(index, own_cache):
    with pytest.raises(InputError, match=r"cannot download ttnn==1\.0: is the network up"):
        wheel_headers("ttnn==1.0")
    assert not any(path.is_dir() for path in (own_cache / "trees").iterdir())
