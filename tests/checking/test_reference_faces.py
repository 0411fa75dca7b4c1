"""A reference is launched as its own entry says."""

import pytest

ENTRY = '[kernel.{}]\nsource = "negate.h"\nchips = ["wormhole"]\ncall = "{}"\n'
FACES = "for (int i = 0; i < {} * 4; i++) {{ negate(); sfpi::dst_reg++; sfpi::dst_reg++; }}"


@pytest.mark.parametrize(("faces", "status"), [(1, 1), (4, 0)])
def test_a_reference_keeps_its_own_faces(negate, cli, faces, status):
    manifest = ENTRY.format("k", FACES.format(faces)) + 'faces = 1\nequivalent_to = "r"\n'
    negate(files={"verify.toml": manifest + ENTRY.format("r", FACES.format(1)) + "faces = 4"})
    assert cli("check", "--only", "prove").status == status


@pytest.mark.parametrize(("keys", "status"), [("", 3), ("faces = 1\n", 0)])
def test_a_routine_for_part_of_a_face_must_leave_the_saved_counter_as_its_reference_does(negate, cli, keys, status):
    manifest = ENTRY.format("k", "negate(); TTI_SETRWC(0, 0, 8, 0, 0, 4);") + keys + 'equivalent_to = "r"\n'
    negate(files={"verify.toml": manifest + ENTRY.format("r", "negate();")})
    assert cli("check", "--only", "prove").status == status
