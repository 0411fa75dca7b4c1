import pytest

from verifier.base.errors import UnsupportedError
from verifier.frontend.compute.polling import PollingLoop
from verifier.frontend.riscv import UNIMP


def loop(checked):
    """lw x5, 0(x15); bltu x12, CHECKED, trap; beq x5, x0, again; ret; trap."""
    return {0: 0x0007A283, 4: 0x00066663 | checked << 20, 8: 0xFE028CE3, 12: 0x00008067, 16: UNIMP}


def test_a_check_of_a_bound_may_lie_in_the_loop():
    assert PollingLoop.at(loop(17), 0).words == [0x0007A283, 0xFE028CE3]


def test_a_trap_that_depends_on_the_polled_value_is_refused():
    with pytest.raises(UnsupportedError):
        PollingLoop.at(loop(5), 0)
