"""What the linker is asked to make."""

from collections.abc import Sequence


class LinkOptions:
    """Libraries are named as after `-l`: "c", "m", or ":libz.so.1" for an exact file name.

    `optional_libraries` are opened only while a symbol is undefined, and kept only if they define one.
    """

    def __init__(
        self,
        machine: str = "x86_64",
        *,
        shared: bool = False,
        pie: bool = True,
        libraries: Sequence[str] = (),
        optional_libraries: Sequence[str] = (),
        directories: Sequence[str] = (),
        soname: str = "",
    ) -> None:
        self.machine = machine
        self.shared = shared
        self.pie = pie
        self.libraries = libraries
        self.optional_libraries = optional_libraries
        self.directories = directories
        self.soname = soname
