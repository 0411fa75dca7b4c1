"""What to build."""

from pathlib import Path

from msgspec import Struct

FALSE = "0 /* false */"  # The value of a macro that a manifest sets to `false`.


class Build(Struct, frozen=True, kw_only=True):
    origin: str  # Opens every message, e.g. "/x/verify.toml: [kernel.pool32]".
    folder: str  # Relative paths start here. It also comes first on the include path.
    source: str
    call: str
    init: str = ""
    tree: str = ""  # "ttnn==VERSION" or a folder. Without one, the headers under arch/ are used.
    defines: dict[str, str] = {}
    includes: tuple[str, ...] = ()
    dst_bits: int = 16
    chunks: int = 1
    repeats: int = 1  # With one chunk: how often its call is made.
    init_each_call: bool = False
    whole_dst: bool = False  # Else the math thread and the packer each own one half.
    compiler: str = ""  # The vendor's SFPI compiler: its folder or its g++.
    elf: str = ""  # A ready program, run in place of compiling one.
    overlay: dict[str, str] = {}  # By absolute path: text that clang reads in place of a file's own.

    def snippets(self) -> dict[str, str]:
        """The manifest's own C++, by the file name under which messages and source lines show it."""
        return {"<init>": self.init, "<call>": self.call}

    def path(self, name: str) -> Path:
        return (Path(self.folder) / Path(name).expanduser()).resolve()
