"""The machine's registers and instructions: the one table that assembler, disassembler and core read."""

from typing import Final, NamedTuple

# Registers are the first bytes of memory.
STATE: Final = 0x08
ESP: Final = 0x09
EAX: Final = 0x0B
EBX: Final = 0x0D
ECX: Final = 0x0F
EIP: Final = 0x11
EDI: Final = 0x13
FLAGS: Final = 0x15
INTERRUPTS: Final = 0x16

CODE_START: Final = 0x18
STACK_SIZE: Final = 128
SCREEN_SIDE: Final = 16
VIDEO_SIZE: Final = 256
ADDRESSES: Final = 0x10000
MAX_CODE_SIZE: Final = ADDRESSES - CODE_START - STACK_SIZE - VIDEO_SIZE

# The flag byte of an address operand.
INDIRECT: Final = 1
LOW_BYTE: Final = 2

# The bits of FLAGS.
ZF: Final = 1
INTF: Final = 4

# The place and size of each register.
REGISTERS: Final = {
    "EAX": (EAX, 2),
    "EBX": (EBX, 2),
    "ECX": (ECX, 2),
    "ESP": (ESP, 2),
    "EIP": (EIP, 2),
    "EDI": (EDI, 2),
    "STATE": (STATE, 1),
    "FLAGS": (FLAGS, 1),
    "INTERRUPTS": (INTERRUPTS, 1),
}
# How each name is encoded: a flag byte and an offset.
OPERAND_NAMES: Final = {name: (0, offset) for name, (offset, _) in REGISTERS.items()} | {
    "AL": (LOW_BYTE, EAX),
    "BL": (LOW_BYTE, EBX),
    "CL": (LOW_BYTE, ECX),
}

# A is an address, I a two-byte constant and W a one-byte constant.
OPERAND_SIZES: Final = {"A": 3, "I": 2, "W": 1}
OPCODES: Final = {
    "MOV": {"AA": 0x88, "AI": 0x89, "AW": 0x8A},
    "ADD": {"AA": 0x01, "AI": 0x02, "AW": 0x03},
    "SUB": {"AA": 0x28, "AI": 0x29, "AW": 0x2A},
    "CMP": {"AA": 0x38, "AI": 0x39, "AW": 0x3A},
    "MEM": {"AW": 0xFA},
    "INC": {"A": 0x40},
    "DEC": {"A": 0x48},
    "JMP": {"A": 0xE9, "I": 0xEB},
    "JE": {"A": 0x74},
    "JNE": {"A": 0x75, "I": 0x76},
    "PUSH": {"A": 0x06, "I": 0x0E},
    "POP": {"A": 0x07},
    "INT": {"W": 0xCC},
    "NOP": {"": 0x90},
}
JUMPS: Final = ("JMP", "JE", "JNE")
HALT: Final = bytes([0xCC, 0xFF])


class Form(NamedTuple):
    mnemonic: str
    operands: str
    size: int


def form_size(operands: str) -> int:
    return 1 + sum(OPERAND_SIZES[kind] for kind in operands)


FORMS: Final = {
    opcode: Form(mnemonic, operands, form_size(operands))
    for mnemonic, forms in OPCODES.items()
    for operands, opcode in forms.items()
}
