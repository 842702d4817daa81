"""What the front ends need to know of the command line."""

from collections.abc import Sequence
from typing import Final

DEFAULT_TAPE_SIZE: Final = 1 << 16  # of Brainfuck


class SourceOptions:
    """`definitions` are `NAME=VALUE` or `NAME`, as after `-D`."""

    def __init__(
        self,
        *,
        machine: str = "x86_64",
        pie: bool = True,
        shared: bool = False,
        definitions: Sequence[str] = (),
        include_directories: Sequence[str] = (),
        libraries: Sequence[str] = (),
        library_directories: Sequence[str] = (),
    ) -> None:
        self.machine = machine
        self.pie = pie or shared
        self.shared = shared
        self.definitions = definitions
        self.include_directories = include_directories
        self.libraries = libraries
        self.library_directories = library_directories

    def defined_values(self) -> dict[str, str]:
        """As in gcc, a name alone is 1, and the last definition of a name holds."""
        pairs = [definition.partition("=") for definition in self.definitions]
        return {name: value if equals else "1" for name, equals, value in pairs}
