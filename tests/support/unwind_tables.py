"""What an object's unwind tables mean, as binutils decodes them."""

import re
import subprocess
import tempfile


def _entries(data):
    """Each CIE and FDE: its title, its columns, and its rows."""
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        dump = subprocess.run(["readelf", "-wF", file.name], capture_output=True, text=True, errors="replace")
    for entry in dump.stdout.split("\n\n"):
        lines = re.findall(r"(?m)^(?: +LOC|[\da-f]{16} ).*", entry)
        columns, *rows = [re.sub(r" \(\w+\)", "", line).split() for line in lines] or [[]]
        yield entry.strip().partition("\n")[0], columns[1:], rows


def registers_with_first_rules(data: bytes) -> set[str]:
    """GNU as moves a function's first rules to its CIE, which is what `.cfi_restore` goes back to."""
    return {name for title, columns, _ in _entries(data) if " CIE" in title for name in columns} - {
        "CFA",
        "ra",
    }


def unwind_tables(data: bytes, left_out: set[str]) -> list[tuple]:
    """Each function's range, traits and changes of rules, for all registers but those left out."""
    commons, functions = {}, []
    for title, columns, rows in _entries(data):
        rules = {
            int(at, 16): {
                pair for pair in zip(columns, row, strict=False) if pair[1] != "u" and pair[0] not in left_out
            }
            for at, *row in rows
        }
        if found := re.match(r"(\w+) \w+ \w+ CIE (.*)", title):
            commons[found[1]] = found[2], rules.get(0, set())
        elif found := re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", title):
            traits, first = commons[found[1]]
            rules = rules or {int(found[2], 16): first}
            earlier = [None, *rules.values()]
            changes = [row for row, before in zip(rules.items(), earlier, strict=False) if row[1] != before]
            functions.append((found[2], found[3], traits, changes))
    return functions
