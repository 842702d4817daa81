#!/usr/bin/env python3
"""Writes asmx/isa/forms.tsv from iced-x86, and asmx/isa/spellings.tsv, with scripts/instruction_tables.

With --check it writes nothing, and fails if the files are not current.
"""

import argparse
import re
import sys
from collections.abc import Iterator
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from types import ModuleType

import iced_x86 as iced
from instruction_tables import preferences, spellings

from asmx.isa.prefixes import PREFIX_ALIASES, PREFIX_BYTES

ISA = Path(__file__).resolve().parent.parent / "asmx" / "isa"
FORMS_HEAD = """\
# The forms of x86-64, written by scripts/generate_forms.py: do not edit. The facts are those of
# iced-x86 1.21 (https://github.com/icedland/iced, MIT licence, by the iced project and contributors).
# Rows are sorted by mnemonic, and then in the order that GNU as prefers. The columns:
#   mnemonic  Intel's.
#   operands  In Intel's order. m32: memory of 32 bits; b32: broadcast from 32 bits; m32(ymm): through a
#             vector of indices; m8(rsi): through that register; imm8s32: sign-extended to 32 bits.
#   places    R: ModRM.reg; M: ModRM.rm; V: vvvv; O: added to the opcode; X: in a last byte;
#             I: immediate; D: distance; A: absolute address; -: implied.
#   access    Whether each operand is read or written.
#   mode      VEX, XOP or EVEX; wait (9B), a32 (67), o16 (66) and the mandatory prefix; Mn: opcode map;
#             W: the W bit; Ln: vector length; Nn: the unit of a one-byte displacement; 3DNow: the
#             opcode's last byte follows the operands.
#   opcode    Its bytes, and /n for ModRM.reg.
#   suffix    The AT&T suffixes that name the form.
#   traits    The prefixes and decorations that it allows; {k}!: needs a mask; {vex}: EVEX is the default;
#             sized: taken only if a size asks for it; distinct, distinct1: all registers, or the first,
#             must differ; sib, norip, a64: limits on the address; address: a register is as wide as the
#             address; *: an indirect branch.
#   writes    Registers that it may change besides its operands.
#   feature   CPUID features.
"""
SPELLINGS_HEAD = """\
# Other spellings of the forms, written by scripts/generate_forms.py: do not edit. The columns are the
# name, its only syntax if it has one, the written operands, the mnemonic, its operands, a part of the
# form's operands, and the suffix. scripts/instruction_tables/spellings.py explains them.
"""


def names_of(enumeration: ModuleType) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


CODES, MNEMONICS, KINDS = names_of(iced.Code), names_of(iced.Mnemonic), names_of(iced.OpCodeOperandKind)
REGISTERS, FEATURES = names_of(iced.Register), names_of(iced.CpuidFeature)
TUPLES, SIZES, SCHEMES = names_of(iced.TupleType), names_of(iced.MemorySize), names_of(iced.EncodingKind)
ACCESS = {
    iced.OpAccess.NONE: "-", iced.OpAccess.NO_MEM_ACCESS: "-", iced.OpAccess.READ: "r",
    iced.OpAccess.COND_READ: "r", iced.OpAccess.WRITE: "w", iced.OpAccess.COND_WRITE: "rw",
    iced.OpAccess.READ_WRITE: "rw", iced.OpAccess.READ_COND_WRITE: "rw",
}  # fmt: skip
MAPS = [0, 1, 2, 3, 5, 6, 8, 9, 10]
ESCAPES = ["", "0F ", "0F 38 ", "0F 3A "]
MANDATORY = ["", "", "66", "F3", "F2"]
LETTERS = {8: "b", 16: "w", 32: "l", 64: "q"}
X87_SUFFIXES = {
    "FLOAT32": "s", "FLOAT64": "l", "FLOAT80": "t", "INT16": "s", "INT32": "l", "INT64": "ll q",
    "UINT16": "w", "FPU_ENV14": "s", "FPU_ENV28": "l", "FPU_STATE94": "s", "FPU_STATE108": "l",
}  # fmt: skip
# iced's kinds of operand, as a pattern, with our text and place. `#` is the size of the memory.
OPERANDS = [
    (r"(\w+?)_OR_MEM(_MPX)?", r"\1/m#", "M"), (r"SEG_REG", "sreg", "R"), (r"KP1_REG", "k", "R"),
    (r"(\w+?)_REG(_MEM)?", r"\1", "R"), (r"(\w+)_RM", r"\1", "M"), (r"(\w+?)(P3)?_VVVV", r"\1", "V"),
    (r"STI_OPCODE", "st(i)", "O"), (r"(\w+)_OPCODE", r"\1", "O"), (r"(\w+)_IS[45]", r"\1", "X"),
    (r"MEM_VSIB\d+(.)", r"m#(\1mm)", "M"), (r"MEM_OFFS", "moffs#", "A"), (r"MEM.*|SIBMEM", "m#", "M"),
    (r"SEG_RSI", "m#(rsi)", "-"), (r"ES_RDI", "m#(rdi)", "-"), (r"SEG_RBX_AL", "m#(rbx)", "-"),
    (r"IMM8_CONST_1", "1", "-"), (r"IMM4_M2Z", "imm2", "I"), (r"IMM(\d+)SEX(\d+)", r"imm\1s\2", "I"),
    (r"IMM\d+", r"\g<0>", "I"), (r"BR64_1", "rel8", "D"), (r"BR64_4|XBEGIN_4", "rel32", "D"),
    (r"ST0", "st", "-"), (r"\w+", r"\g<0>", "-"),
]  # fmt: skip
# The register that stands for each class when iced is asked what a form reads and writes.
SAMPLES = {
    "r8": "R{}L", "r16": "R{}W", "r32": "R{}D", "r64": "R{}", "xmm": "XMM2{}", "ymm": "YMM2{}",
    "zmm": "ZMM2{}", "mm": "MM{}", "k": "K{}", "tmm": "TMM{}", "bnd": "BND{}", "st(i)": "ST{}", "st": "ST0",
    "sreg": "FS", "cr": "CR0", "dr": "DR0",
}  # fmt: skip


@dataclass(frozen=True)
class Row:
    mnemonic: str
    operands: str
    places: str
    access: str
    mode: str
    opcode: str
    suffix: str
    traits: str
    writes: str = ""
    feature: str = "INTEL8086"


def words(*parts: object) -> str:
    return " ".join(str(part) for part in parts if part)


def mnemonic_of(name: str, info: iced.OpCodeInfo) -> str:
    for pattern, renamed in preferences.RENAMED.items():
        if found := re.fullmatch(pattern, name):
            return found.expand(renamed)
    return MNEMONICS[info.mnemonic].lower()


def describe_operand(kind: str, mnemonic: str, info: iced.OpCodeInfo) -> tuple[str, str]:
    found, text, place = next(
        (found, text, place) for pattern, text, place in OPERANDS if (found := re.fullmatch(pattern, kind))
    )
    bits = 0 if preferences.ANY_SIZE.fullmatch(mnemonic) else iced.MemorySizeExt.size(info.memory_size) * 8
    text = found.expand(text).lower().replace("#", str(bits or ""))
    if info.can_broadcast and "MEM" in kind:
        text += f"/b{iced.MemorySizeExt.size(info.broadcast_memory_size) * 8}"
    return text, place


def sample_instruction(info: iced.OpCodeInfo, operands: dict[int, str]) -> iced.Instruction:
    instruction = iced.Instruction()
    instruction.code = info.code
    instruction.code_size = iced.CodeSize.CODE64
    instruction.has_rep_prefix = info.can_use_rep_prefix
    for position, text in operands.items():
        first = text.split("/")[0]
        number = position + 10 if first.startswith("r") else position + 1
        register = getattr(iced.Register, SAMPLES.get(first, first.upper()).format(number), None)
        if register is not None:
            instruction.set_op_register(position, register)
        elif first.startswith("m"):
            through = {"rsi": iced.OpKind.MEMORY_SEG_RSI, "rdi": iced.OpKind.MEMORY_ESRDI}
            instruction.set_op_kind(position, through.get(first[-4:-1], iced.OpKind.MEMORY))
            instruction.memory_base = iced.Register.R9
            instruction.memory_index = iced.Register.XMM9 if "mm)" in first else iced.Register.NONE
        else:
            instruction.set_op_kind(position, iced.OpKind.IMMEDIATE8)
            instruction.immediate8 = 1
    return instruction


def effects(info: iced.OpCodeInfo, operands: dict[int, str]) -> tuple[str, str, str]:
    """The columns `access`, `writes` and `feature`."""
    instruction = sample_instruction(info, operands)
    used = iced.InstructionInfoFactory().info(instruction)
    named = {iced.RegisterExt.full_register(instruction.op_register(position)) for position in operands}
    written = {
        iced.RegisterExt.full_register(each.register)
        for each in used.used_registers()
        if "w" in ACCESS[each.access]
    }
    names = [REGISTERS[register].lower().replace("zmm", "xmm") for register in sorted(written - named)]
    names = [name for name in names if re.fullmatch(r"r\w+|xmm\d+", name)]
    if info.mnemonic == iced.Mnemonic.VZEROUPPER:  # it keeps the halves that conventions care about
        names = []
    access = words(*[ACCESS[used.op_access(position)] for position in operands])
    return access, words(*names), words(*[FEATURES[feature] for feature in instruction.cpuid_features()])


def mode_and_opcode(info: iced.OpCodeInfo) -> tuple[str, str]:
    scheme = SCHEMES[info.encoding]
    code = info.op_code.to_bytes(info.op_code_len).hex(" ").upper()
    digit = f"/{info.group_index}" if info.group_index >= 0 and info.op_code_len == 1 else ""
    mandatory = MANDATORY[info.mandatory_prefix]
    if scheme == "D3NOW":
        return "3DNow", f"0F 0F {code}"
    if scheme == "LEGACY":
        wide = info.operand_size == 64 and not info.default_op_size64
        sizes = words(info.address_size == 32 and "a32", info.operand_size == 16 and "o16")
        mode = words(info.fwait and "wait", sizes, mandatory, wide and "W")
        return mode, words(ESCAPES[info.table] + code, digit)
    unit = TUPLES[info.tuple_type].partition("B")[0]
    vector = words(info.w and "W", info.l and f"L{info.l}", unit != "N1" and unit)
    return words(scheme, mandatory, f"M{MAPS[info.table]}", vector), words(code, digit)


def suffix_of(name: str, mnemonic: str, operands: str, info: iced.OpCodeInfo) -> str:
    if mnemonic.startswith("f") and 0xD8 <= info.op_code <= 0xDF:
        return X87_SUFFIXES.get(SIZES[info.memory_size], "")
    if not preferences.SUFFIXED.fullmatch(mnemonic):
        return ""
    if mnemonic.startswith("loop"):
        return LETTERS[info.address_size]
    if mnemonic in ("movsx", "movzx", "crc32") or re.search(r"\(r..\)", operands) or name == "cmpxchg8b_m64":
        return LETTERS[iced.MemorySizeExt.size(info.memory_size) * 8]
    if info.operand_size:
        return LETTERS[info.operand_size]
    if info.w or mnemonic.endswith("dt"):
        return "q"
    return "b" if re.search(r"\b(al|r8)\b", operands) else "q" if "r64" in operands else "l"


def traits_of(name: str, mnemonic: str, feature: str, info: iced.OpCodeInfo) -> str:
    kinds = words(*[KINDS[kind] for kind in info.op_kinds()])
    masks = "{k}!" if info.require_op_mask_register else "{k}"
    return words(
        info.can_use_lock_prefix and "lock",
        (info.can_use_rep_prefix or preferences.ALSO_REPEATABLE.fullmatch(name)) and "rep",
        info.can_use_bnd_prefix and "bnd",
        info.can_use_notrack_prefix and "notrack",
        info.can_use_xacquire_prefix and "xacquire",
        info.can_use_xrelease_prefix and "xrelease",
        info.can_use_op_mask_register and masks,
        info.can_use_zeroing_masking and "{z}",
        info.can_use_rounding_control and not info.ignores_rounding_control and "{er}",
        info.can_suppress_all_exceptions and "{sae}",
        preferences.SIZED.fullmatch(name) and "sized",
        info.requires_unique_reg_nums and "distinct",
        info.requires_unique_dest_reg_num and not info.requires_unique_reg_nums and "distinct1",
        "SIBMEM" in kinds and "sib",
        re.search(r"SIBMEM|MEM_MIB|\bMEM_MPX", kinds) and "norip",
        feature == "MPX" and "a64",
        "REG_MEM" in kinds and "address",
        re.fullmatch("l?(call|jmp)", mnemonic) and "BR" not in kinds and "*",
        re.search("SEG_RSI|ES_RDI|SEG_RBX", kinds) and "string",
        feature in preferences.LATE_VEX_FEATURES and mnemonic.startswith(("vp", "vcvtneps")) and "{vex}",
    )


def row_of(name: str, info: iced.OpCodeInfo) -> Row:
    mnemonic = mnemonic_of(name, info)
    described = {
        position: describe_operand(KINDS[kind], mnemonic, info)
        for position, kind in enumerate(info.op_kinds())
        if KINDS[kind] != "SEG_RDI"  # the store of `maskmovq` is never written out
    }
    texts = {position: text for position, (text, _) in described.items()}
    operands = ", ".join(texts.values())
    places = "".join(place for _, place in described.values())
    access, writes, feature = effects(info, texts)
    suffix, traits = suffix_of(name, mnemonic, operands, info), traits_of(name, mnemonic, feature, info)
    return Row(mnemonic, operands, places, access, *mode_and_opcode(info), suffix, traits, writes, feature)


def adjusted(name: str, row: Row) -> list[Row]:
    for pattern, changes in preferences.ADJUSTED.items():
        if re.fullmatch(pattern, name):
            lines = [re.sub(*change, "\t".join(astuple(row))) for change in changes]
            return [Row(*[words(*column.split()) for column in line.split("\t")]) for line in lines]
    return [row]


def length(row: Row) -> int:
    """Of the shortest instance, without any VEX or EVEX prefix."""
    fields = sum(int(bits) // 8 for bits in re.findall(r"(?:imm|rel)(\d+)", row.operands))
    modrm = "M" in row.places or "R" in row.places
    legacy = not row.mode.startswith(("VEX", "XOP", "EVEX"))
    prefixes = len(row.mode.split()) if legacy else 0
    return prefixes + len(row.opcode.partition(" /")[0].split()) + modrm + fields + 8 * ("A" in row.places)


def with_length_suffixes(rows: list[Row]) -> Iterator[Row]:
    """`x`, `y` and `z` tell apart the forms that differ only in the width of a vector in memory."""
    vector = re.compile(r"([xyz])mm/m\d+(/b\d+)?")
    widths: dict[tuple[str, str], set[str]] = {}
    for row in rows:
        if found := vector.search(row.operands):
            widths.setdefault((row.mnemonic, vector.sub("", row.operands)), set()).add(found[1])
    for row in rows:
        found = vector.search(row.operands)
        ambiguous = found and len(widths[row.mnemonic, vector.sub("", row.operands)]) > 1
        yield replace(row, suffix=found[1]) if found and ambiguous else row


def form_rows() -> list[Row]:
    ranked = [(Row(*columns), False) for columns in preferences.ADDED]
    for word, byte in PREFIX_BYTES.items():
        ranked.append((Row(word, "", "", "", "", f"{byte:02X}", "", "prefix"), False))
    for code, name in CODES.items():
        name, info = name.lower(), iced.OpCodeInfo(code)
        usable = info.is_instruction and info.mode64 and info.encoding != iced.EncodingKind.MVEX
        if usable and not preferences.LEFT_OUT.fullmatch(name):
            preferred = bool(preferences.PREFERRED.fullmatch(name))
            ranked += [(row, preferred) for row in adjusted(name, row_of(name, info))]

    def order(entry: tuple[Row, bool]) -> tuple[str, int, int, bool]:
        row, preferred = entry
        scheme = 2 if "{vex}" in row.traits else int(row.mode.startswith("EVEX"))
        return row.mnemonic, scheme, length(row), not preferred

    return list(with_length_suffixes([row for row, _ in sorted(ranked, key=order)]))


def rules(mnemonics: set[str]) -> Iterator[str]:
    for line in filter(None, spellings.RULES.splitlines()):
        choices = re.search(r"\{([^}]+)\}", line)
        for choice in choices[1].split(",") if choices else [""]:
            yield re.sub(r"\{[^}]*\}", choice, line)
    yield from (f"{alias} -> {word}" for alias, word in PREFIX_ALIASES.items())
    for pattern in spellings.CONDITIONAL:
        for condition in spellings.CONDITIONS:
            names = [pattern.format(name) for name in condition.split()]
            (known,) = mnemonics.intersection(names)
            yield from (f"{name} * -> {known} *" for name in names if name != known)
    for stem, endings, operands, predicates in spellings.PSEUDO_OPS:
        for ending in endings.split():
            for value, names in predicates.items():
                for name in names.split():
                    if stem + name + ending not in mnemonics:
                        yield f"{stem}{name}{ending} {operands} -> {stem}{ending} {operands}, {value}"
    for stem, operands, halves in spellings.CARRYLESS:
        for value, name in halves.items():
            yield f"{stem}{name}dq {operands} -> {stem}qdq {operands}, {value}"


def spelling_rows(mnemonics: set[str]) -> list[tuple[str, ...]]:
    rule = re.compile(r"(?:(\w+): )?(\S+) ?(.*?) -> (\S+) ?(.*?)(?: ?\| (.*?))?(?: ?: (\S+))?")
    rows = []
    for text in rules(mnemonics):
        found = rule.fullmatch(text)
        assert found and found[4] in mnemonics, text
        syntax, name, *rest = found.groups("")
        rows.append((name, syntax, *rest))
    return sorted(rows, key=lambda row: row[0])


def tables() -> dict[Path, str]:
    forms = form_rows()
    others = spelling_rows({row.mnemonic for row in forms})
    return {
        ISA / "forms.tsv": FORMS_HEAD + "".join("\t".join(astuple(row)) + "\n" for row in forms),
        ISA / "spellings.tsv": SPELLINGS_HEAD + "".join("\t".join(row) + "\n" for row in others),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true")
    checking = parser.parse_args().check
    for path, text in tables().items():
        if not checking:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is not current: run scripts/generate_forms.py")


if __name__ == "__main__":
    main()
