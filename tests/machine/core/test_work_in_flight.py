"""The vector unit's work goes on while the same thread issues to other units."""

import pytest

from verifier.base.errors import UnsupportedError

OTHER_UNIT = "SETDMAREG half=8"
WRONG_WAIT, RIGHT_WAIT = (f"STALLWAIT block=vector,matrix wait={unit}" for unit in ("matrix", "vector"))


def storing_macro(delay):
    """Loads rows 32 to 35, and stores them back after the delay."""
    sequence = f"SFPLOADI mode=8 imm={(3 | delay << 3) << 8}; SFPLOADI mode=10; SFPCONFIG vd=4"
    return f"...; {sequence}; SFPCONFIG imm=16 vd=8 mode=1; SFPNOP; SFPLOADMACRO mode=2 address=32"


def rules(outcome):
    return {hazard.rule for _, hazard in outcome.hazards}


@pytest.mark.parametrize("reader", ["SFPLOAD vd=1 mode=2 address=32", "MOVD2A mode=2 address=32"])
@pytest.mark.parametrize(
    ("between", "expected"),
    [
        (WRONG_WAIT, {"dst-not-ready"}),
        (OTHER_UNIT, {"dst-not-ready"}),
        (RIGHT_WAIT, set()),
        ("; ".join([OTHER_UNIT] * 5), set()),
    ],
)
def test_a_macros_store_takes_its_time(kernel, reader, between, expected):
    math = f"{storing_macro(0)}; SFPNOP; {between}; {reader}".replace("...", "MOVA2D mode=2; MOVA2D mode=2 address=8")
    assert rules(kernel({"math": f"{math}; SETRWC release=1"}, pages=1).run()) == expected


def test_scheduled_work_that_outlasts_another_units_instruction_is_refused(kernel):
    with pytest.raises(UnsupportedError, match="may meet work"):
        kernel({"math": f"{storing_macro(3)}; {WRONG_WAIT}; SFPLOADI mode=2"}, pages=1).run()
    assert not rules(kernel({"math": f"{storing_macro(3)}; {RIGHT_WAIT}; SFPLOADI mode=2"}, pages=1).run())


@pytest.mark.parametrize(("register", "value", "name"), [(15, 0x100, "lane configuration"), (8, 0xF00, "options")])
def test_settings_that_later_kernels_rely_on_are_noted(kernel, chip, register, value, name):
    def notes(*values):
        settings = "".join(f"; SFPCONFIG imm={each} vd={register} mode=1; SFPNOP" for each in values)
        return any(name in each for each in kernel({"math": f"...{settings}"}, pages=1).run().left_changed)

    assert notes(value) == (register == 15 or chip.name == "wormhole")
    assert not notes(value, 0)
