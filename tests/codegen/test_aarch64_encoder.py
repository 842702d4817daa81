"""Random instances of every row of the AArch64 table, against GNU as and Keystone."""

import random
import re
import struct
import subprocess

import keystone
import pytest
from elftools.elf.elffile import ELFFile

from asmx.backends.aarch64 import fields
from asmx.backends.aarch64.encoder import encode, forms

INSTANCES = 24
LETTERS = {1: "b", 2: "h", 4: "s", 8: "d", 16: "q"}
CONDITIONS = ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"]


def all_bitmasks(width):
    masks = set()
    for part in (2, 4, 8, 16, 32, 64)[: width.bit_length() - 1]:
        for ones in range(1, part):
            run = "1" * ones + "0" * (part - ones)
            masks.update(int((run[turn:] + run[:turn]) * (width // part), 2) for turn in range(part))
    return sorted(masks)


BITMASKS = {4: all_bitmasks(32), 8: all_bitmasks(64)}


def values_of(field, size):
    """What the architecture lets a field hold."""
    return {
        "imm7": range(-512, 512, 8),
        "imm8": range(256),
        "imm9": range(-256, 256),
        "imm12": random.choice([range(4096), range(0, 1 << 24, 4096)]),
        "low12": range(4096),
        "imm16": range(65536),
        "half": range(0, size * 8, 16),
        "immr": range(size * 8),
        "imms": range(size * 8),
        "bitmask": BITMASKS.get(size),
        "scaled": range(0, 4096 * size, size),
        "cond": range(14),
        "when": range(14),
        "bit": range(64),
        "label14": range(-(1 << 15), 1 << 15, 4),
        "label19": range(-(1 << 20), 1 << 20, 4),
        "label26": range(-(1 << 27), 1 << 27, 4),
        "near": range(-(1 << 20), 1 << 20),
        "page": range(-(1 << 32), 1 << 32, 4096),
        "left": range(size * 8),
        "right": range(1, size * 8 + 1),
        "lane": range(16 // size),
        "source": range(16 // size),
        "byte": range(16),
    }[field]


def spell_number(field, value, size):
    if field in ("cond", "when"):
        return CONDITIONS[value]
    if field in ("lane", "source"):
        return f"{LETTERS[size]}[{value}]"
    return f".{value:+}" if field.startswith(("label", "near", "page")) else str(value)


def register(kind, number, size):
    """Its number for the encoder, and its spelling."""
    if kind in "RWXSP":
        letter = "x" if kind in "XP" or (size == 8 and kind != "W") else "w"
        if number < 31:
            return number, f"{letter}{number}"
        return (fields.SP, "sp" if letter == "x" else "wsp") if kind in "SP" else (fields.ZR, letter + "zr")
    if kind in "FN":
        return fields.V0 + number, f"{LETTERS[size] if kind == 'F' else ''}{number}"
    total, lane = {"V": (16, size), "H": (8, size), "L": (16, size * 2), "B": (16, 1)}[kind]
    return fields.V0 + number, f"v{number}.{total // lane}{LETTERS[lane]}"


def instance(name, size, turn):
    registers, numbers = [], []
    # Some instructions are unpredictable if their registers are the same.
    unused = random.sample(range(32), 4)
    spelled = {
        "bh": {1: "b", 2: "h"}.get(size, ""),
        "bhw": "bhw"[size // 2 % 4 % 3],
        "log": size.bit_length() - 1,
    }

    def fill(found):
        field = found[1]
        if field in spelled:
            return str(spelled[field])
        if field[0].isupper():
            number, text = register(field[0], unused.pop(), size)
            registers.append(number)
            return text
        values = values_of(field, size)
        numbers.append(values[-turn] if turn < 2 else random.choice(values))
        return spell_number(field, numbers[-1], size)

    text = re.sub(r"<(\w+)>", fill, forms()[name].syntax)
    return text, encode(name, size, registers + numbers)


@pytest.fixture(scope="module")
def cases():
    random.seed(7)
    rows = [(name, size) for name, form in forms().items() for size in form.opcodes]
    masks = [(f"tst {'x' if size == 8 else 'w'}1, #{mask}", encode("tst.imm", size, [1, mask]))
             for size in (4, 8) for mask in BITMASKS[size]]  # fmt: skip
    return [instance(name, size, turn) for name, size in rows for turn in range(INSTANCES)] + masks


def test_bytes_are_those_of_gnu_as(cases, tmp_path):
    # It leaves the field of `adrp` to the linker, which here puts the code at a page's start.
    pages = [case for case in cases if case[0].startswith("adrp")]
    ordered = pages + [case for case in cases if not case[0].startswith("adrp")]
    (tmp_path / "a.s").write_text("".join(text + "\n" for text, _ in ordered))
    subprocess.run(["aarch64-linux-gnu-as", "a.s", "-o", "a.o"], cwd=tmp_path, check=True)
    link = ["aarch64-linux-gnu-ld", "-Ttext=0x200000000", "-e0", "a.o", "-o", "a"]
    subprocess.run(link, cwd=tmp_path, check=True)
    with open(tmp_path / "a", "rb") as file:
        code = ELFFile(file).get_section_by_name(".text").data()
    words = [word for (word,) in struct.iter_unpack("<I", code)]
    assert [text for (text, ours), theirs in zip(ordered, words, strict=True) if ours != theirs] == []


def test_bytes_are_those_of_keystone(cases):
    assembler = keystone.Ks(keystone.KS_ARCH_ARM64, keystone.KS_MODE_LITTLE_ENDIAN)
    wrong = []
    for text, ours in cases:
        # At address 0, an absolute target is the distance.
        code, _ = assembler.asm(re.sub(r" \.\+?(?=-?\d+$)", " #", text), 0, as_bytes=True)
        if code != struct.pack("<I", ours):
            wrong.append(text)
    assert wrong == []


def test_only_bitmasks_are_taken_for_bitmasks():
    random.seed(8)
    for size, masks in BITMASKS.items():
        near = {mask ^ 1 << random.randrange(size * 8) for mask in masks} | {0, (1 << size * 8) - 1, -1}
        assert [value for value in near - set(masks) if fields.bitmask(value, size) != fields.MISFIT] == []


@pytest.mark.parametrize(
    ("name", "size", "operands"),
    [
        ("add.imm", 8, [0, 1, 4097]),
        ("add.imm", 8, [0, fields.ZR, 1]),
        ("add", 8, [0, fields.SP, 1]),
        ("add", 8, [0, 1]),
        ("add", 2, [0, 1, 2]),
        ("fadd", 8, [0, 1, 2]),
        ("ldr", 8, [0, 1, 4]),
        ("ldr.near", 8, [0, 1, 256]),
        ("movz", 4, [0, 1, 32]),
        ("cbz", 8, [0, 1 << 20]),
        ("b", 8, [2]),
        ("v.umov", 4, [0, fields.V0, 4]),
    ],
)
def test_nothing_is_truncated(name, size, operands):
    with pytest.raises(ValueError, match="cannot hold"):
        encode(name, size, operands)
