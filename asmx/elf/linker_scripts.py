"""Some `libNAME.so` are scripts for GNU ld: `GROUP ( libm.so.6 AS_NEEDED ( libmvec.so.1 ) )`."""

import os
from typing import Final

from asmx.elf import format as elf
from asmx.elf.archives import is_archive

_MAX_SIZE: Final = 1 << 16


def script_entries(data: memoryview) -> list[tuple[str, bool]]:
    """The files that a script names, each with whether it stands under AS_NEEDED. Other files name none."""
    if len(data) > _MAX_SIZE or bytes(data[:4]) == elf.MAGIC or is_archive(data):
        return []
    first, *commented = os.fsdecode(bytes(data)).split("/*")
    text = " ".join([first, *(part.partition("*/")[2] for part in commented)])
    words = text.replace("(", " ( ").replace(")", " ) ").replace(",", " ").replace('"', " ").split()
    entries = []
    commands: list[str] = []
    for word, following in zip(words, [*words[1:], ""], strict=False):
        if following == "(":
            commands.append(word)
        elif word == ")":
            del commands[-1:]
        elif word != "(" and commands and commands[0] in ("GROUP", "INPUT"):
            entries.append((word, commands[-1] == "AS_NEEDED"))
    return entries
