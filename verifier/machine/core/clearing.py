"""The matrix unit's instructions that clear the source registers and Dst."""

from verifier.machine.context import Meanings
from verifier.machine.core.thread_issue import ThreadIssue
from verifier.machine.units import counters
from verifier.machine.units.matrix import FACE, dst_bits, dst_rows
from verifier.machine.units.shapes import A, chosen

INSTRUCTIONS = Meanings[ThreadIssue]()

_CLEARS_ROW, _CLEARS_FACE, _CLEARS_HALF = range(3)


@INSTRUCTIONS("ZEROSRC")
def fill_sources(issue: ThreadIssue) -> None:
    for source in chosen(issue["sources"]):
        if issue["both_banks"]:
            banks = [issue.use(bank, changing=True) for bank in issue.shared.sources[source].banks]
        else:
            banks = [issue.matrix_bank(source, changing=True) if issue["matrix_bank"] else issue.unpacker_bank(source)]
        for bank in banks:
            bank.fill(-1 if issue["lowest"] and source == A else 0)


@INSTRUCTIONS("ZEROACC")
def clear_dst(issue: ThreadIssue) -> None:
    everything = issue.chip.dst_rows
    if issue.mode == _CLEARS_ROW:
        places = _row_to_clear(issue)
    elif issue.mode == _CLEARS_FACE:
        places = _face_to_clear(issue)
    elif issue.mode == _CLEARS_HALF:
        places = list(range(everything // 2 * (issue["address"] % 2), everything))[: everything // 2]
    else:
        places = list(range(everything))
    for place in places:
        issue.shared.dst_rows[place].write(issue.moment)
    (issue.shared.dst.reveal if issue.fields.get("revert") else issue.shared.dst.clear)(places)
    if issue.mode in (_CLEARS_ROW, _CLEARS_FACE):
        counters.apply_modifier(issue)


def _row_to_clear(issue: ThreadIssue) -> list[int]:
    row = dst_rows(issue, 1)[0]
    if not issue.has("one_row_clear_follows_format"):
        return [issue.dst().place(32 if issue["wide"] else 16, row, swizzle=False)]
    place, quarter = issue.dst().place(dst_bits(issue), row), issue.chip.dst_rows // 4
    # An erratum: if the two lie in different quarters of Dst, the stored row of that number is cleared too.
    return [place] if place // quarter == row // quarter else [place, row]


def _face_to_clear(issue: ThreadIssue) -> list[int]:
    bits, face = 32 if issue["wide"] else 16, issue["address"]
    faces = issue.chip.dst_rows // bits
    if issue.has("relative_face_clear") and not issue.field("absolute_face_clear"):
        face += faces // 2 * (dst_rows(issue, 1)[0] >= faces // 2 * FACE)
    if face >= faces:
        raise issue.refuse(f"for face {face} of a Dst that has {faces}")
    return [issue.dst().place(bits, face * FACE + row, swizzle=False) for row in range(FACE)]
