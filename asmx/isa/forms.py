"""A form is one row of the instruction table. The head of `forms.tsv` explains the columns."""

from typing import Final

from mypy_extensions import i64

from asmx.isa import registers
from asmx.isa.instruction import Immediate, Memory
from asmx.isa.ranges import SYMBOLIC_IMMEDIATE, immediate_class
from asmx.isa.registers import REGISTERS, Operand, Register

# Where an operand goes, in the order of the table's letters.
_PLACES: Final = "-RMVOXIDA"
IMPLIED: Final = 0
MODRM_REG: Final = 1
MODRM_RM: Final = 2
VVVV: Final = 3
IN_OPCODE: Final = 4
IN_IMMEDIATE: Final = 5  # a register in the high half of a last byte
IMMEDIATE: Final = 6
RELATIVE: Final = 7
ABSOLUTE: Final = 8

# Schemes of encoding.
LEGACY: Final = 0
VEX: Final = 1
XOP: Final = 2
EVEX: Final = 3

# Traits: the bits of `Form.traits`.
LOCKABLE: Final = 1 << 0
REPEATABLE: Final = 1 << 1
BOUNDED: Final = 1 << 2
UNTRACKABLE: Final = 1 << 3
RELEASING: Final = 1 << 4
MASKABLE: Final = 1 << 5
NEEDS_MASK: Final = 1 << 6
ZEROABLE: Final = 1 << 7
ROUNDS: Final = 1 << 8
SUPPRESSES: Final = 1 << 9
ON_REQUEST: Final = 1 << 10
DISTINCT: Final = 1 << 11
DISTINCT_DESTINATION: Final = 1 << 12
NEEDS_SIB: Final = 1 << 13
NO_RIP: Final = 1 << 14
ADDRESS_REGISTER: Final = 1 << 15
INDIRECT: Final = 1 << 16
STRING: Final = 1 << 17
BARE_PREFIX: Final = 1 << 18
LATE_VEX: Final = 1 << 19
WIDE_ADDRESS: Final = 1 << 20
ACQUIRING: Final = 1 << 21
TRAITS: Final = {
    "lock": LOCKABLE, "rep": REPEATABLE, "bnd": BOUNDED, "notrack": UNTRACKABLE, "xrelease": RELEASING,
    "{k}": MASKABLE, "{k}!": MASKABLE | NEEDS_MASK, "{z}": ZEROABLE, "{er}": ROUNDS, "{sae}": SUPPRESSES,
    "sized": ON_REQUEST, "distinct": DISTINCT, "distinct1": DISTINCT_DESTINATION, "sib": NEEDS_SIB,
    "norip": NO_RIP, "address": ADDRESS_REGISTER, "*": INDIRECT, "string": STRING, "prefix": BARE_PREFIX,
    "{vex}": LATE_VEX, "a64": WIDE_ADDRESS, "xacquire": ACQUIRING,
}  # fmt: skip

NO_REGISTER: Final = -1
NO_MEMORY: Final = -1
_REGISTER_CLASSES: Final = {
    "r8": (registers.GENERAL, 1), "r16": (registers.GENERAL, 2), "r32": (registers.GENERAL, 4),
    "r64": (registers.GENERAL, 8), "sreg": (registers.SEGMENT, 2), "cr": (registers.CONTROL, 8),
    "dr": (registers.DEBUG, 8), "st(i)": (registers.X87, 10), "mm": (registers.MMX, 8),
    "xmm": (registers.VECTOR, 16), "ymm": (registers.VECTOR, 32), "zmm": (registers.VECTOR, 64),
    "k": (registers.MASK, 8), "bnd": (registers.BOUND, 16), "tmm": (registers.TILE, 1024),
}  # fmt: skip
# The lowest value of each class of immediates.
_CLASS_STARTS: Final = [
    0, 1, 2, 3, 4, 0x80, 0x100, 0xFF80, 0x1_0000, 0x8000_0000, 0xFFFF_FF80, -0x80, -0x8000, -0x8000_0000,
    -(1 << 63),
]  # fmt: skip
_SCHEMES: Final = {"VEX": VEX, "XOP": XOP, "EVEX": EVEX}


class Slot:
    """What one operand of a form may be, such as `r32/m32` or `imm8s64`. Sizes are in bytes."""

    def __init__(self, text: str, place: str, access: str) -> None:
        self.text = text
        self.place: i64 = _PLACES.index(place)
        self.reads = "r" in access
        self.writes = "w" in access
        self.kind: i64 = NO_REGISTER
        # Of the register; of an immediate once it is extended.
        self.size: i64 = 0
        # 0 if any size will do, as for `lea`; for a gather, that of one element.
        self.memory_size: i64 = NO_MEMORY
        self.broadcast_size: i64 = 0
        self.index_size: i64 = 0  # of a gather's vector of indices
        # The bytes that an immediate or a distance takes in the instruction.
        self.width: i64 = 0
        # An immediate's range, and a bit for each class of values that it takes.
        self.lowest = 0
        self.highest = 0
        self.classes: i64 = 0
        # The operand, if only one is possible: %cl, the 1 of a shift, the (%rsi) of a string instruction.
        self.only: Operand | None = None
        for choice in text.split("/"):
            self._allow(choice)

    def _allow(self, choice: str) -> None:
        if choice in _REGISTER_CLASSES:
            self.kind, self.size = _REGISTER_CLASSES[choice]
        elif choice in REGISTERS:
            self.only = register = REGISTERS[choice]
            self.kind, self.size = register.kind, register.size
        elif choice.isdigit():
            self.only = Immediate(int(choice))
            self.size = 1
            self.lowest = self.highest = int(choice)
            self.classes = 1 << immediate_class(0, int(choice))
        elif choice.startswith("imm"):
            bits, _, extended = choice[3:].partition("s")
            self._allow_immediate(int(bits), int(extended or bits))
        elif choice.startswith("rel"):
            self.width = int(choice[3:]) // 8
        elif choice.startswith("moffs"):
            self.memory_size = int(choice[5:]) // 8
        elif choice.startswith("b"):
            self.broadcast_size = int(choice[1:]) // 8
        else:
            bits, _, through = choice[1:].rstrip(")").partition("(")
            self.memory_size = int(bits or "0") // 8
            if through in REGISTERS:
                self.only = Memory(REGISTERS[through])
            elif through:
                self.index_size = _REGISTER_CLASSES[through][1]

    def _allow_immediate(self, bits: int, extended: int) -> None:
        self.width = bits // 8
        self.size = max(extended // 8, 1)
        self.lowest = -(1 << bits - 1) if bits >= 8 else 0
        self.highest = (1 << (bits if bits == extended else bits - 1)) - 1
        for start in _CLASS_STARTS:
            as_signed = start - (1 << extended) if start >> extended - 1 == 1 and bits < extended else start
            if self.lowest <= as_signed <= self.highest:
                self.classes |= 1 << immediate_class(0, start)
        # A symbol gets the widest field that there is, and an `imm8s32` always has a wider sibling.
        if bits == extended >= 8 or bits == 32:
            self.classes |= 1 << SYMBOLIC_IMMEDIATE


class Mode:
    """What comes before the opcode, such as `o16 F3` or `EVEX 66 M2 W L2 N64`."""

    def __init__(self, text: str) -> None:
        self.text = text
        words = text.split()
        self.scheme: i64 = _SCHEMES.get(words[0], LEGACY)
        self.waits = "wait" in words
        self.address32 = "a32" in words
        self.operand16 = "o16" in words
        self.wide = "W" in words
        self.opcode_last = "3DNow" in words
        self.mandatory: i64 = 0
        self.space: i64 = 0
        self.length: i64 = 0
        self.shift: i64 = 0
        for word in words:
            if word in ("66", "F2", "F3"):
                self.mandatory = int(word, 16)
            elif word[0] == "M":
                self.space = int(word[1:])
            elif word[0] == "L":
                self.length = int(word[1:])
            elif word[0] == "N":
                self.shift = int(word[1:]).bit_length() - 1


class Form:
    """`mnemonic` is Intel's, one name for each operation: `je` for `jz` too, `movs` for `movsb`.

    `slots` are in Intel's order. `suffix` holds the AT&T suffixes that name this form.
    """

    def __init__(self, row: str) -> None:
        self.row = row
        mnemonic, operands, places, access, mode, opcode, suffix, traits, written, feature = row.split("\t")
        self.mnemonic = mnemonic
        self.operand_text = operands
        self.slots = _slots(operands, places, access)
        self.mode = _mode(mode)
        code, _, digit = opcode.partition(" /")
        self.opcode = bytes.fromhex(code)
        self.digit: i64 = int(digit) if digit else -1
        self.suffix = suffix
        self.traits: i64 = 0
        for trait in traits.split():
            self.traits |= TRAITS[trait]
        self._written = written
        self.feature = feature

    def __repr__(self) -> str:
        return f"{self.mnemonic} {self.operand_text}".rstrip()

    def implicit_writes(self) -> list[Register]:
        """The general and vector registers that it may change besides its operands, at full size."""
        return [REGISTERS[name] for name in self._written.split()]


_SLOTS: Final[dict[str, Slot]] = {}
_SLOT_LISTS: Final[dict[str, list[Slot]]] = {"": []}
_MODES: Final[dict[str, Mode]] = {}


def _slots(operands: str, places: str, access: str) -> list[Slot]:
    key = operands + places + access
    if key not in _SLOT_LISTS:
        texts, accesses = operands.split(", "), access.split()
        _SLOT_LISTS[key] = [slot_of(text, places[at], accesses[at]) for at, text in enumerate(texts)]
    return _SLOT_LISTS[key]


def slot_of(text: str, place: str, access: str) -> Slot:
    key = text + place + access
    if key not in _SLOTS:
        _SLOTS[key] = Slot(text, place, access)
    return _SLOTS[key]


def _mode(text: str) -> Mode:
    if text not in _MODES:
        _MODES[text] = Mode(text or "-")
    return _MODES[text]
