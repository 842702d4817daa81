import json
import subprocess
import sys
from pathlib import Path

from asmx.isa.export import export_json
from asmx.isa.table import FORMS, REVISION, SPELLINGS, all_forms, forms_of

ROOT = Path(__file__).parents[2]


def test_the_generated_tables_are_current():
    command = [sys.executable, ROOT / "scripts" / "generate_forms.py", "--check"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def test_the_search_finds_each_row_and_nothing_else():
    for table in (FORMS, SPELLINGS):
        assert [row.split("\t") for name in table.names() for row in table.rows(name)] == table.columns()
        for name in ("", "#", "# ", "a", "zzz", "add\tr8/m8, r8", "add\n", "é", "\ud800"):
            assert table.rows(name) == []


def test_rows_say_what_is_read_and_written():
    def writes(mnemonic, operands):
        (form,) = [form for form in forms_of(mnemonic) if form.operand_text == operands]
        return [slot.writes for slot in form.slots], {register.name for register in form.implicit_writes()}

    assert writes("cpuid", "") == ([], {"rax", "rbx", "rcx", "rdx"})
    assert writes("cmp", "r64/m64, r64") == ([False, False], set())
    assert writes("xchg", "r64/m64, r64") == ([True, True], set())
    assert writes("mul", "r64/m64") == ([False], {"rax", "rdx"})
    assert writes("mulx", "r64, r64, r64/m64") == ([True, True, False], set())
    assert writes("syscall", "") == ([], {"rcx", "r11"})
    assert writes("vzeroupper", "") == ([], set())


def test_the_export_has_every_form():
    exported = json.loads(export_json())
    assert exported["revision"] == REVISION
    assert [form["mnemonic"] for form in exported["forms"]] == [form.mnemonic for form in all_forms()]
    (shuffle,) = [form for form in exported["forms"] if form["mnemonic"] == "pshufd"]
    assert [operand["class"] for operand in shuffle["operands"]] == ["xmm", "xmm/m128", "imm8"]
    assert (shuffle["mode"], shuffle["opcode"], shuffle["features"]) == ("66", "0F 70", ["SSE2"])
