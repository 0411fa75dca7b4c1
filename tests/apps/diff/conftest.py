import subprocess

import pytest


@pytest.fixture
def git():
    def run(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
        return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout

    return run


@pytest.fixture
def commit(git):
    def run():
        git("init", "-q")
        git("add", "-A")
        git("commit", "-qm", "base")

    return run
