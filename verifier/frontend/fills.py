"""Turns clang's IR with ones in the unset variables into that with zeros, which saves reading the C++ again."""

import re

_TAG = re.compile(r'^(!\d+) = !\{!"auto-init"\}$', re.MULTILINE)
_ONES = r"-1|inttoptr \(i32 -1 to ptr\)|0xF{8}[EF][0F]{7}"  # As an integer, a pointer and a float.
_STORE = re.compile(rf"( *store (?:volatile )?\w+ )(?:{_ONES})(, ptr )")
_MEMSET = re.compile(r"( *call void @llvm\.memset\S*\(ptr [^,]*, i8 )-1(, )")
# The rest of a union that starts with a constant is filled with no tag, in bytes.
_MAY_BE_FILL = re.compile(r"getelementptr .*\n *store i8 -1,|@llvm\.memset.*, i8 -1,|^@__const\..*\\FF", re.MULTILINE)


def with_zeros(code: str) -> str | None:
    """None if it may fill a variable in some other way."""
    if not (tag := _TAG.search(code)):
        return None
    lines = code.split("\n")
    is_tagged = re.compile(rf"!annotation {tag[1]}\b").search
    for number, line in enumerate(lines):
        if "!annotation" in line and is_tagged(line):
            if not (found := _STORE.match(line) or _MEMSET.match(line)):
                return None
            lines[number] = f"{found[1]}zeroinitializer{line[found.start(2) :]}"
    zeroed = "\n".join(lines)
    return None if _MAY_BE_FILL.search(zeroed) else zeroed
