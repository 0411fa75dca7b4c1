"""An entry that does not compile fails the run, and costs the others nothing."""

import pytest

import verifier

MANIFEST = """
[defaults]
source = "k.h"
chips = ["wormhole"]
chunks = 1

[kernel.whole]
call = "TTI_SFPNOP;"

[kernel.broken]
call = "missing();"

[kernel.leaning]
call = "TTI_SFPNOP;"
equivalent_to = "broken"
"""


@pytest.fixture(autouse=True)
def files(project):
    project({"k.h": '#include "ckernel.h"\n', "verify.toml": MANIFEST})


def test_the_others_get_their_verdicts(cli):
    run = cli("check")
    assert run.status == 2
    assert "missing" in run.report["error"]
    assert {(result["kernel"], result["verdict"]) for result in run.report["results"]} == {("whole", "proved")}


def test_the_function_still_raises():
    with pytest.raises(verifier.InputError, match=r"\[kernel.broken\]"):
        verifier.check(".")
