"""The words that may stand before a mnemonic, and which instructions allow them."""

from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem, suggest
from asmx.isa import forms
from asmx.isa.forms import Form
from asmx.isa.instruction import Memory
from asmx.isa.registers import MMX, REGISTERS, Operand, Register

SEGMENT_BYTES: Final = b"\x26\x2e\x36\x3e\x64\x65"
LEGACY_BYTES: Final = SEGMENT_BYTES + b"\x66\x67\xf0\xf2\xf3"
_REX_BITS: Final = [
    "b", "x", "xb", "r", "rb", "rx", "rxb", "w", "wb", "wx", "wxb", "wr", "wrb", "wrx", "wrxb",
]  # fmt: skip
# The words that are a byte. Each is also an instruction of its own, as in `rep; movsb`.
PREFIX_BYTES: Final = {
    "lock": 0xF0, "rep": 0xF3, "repne": 0xF2, "xacquire": 0xF2, "xrelease": 0xF3, "bnd": 0xF2,
    "notrack": 0x3E, "data16": 0x66, "addr32": 0x67, "cs": 0x2E, "ds": 0x3E,
    "fs": 0x64, "gs": 0x65, "rex": 0x40,
} | {"rex." + bits: 0x41 + number for number, bits in enumerate(_REX_BITS)}  # fmt: skip
PREFIX_ALIASES: Final = {
    "repe": "rep", "repz": "rep", "repnz": "repne", "rex64": "rex.w", "hnt": "cs", "ht": "ds",
}  # fmt: skip

# What a pseudo-prefix asks for.
ANY: Final = 0
WANTS_VEX: Final = 1
WANTS_LONG_VEX: Final = 2
WANTS_EVEX: Final = 3
WANTS_LOAD: Final = 1
WANTS_STORE: Final = 2
_SCHEMES: Final = {"{vex}": WANTS_VEX, "{vex2}": WANTS_VEX, "{vex3}": WANTS_LONG_VEX, "{evex}": WANTS_EVEX}
_DIRECTIONS: Final = {"{load}": WANTS_LOAD, "{store}": WANTS_STORE}
_DISPLACEMENTS: Final = {"{disp8}": 1, "{disp32}": 4}
PREFIX_WORDS: Final = frozenset(
    [*PREFIX_BYTES, *PREFIX_ALIASES, *_SCHEMES, *_DIRECTIONS, *_DISPLACEMENTS, "{rex}", "{nooptimize}"]
)

# On these GNU as gives `{load}` and `{store}` meanings that follow no rule.
_NO_DIRECTION: Final = ("xchg", "vprot", "vpsha", "vpshl", "fadd", "fsub", "fmul", "fdiv")

# The trait that a word needs, and what it means.
_NEEDS: Final = {
    "lock": (forms.LOCKABLE, "an instruction that reads and writes its destination, such as `add` or `xchg`"),
    "rep": (forms.REPEATABLE, "a string instruction, such as `movsb` or `stosb`"),
    "repne": (forms.REPEATABLE, "a string instruction, such as `cmpsb` or `scasb`"),
    "bnd": (forms.BOUNDED, "a near branch"),
    "notrack": (forms.UNTRACKABLE, "an indirect `call` or `jmp`"),
    "xacquire": (forms.ACQUIRING, "a locked instruction"),
    "xrelease": (forms.RELEASING, "a locked instruction or a store"),
}


class Prefixes:
    """What the words before one instruction ask for. A byte is 0 where there is none."""

    def __init__(self, words: tuple[str, ...]) -> None:
        self.segment: Register | None = None
        self.address32 = False
        self.operand16 = False
        self.repeat_byte: i64 = 0
        self.repeat = ""  # "rep" or "repne"
        self.lock = False
        self.rex: i64 = 0
        self.scheme: i64 = ANY
        self.direction: i64 = ANY
        self.displacement_size: i64 = 0
        self.wants_rex = False
        self.words: dict[str, str] = {}  # as written, by canonical name
        groups: dict[int, str] = {}
        for word in words:
            name = PREFIX_ALIASES.get(word, word)
            if name in PREFIX_BYTES:
                group = self._add_byte(name, PREFIX_BYTES[name])
                if group in groups:
                    raise Problem(
                        f"`{word}` cannot follow `{groups[group]}`, a prefix of its kind", word=word
                    )
                groups[group] = word
                self.words[name] = word
            elif word in PREFIX_WORDS:
                self.scheme = _SCHEMES.get(word, self.scheme)
                self.direction = _DIRECTIONS.get(word, self.direction)
                self.displacement_size = _DISPLACEMENTS.get(word, self.displacement_size)
                self.wants_rex = self.wants_rex or word == "{rex}"
            else:
                raise Problem(f"unknown prefix `{word}`", suggest(word, sorted(PREFIX_WORDS)), word)
        # With these GNU as takes the accumulator's own form of `mov` for an absolute address.
        self.absolute = self.address32 or self.displacement_size == 4
        # All that bears on the choice of a form, in five bits.
        self.choice: i64 = self.scheme | self.direction << 2 | int(self.absolute) << 4

    def _add_byte(self, name: str, byte: int) -> int:
        """Returns the same number for prefixes that exclude each other."""
        if byte in SEGMENT_BYTES:
            self.segment = REGISTERS["ds" if name == "notrack" else name]
            return 0
        if byte in (0xF2, 0xF3):
            self.repeat_byte = byte
            self.repeat = name if name.startswith("rep") else ""
            return 1
        if name.startswith("rex"):
            self.rex = byte
            return 2
        self.lock = self.lock or name == "lock"
        self.operand16 = self.operand16 or name == "data16"
        self.address32 = self.address32 or name == "addr32"
        return byte

    def check(self, form: Form, operands: list[Operand]) -> None:
        """Refuses the words that would make `form` invalid, or another instruction."""
        in_memory = [isinstance(operand, Memory) for operand in operands]
        for name, word in self.words.items():
            reason = self._objection(name, form, any(in_memory[:1]))
            if reason:
                raise Problem(f"`{word}` cannot be used with this `{form.mnemonic}`", reason, word)
        if self.wants_rex and form.mode.scheme != forms.LEGACY:
            raise Problem("`{rex}` cannot be used with a VEX or EVEX instruction", word="{rex}")
        if self.direction != ANY and form.mnemonic.startswith(_NO_DIRECTION) and not any(in_memory):
            raise Problem("this instruction has no `{load}` and `{store}` forms to choose between")

    def _objection(self, name: str, form: Form, writes_memory: bool) -> str:
        mode = form.mode
        if form.slots and form.slots[0].place == forms.RELATIVE and name not in _NEEDS:
            is_hint = name in ("cs", "ds") and form.mnemonic.startswith(("j", "loop"))
            if mode.address32 or (self.address32 and is_hint):
                return "a branch that counts in %ecx takes no other prefix"
            if name == "addr32" and not form.mnemonic.startswith("loop"):
                return "a direct branch has no address size"
            if name in ("cs", "ds", "fs", "gs") and not is_hint:
                return "a direct branch has no segment"
        if name in _NEEDS:
            traits, wanted = _NEEDS[name]
            if not form.traits & traits:
                return f"it goes before {wanted}"
            if name in ("lock", "xacquire", "xrelease") and not writes_memory:
                return "the destination must be in memory"
            if name[0] == "x" and form.traits & forms.LOCKABLE and not self.lock and form.mnemonic != "xchg":
                return "it needs `lock` too"
            if name.startswith("rep") and mode.mandatory not in (0, self.repeat_byte):
                return "the instruction has such a prefix already"
        elif name == "addr32":
            if mode.address32:
                return "the instruction has this prefix already"
            if form.traits & (forms.ADDRESS_REGISTER | forms.WIDE_ADDRESS):
                return "its address has 64 bits"
        elif name == "data16" or name.startswith("rex"):
            if mode.scheme != forms.LEGACY:
                return "a VEX or EVEX instruction cannot have it"
            if name == "data16" and (mode.operand16 or mode.mandatory == 0x66):
                return "the instruction has this prefix already"
            if name == "data16" and (mode.mandatory or any(slot.kind >= MMX for slot in form.slots)):
                return "it would make this another instruction"
            if _changes_length(name, form) and not (form.mnemonic == "call" and self.rex & 8):
                return "it would change the length of the instruction: use a suffix or another register"
        return ""


def _changes_length(name: str, form: Form) -> bool:
    for slot in form.slots:
        if name == "data16":
            if slot.place == forms.RELATIVE or (slot.width == 4 and not form.mode.wide):
                return True
        elif "w" in name and slot.width >= 2 and slot.place == forms.IMMEDIATE:
            return form.mode.operand16 or form.slots[0].place == forms.IN_OPCODE
    return False


NO_PREFIXES: Final = Prefixes(())
_MAX_REMEMBERED: Final = 1000
_PARSED: Final[dict[tuple[str, ...], Prefixes]] = {}


def prefixes_of(words: tuple[str, ...]) -> Prefixes:
    prefixes = _PARSED.get(words)
    if prefixes is None:
        prefixes = Prefixes(words)
        if len(_PARSED) < _MAX_REMEMBERED:
            _PARSED[words] = prefixes
    return prefixes
