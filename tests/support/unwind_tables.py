"""What an object's unwind tables mean, as binutils decodes them."""

import re
import subprocess
import tempfile


def _rows(lines):
    """By address, the rule of each register that has one."""
    table = [re.sub(r" \(\w+\)", "", line).split() for line in lines if re.match(r" +LOC|[\da-f]{16} ", line)]
    columns, *rows = table or [[]]
    return {
        int(row[0], 16): {pair for pair in zip(columns[1:], row[1:], strict=False) if pair[1] != "u"}
        for row in rows
    }


def unwind_tables(data: bytes, with_first_rules: bool = True) -> list[tuple]:
    """Each function's range, traits and changes of rules. Its first rules may stand in its CIE.

    `.cfi_restore` goes back to those of the CIE, so the registers that have a first rule can be left out.
    """
    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        dump = subprocess.run(["readelf", "-wF", file.name], capture_output=True, text=True, errors="replace")
    commons, functions = {}, []
    for entry in dump.stdout.split("\n\n"):
        title, *lines = entry.strip().splitlines() or [""]
        if found := re.match(r"(\w+) \w+ \w+ CIE (.*)", title):
            commons[found[1]] = found[2], _rows(lines)
        elif found := re.search(r"FDE cie=(\w+) pc=(\w+)\.\.(\w+)", title):
            traits, first = commons[found[1]]
            rows = _rows(lines) or {int(found[2], 16): first.get(0, set())}
            if not with_first_rules:
                ruled = {name for name, _ in [*first.get(0, []), *rows.get(int(found[2], 16), [])]} - {"CFA"}
                rows = {at: {rule for rule in rules if rule[0] not in ruled} for at, rules in rows.items()}
            earlier = [None, *rows.values()]
            changes = [row for row, before in zip(rows.items(), earlier, strict=False) if row[1] != before]
            functions.append((found[2], found[3], traits, changes))
    return functions
