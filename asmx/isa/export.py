"""The instruction table as JSON, for `--export-json-isa`."""

import json

from asmx.isa.forms import Form
from asmx.isa.table import REVISION, all_forms

_SCHEMES = ["legacy", "VEX", "XOP", "EVEX"]


def _described(form: Form) -> dict[str, object]:
    _, _, places, access, mode, opcode, suffixes, traits, writes, features = form.row.split("\t")
    return {
        "mnemonic": form.mnemonic,
        "operands": [
            {"class": slot.text, "place": place, "access": use}
            for slot, place, use in zip(form.slots, places, access.split(), strict=True)
        ],
        "encoding": _SCHEMES[form.mode.scheme],
        "mode": mode,
        "opcode": opcode,
        "suffixes": suffixes.split(),
        "traits": traits.split(),
        "writes": writes.split(),
        "features": features.split(),
    }


def export_json() -> str:
    """One form on each line, with the columns of `forms.tsv`."""
    rows = ",\n".join(json.dumps(_described(form)) for form in all_forms())
    return f'{{"architecture": "x86_64", "revision": "{REVISION}", "forms": [\n{rows}\n]}}\n'
