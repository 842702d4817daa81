"""The bytecode machine. Expected values are worked out from docs/vvm.md."""

import json
import random
import subprocess
import zlib
from pathlib import Path

import pytest

from asmx.diagnostics import AsmxError
from asmx.vvm.assembler import assemble
from asmx.vvm.disassembler import disassemble
from asmx.vvm.instructions import JUMPS, OPCODES, OPERAND_NAMES
from asmx.vvm.machine import ENDED, FAILED, Machine


def source(text):
    return text.replace(" / ", "\n")


def run(text):
    machine = Machine(assemble(source(text)).code)
    machine.run(1000)
    return machine


def test_bytes():
    code = assemble(source("  MOV [eax] CL ; why / A: / B: / PUSH 5 / JNE B / JMP 0 / ADD .0x00FF 100")).code
    assert code == bytes.fromhex("88 01000b 02000f  0e 0005  75 00001f  e9 000018  02 0000ff 0100  cc ff")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("MOV EAX FFFF / INC EAX", {"EAX": 0, "FLAGS": 1}),
        ("MOV EAX 12FF / ADD AL 1", {"EAX": 0x1200, "FLAGS": 1}),
        ("MOV EAX 1234 / MOV EBX FFFF / MOV EBX AL / SUB EAX 1235", {"EAX": 0xFFFF, "EBX": 0x34}),
        ("CMP AL 100", {"FLAGS": 0}),
        ("MOV [EDI] 1234 / MOV [EDI] 56 / MOV EAX [EDI]", {"EAX": 0x5634}),
        ("MEM EDI 7 / MOV EAX [EDI]", {"EAX": 0x0700}),
        ("MOV EAX 8000 / MOV [EAX] 1234 / MOV EAX [EAX]", {"EAX": 0}),
        ("PUSH 5 / MOV ECX ESP / POP EAX / MOV EBX [ECX] / SUB ESP EDI", {"EAX": 5, "EBX": 0, "ESP": 0}),
        ("MOV EIP 0 / MOV EAX EIP", {"EAX": 0x1D}),
        ("INT F0 / MOV EAX INTERRUPTS / MOV EBX STATE", {"EAX": 0xF0, "EBX": 1, "FLAGS": 0}),
        ("JMP END / INC EAX / END:", {"EAX": 0}),
    ],
)
def test_meaning(text, expected):
    machine = run(text)
    assert machine.state == ENDED
    assert {name: machine.registers()[name] for name in expected} == expected


def test_printing_relative_jumps_and_read_only_memory():
    assert run("PUSH 24 / PUSH 6869 / MOV ECX ESP / INT 21").output == b"hi\0\n"
    machine = Machine(bytes.fromhex("eb0005 ccff ebfffe"))
    machine.run(10)
    assert (machine.state, machine.steps) == (ENDED, 3)
    machine = Machine(assemble(source("ADD EDI 100 / MOV EAX [EDI] / INC [EDI]")).code)
    machine.memory.map("rom", b"\x12\x34", read_only=True)
    machine.run(10)
    assert (machine.state, machine.registers()["EAX"]) == (FAILED, 0x1234)
    assert "read-only" in machine.failure


def test_a_disassembly_assembles_to_the_same_bytes():
    chance = random.Random(1)
    places = [*OPERAND_NAMES, ".0x1234"]
    choices = {"A": places + [f"[{each}]" for each in places], "I": ["100", "0xBEEF"], "W": ["0", "ff"]}
    forms = [
        (name, kinds) for name in OPCODES for kinds in OPCODES[name] if name not in JUMPS or kinds == "A"
    ]
    lines = [
        " ".join([name, *(chance.choice(choices[kind]) for kind in kinds)]) for name, kinds in forms * 10
    ]
    code = assemble("\n".join(lines)).code
    assert assemble(disassemble(code)).code == code


def test_every_error_has_its_line():
    lines = [
        "MOV EAX, 1",
        "mov EAX 1",
        "MOV EAX 10000",
        "JMP NOWHERE",
        "A:",
        "A:",
        "INT 100",
        "INC [EAX",
        "JE 99",
    ]
    with pytest.raises(AsmxError) as caught:
        assemble("\n".join(lines))
    assert [each.location.line for each in caught.value.diagnostics] == [1, 2, 3, 4, 6, 7, 8, 9]


def test_the_command_draws_the_example(tmp_path):
    command = ["asmx", Path(__file__).parents[2] / "examples/rings.vvmc", "--dump-state"]
    state = json.loads(subprocess.check_output([*command, "--video", tmp_path / "a.png"]))
    assert state["video"] == [1 + min(x, y, 15 - x, 15 - y) for y in range(16) for x in range(16)]
    pixels = zlib.decompressobj().decompress((tmp_path / "a.png").read_bytes().partition(b"IDAT")[2])
    assert (len(pixels), pixels[1:4]) == (256 * (1 + 3 * 256), b"\xaa\0\0")
    cut = subprocess.run([*command, "--max-steps", "7"], capture_output=True)
    assert (cut.returncode, json.loads(cut.stdout)["steps"]) == (1, 7)
