"""What the functions of the C library take and give, in the letters that `libc.tsv` explains."""

from functools import cache

from asmx.resources import read_resource


def letters_of(name: str) -> tuple[str, str] | None:
    """The result and the parameters of a function, if the table has it."""
    table = _table()
    twin = table.get(name[:-1] + "?") if name.endswith("f") else None
    found = table.get(name) or table.get(name + "?")
    if found is None and twin is not None:
        return twin[0].replace("d", "f"), twin[1].replace("d", "f")
    return found


def fixed_count(parameters: str) -> int:
    """How many parameters come before the variadic ones."""
    return len(parameters.partition("|")[0].rstrip("*%"))


@cache
def _table() -> dict[str, tuple[str, str]]:
    table: dict[str, tuple[str, str]] = {}
    for line in read_resource("isa/libc.tsv").decode().splitlines():
        if not line.startswith("#"):
            result, parameters, names = line.split("\t")
            table.update(dict.fromkeys(names.split(), (result, parameters)))
    return table
