"""The generated tables. Both are sorted by name, so only the rows that a program needs are parsed."""

import os
from typing import Final

from mypy_extensions import i64

from asmx import isa
from asmx.isa.forms import Form

REVISION: Final = "1.0"


class Table:
    """Comment lines, then rows of tab-separated columns whose first is the name."""

    def __init__(self, file_name: str) -> None:
        with open(os.path.join(isa.__path__[0], file_name), "rb") as file:
            self._text = file.read()

    def rows(self, name: str) -> list[str]:
        text = self._text
        key = name.encode(errors="replace") + b"\t"
        low: i64 = 0
        high: i64 = len(text)
        while low < high:
            start: i64 = text.rfind(b"\n", 0, (low + high) >> 1) + 1
            if text[start : start + len(key)] < key:
                low = text.find(b"\n", start) + 1
            else:
                high = start
        rows = []
        while text[low : low + len(key)] == key:
            end: i64 = text.find(b"\n", low)
            rows.append(text[low:end].decode())
            low = end + 1
        return rows

    def columns(self) -> list[list[str]]:
        return [line.split("\t") for line in self._text.decode().splitlines() if line[0] != "#"]

    def names(self) -> list[str]:
        return list(dict.fromkeys([row[0] for row in self.columns()]))


FORMS: Final = Table("forms.tsv")
SPELLINGS: Final = Table("spellings.tsv")
_PARSED: Final[dict[str, list[Form]]] = {}


def forms_of(mnemonic: str) -> list[Form]:
    """The forms of a canonical mnemonic, those that GNU as prefers first."""
    forms = _PARSED.get(mnemonic)
    if forms is None:
        forms = [Form(row) for row in FORMS.rows(mnemonic)]
        if forms:
            forms = _PARSED.setdefault(mnemonic, forms)
    return forms


def all_forms() -> list[Form]:
    return [form for mnemonic in FORMS.names() for form in forms_of(mnemonic)]
