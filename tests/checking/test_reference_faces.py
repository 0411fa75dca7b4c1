"""A reference is launched as its own entry says."""

import pytest

ENTRY = '[kernel.{}]\nsource = "negate.h"\nchips = ["wormhole"]\ncall = "{}"\n'
FACES = "for (int i = 0; i < {} * 4; i++) {{ negate(); sfpi::dst_reg++; sfpi::dst_reg++; }}"


@pytest.mark.parametrize(("faces", "status"), [(1, 1), (4, 0)])
def test_a_reference_keeps_its_own_faces(negate, cli, faces, status):
    manifest = ENTRY.format("k", FACES.format(faces)) + 'faces = 1\nequivalent_to = "r"\n'
    negate(files={"verify.toml": manifest + ENTRY.format("r", FACES.format(1)) + "faces = 4"})
    assert cli("check", "--only", "prove").status == status
