import pickle

import msgspec
import pytest

from verifier.base.errors import InputError, UnsupportedError
from verifier.base.paths import ARCH
from verifier.chip.description import Chip
from verifier.chip.loading import chip_names, load_chip
from verifier.machine.machine import Machine, needs
from verifier.machine.units.lone import POSITION


@pytest.fixture
def describe(tmp_path):
    def describe(text, place="fourth/chip.toml"):
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / place).write_text(text, encoding="utf-8")
        return load_chip("fourth", [tmp_path])

    return describe


@pytest.mark.parametrize("name", chip_names())
def test_a_chip_survives_json_and_pickle(name):
    chip = load_chip(name)
    assert msgspec.json.decode(msgspec.json.encode(chip), type=Chip) == chip == pickle.loads(pickle.dumps(chip))
    assert (chip.name, chip.latencies_from) == (name, "")


def test_inherited_fields_keep_the_order_of_the_macro_arguments():
    assert load_chip("blackhole").instructions["SFPLOAD"].encode(1, 3, 7, 64) == 0x7013E040
    assert load_chip("wormhole").instructions["SFPLOAD"].encode(1, 3, 3, 64) == 0x7013C040


@pytest.mark.parametrize("place", ["fourth/chip.toml", "arch/fourth/chip.toml"])
def test_a_fourth_chip_is_one_small_file(describe, tmp_path, run, place):
    chip = describe('\ufeffbased_on = "blackhole"\r\ndrop_features = ["swap"]\r\n', place)
    assert "fourth" in chip_names([tmp_path])
    assert load_chip(tmp_path / place) == chip
    assert (chip.name, chip.latencies_from, chip.latencies["SFPMUL24"]) == ("fourth", "blackhole", 2)
    with pytest.raises(UnsupportedError, match=r"kernel.h:2: SFPSWAP needs the feature 'swap', which fourth lacks"):
        run("NOP; SWAP vc=1", chip)


def test_a_chip_with_no_base_borrows_latencies_from_the_nearest(describe):
    text = (ARCH / "wormhole/chip.toml").read_text()
    chip = describe(text[: text.index("[latencies]")] + text[text.index("[modes]") :])
    assert (chip.latencies_from, chip.latencies) == ("wormhole", load_chip("wormhole").latencies)


def test_a_chip_that_says_nothing_of_timing_keeps_the_rules_of_the_nearest(describe):
    text = (ARCH / "wormhole/chip.toml").read_text()
    chip = describe(text[: text.index("[timing]")] + text[text.index("[constants]") :])
    assert chip.timing == load_chip("wormhole").timing


@pytest.mark.parametrize(("text", "position"), [("", 1), ("packer.last_rewinds = true", 0)])
def test_only_a_chip_that_says_so_rewinds_the_packer(describe, run, text, position):
    set_up = "SETDMAREG; SETDMAREG half=1; WRCFG register=20; WRCFG register=24; WRCFG register=28"
    pack = "SETADCXX counters=4 last=15; SETADC counters=4 dimension=1; PACR modifier=0 packers=1 last=1"
    machine = run(f"{set_up}; {pack}", describe(f'based_on = "blackhole"\n{text}'), 16)
    assert (machine.state.settings[POSITION], machine.hazards) == (position, [])


def test_own_latencies_set_the_gaps(describe, run):
    chip = describe('based_on = "wormhole"\nlatencies.SFPMAD = 3')
    assert not chip.latencies_from
    assert [hazard.rule for hazard in run("MAD; NOP; MOV vd=1", chip).hazards] == ["early-read"]
    assert not run("MAD; NOP; NOP; MOV vd=1", chip).hazards


def test_a_smaller_dst_without_the_wide_view(describe, run):
    chip = describe('based_on = "wormhole"\ndst_rows = 256\ndrop_features = ["dst32"]')
    assert [hazard.rule for hazard in run("LOAD address=256", chip, 16).hazards] == ["dst-range"]
    with pytest.raises(UnsupportedError, match="dst32"):
        Machine(chip, 32)
    with pytest.raises(UnsupportedError, match="dst32"):
        run("LOAD mode=4", chip, 16)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lane = 3", "did you mean 'lanes'"),
        ('drop_features = ["swop"]', "did you mean 'swap'"),
        ('add_features = ["interlok"]', "did you mean 'interlock'"),
        ('add_errata = ["TEN-2933"]', "did you mean 'TEN-2932'"),
        ('semantics = "os"', "unknown semantics"),
        ("latencies.SFPMADD = 3", "did you mean 'SFPMAD'"),
        ("lanes = 64", "need lanes = 32"),
        ('dst_rows = "many"', "dst_rows"),
        ("instructions.SFPMOV.fields.extra = [1, 0]", "SFPMOV must be listed"),
        ("instructions.SFPMOV.fields.vd = [4, 7]", "highest bit"),
        ("instructions.SFPMOV.opcode = 0x70", "same opcode"),
        ("modes.SFPIADD.features.swapp = 4", "did you mean 'swap'"),
        ("constants.9 = 0x100000000", "from 0 to 0xffffffff"),
        ("zero_modifiers = [99]", "modifiers 0 to 7"),
        ("= 3", "line 2"),
    ],
)
def test_a_bad_description_names_its_file_and_fault(describe, text, message):
    with pytest.raises(InputError, match=f"chip.toml: .*{message}"):
        describe(f'based_on = "wormhole"\n{text}')


def test_unknown_and_circular_chips_are_errors(describe):
    with pytest.raises(InputError, match="did you mean 'wormhole'"):
        load_chip("wormhol")
    with pytest.raises(InputError, match="circle"):
        describe('based_on = "fourth"')


@pytest.mark.parametrize(
    ("text", "features"),
    [
        ("LOAD; MOV; STORE", set()),
        ("LOAD mode=3; SWAP; TRANSP", {"dst32", "swap", "transpose"}),
        ("REPLAY length=1 record=1; GT; REPLAY length=1", {"replay", "compare"}),
        ("LOADI mode=2 imm=4; CONFIG vd=15", {"index_tracking"}),
        ("MAD mode=1; SFP_STOCH_RND rounding=2", {"negate", "round_to_zero"}),
    ],
)
def test_needs_come_from_the_words(assemble, text, features):
    assert needs(load_chip("wormhole"), assemble("wormhole", text)) == features
