"""What the analyses need to know of one instruction. Rows that are alike share an action."""

from typing import Final

from asmx.diagnostics import Problem
from asmx.isa import forms, registers
from asmx.isa.instruction import NO_SYMBOL, Field, Immediate, Memory
from asmx.isa.matcher import Match
from asmx.isa.registers import Operand, Register
from asmx.lift.effects import Effects, effects
from asmx.lift.flags import CONDITIONS, FLAGS_READ, ZF
from asmx.lift.image import Image
from asmx.lift.locations import FLAG_LOCATIONS, NONE, RAX, RBP, RCX, RSP, XMM_LOCATIONS

# Kinds. The analysis of the stack follows the values that the first ones make.
OTHER: Final = 0
OFFSET: Final = 1  # target = source + number
CONSTANT: Final = 2  # target = symbol + number
ROUND_DOWN: Final = 3  # target &= -number
SUM: Final = 4  # target += source
EXTEND: Final = 5  # target = the signed low half of source
LOAD: Final = 6  # target = memory
STORE: Final = 7  # memory = source
PUSH: Final = 8  # `number` bytes, from source if that is a whole register
POP: Final = 9
ENTER: Final = 10  # `number` is the size of the frame, or NONE if it is nested
LEAVE: Final = 11
# These end a run.
FAULT: Final = 12
SYSTEM_CALL: Final = 13
RETURN: Final = 14  # and drop `number` bytes
BRANCH: Final = 15
JUMP: Final = 16  # to symbol + number or, without a symbol, to the operand's value
CALL: Final = 17

_ENDINGS: Final = {"syscall": SYSTEM_CALL, "ret": RETURN, "jmp": JUMP, "call": CALL}
_COUNTING: Final = ("loop", "loope", "loopne", "jrcxz", "jecxz")
_FAULTS: Final = ("ud0", "ud1", "ud2", "hlt")
_WITHOUT_ACCESS: Final = ("lea", "nop", "prefetch")
# They use their address in other ways than by loading or storing the operand.
_BY_ADDRESS: Final = (
    "xchg", "cmpxchg", "bt", "clflush", "clwb", "vmaskmov", "vpmaskmov", "vgather", "vpgather",
)  # fmt: skip
_THROUGH_TABLE: Final = ("GOTPCREL", "GOTTPOFF")
_MODIFIERS: Final = ("", "PLT", "TPOFF", "DTPOFF", "TLSGD", "TLSLD", *_THROUGH_TABLE)


class Action:
    """`reads`, `writes` and `kills` are masks of locations, and `sure` leaves out of `reads` a register
    that is read only to keep a part of it. Registers are given by number.
    """

    def __init__(self, match: Match, found: Effects) -> None:
        self.match = match
        self.kind = OTHER
        self.reads = found.reads
        self.sure = found.reads
        self.writes = found.writes
        self.kills = found.writes & ~found.keeps
        self.target = NONE
        self.source = NONE
        self.symbol = NO_SYMBOL
        self.number = 0
        self.values = 0  # the registers that are read for more than the base of `memory`
        # The operand in memory, if the instruction touches it.
        self.memory: Memory | None = None
        self.base = NONE
        self.index = NONE
        self.memory_symbol = NO_SYMBOL
        self.displacement = 0
        self.size = 0  # or 0 if it is not known which bytes are touched
        self.loads = False
        self.stores = False


def effects_of(match: Match) -> Effects:
    """Raises a Problem if the instruction cannot be lifted."""
    form = match.form
    mnemonic = form.mnemonic
    if mnemonic not in _ENDINGS and not _is_branch(match):
        return effects(match)
    if form.mode.operand16 or match.prefixes.operand16:
        raise Problem(f"a `{mnemonic}` with a size prefix cannot be lifted")
    reads = 0
    if mnemonic in _COUNTING:
        reads = 1 << RCX | (1 << FLAG_LOCATIONS + ZF if mnemonic in ("loope", "loopne") else 0)
    elif mnemonic not in _ENDINGS:
        for flag in FLAGS_READ[CONDITIONS[mnemonic[1:]][0]]:
            reads |= 1 << FLAG_LOCATIONS + flag
    for operand in match.operands:
        reads |= _registers_in(operand)
    return Effects(reads, 1 << RCX if mnemonic.startswith("loop") else 0, 0)


def action_of(match: Match, found: Effects, image: Image) -> Action:
    action = Action(match, found)
    form = match.form
    operands = match.operands
    is_direct = len(operands) == 1 and form.slots[0].place == forms.RELATIVE
    named = sources = 0
    for position, operand in enumerate(operands):
        if position > 0:
            sources |= _registers_in(operand)
        if isinstance(operand, Field):
            _check_modifier(operand, form.mnemonic)
            if (
                isinstance(operand, Memory)
                and not is_direct
                and not form.mnemonic.startswith(_WITHOUT_ACCESS)
            ):
                _describe_memory(action, operand, form.slots[position], image)
        elif position > 0 or form.slots[0].reads:
            named |= _registers_in(operand)
    action.values = found.reads
    if action.base != NONE and action.base != action.index and named >> action.base & 1 == 0:
        action.values &= ~(1 << action.base)
    if operands and isinstance(operands[0], Register) and _only_writes_first(match):
        action.sure &= ~(_registers_in(operands[0]) & ~sources)

    if form.mnemonic in _ENDINGS or _is_branch(match):
        _describe_ending(action, is_direct, image)
    elif form.mnemonic in _FAULTS:
        action.kind = FAULT
    else:
        _describe_stack_use(action)
        if action.kind == OTHER:
            _describe_move(action, image)
    return action


def _is_branch(match: Match) -> bool:
    mnemonic = match.form.mnemonic
    return mnemonic in _COUNTING or (mnemonic[0] == "j" and mnemonic[1:] in CONDITIONS)


def _only_writes_first(match: Match) -> bool:
    mnemonic = match.form.mnemonic
    return mnemonic.startswith(("set", "cvt", "sqrt", "round")) or mnemonic == "mov"


def _registers_in(operand: Operand | None) -> int:
    if isinstance(operand, Memory):
        return _registers_in(operand.base) | _registers_in(operand.index)
    if not isinstance(operand, Register):
        return 0
    if operand.kind == registers.VECTOR:
        return 1 << XMM_LOCATIONS + operand.number
    if operand.kind == registers.HIGH_BYTE:
        return 1 << operand.number - 4
    return 1 << operand.number if operand.kind == registers.GENERAL else 0


def _general(operand: Operand | None, size: int = 8) -> int:
    """The number of a general register of this size."""
    if isinstance(operand, Register) and operand.kind == registers.GENERAL and operand.size == size:
        return operand.number
    return NONE


def _value(field: Field, image: Image) -> tuple[int, int]:
    """A symbol, or none, and a number. The symbol is NONE if the value is anything else."""
    if field.symbol == NO_SYMBOL:
        return NO_SYMBOL, field.addend
    plus, minus, number = image.assembly.meaning(field.symbol)
    return (NONE, 0) if minus or field.modifier not in ("", "PLT") else (plus, number + field.addend)


def _check_modifier(field: Field, mnemonic: str) -> None:
    modifier = field.modifier
    is_read = isinstance(field, Memory) and mnemonic != "lea"
    if modifier not in _MODIFIERS or (modifier in _THROUGH_TABLE and not is_read):
        raise Problem(f"this use of `@{modifier}` cannot be lifted", word=modifier)


def _describe_memory(action: Action, memory: Memory, slot: forms.Slot, image: Image) -> None:
    match = action.match
    mnemonic = match.form.mnemonic
    action.memory = memory
    action.base = _general(memory.base)
    action.index = _general(memory.index)
    action.memory_symbol, action.displacement = _value(memory, image)
    action.loads = slot.reads
    action.stores = slot.writes
    segment = memory.segment or match.segment
    is_plain = memory.index is None and action.memory_symbol == NO_SYMBOL
    if is_plain and not match.lock and not (segment is not None and segment.name in ("fs", "gs")):
        by_address = mnemonic.startswith(_BY_ADDRESS) or match.form.traits & forms.STRING != 0
        if not by_address or (mnemonic.startswith("bt") and isinstance(match.operands[1], Immediate)):
            action.size = slot.memory_size


def _describe_ending(action: Action, is_direct: bool, image: Image) -> None:
    match = action.match
    action.kind = _ENDINGS.get(match.form.mnemonic, BRANCH)
    operand = match.operands[0] if match.operands else None
    action.source = _general(operand)
    if not isinstance(operand, Field):
        return
    if action.kind == RETURN:
        action.number = _value(operand, image)[1] & 0xFFFF
    elif is_direct:
        action.symbol, action.number = _value(operand, image)
        if action.symbol <= NO_SYMBOL:
            raise Problem("a jump to a fixed address cannot be lifted", "name the place with a label")
    elif operand.modifier == "GOTPCREL":
        action.symbol, _, action.number = image.assembly.meaning(operand.symbol)


def _describe_stack_use(action: Action) -> None:
    form = action.match.form
    operands = action.match.operands
    if form.mnemonic in ("push", "pushf", "pop", "popf"):
        register = _general(operands[0]) if operands else NONE
        action.number = 2 if form.mode.operand16 else 8
        if form.mnemonic.startswith("push"):
            action.kind, action.source = PUSH, register
        else:
            action.kind, action.target = POP, register
    elif form.mnemonic == "leave":
        action.kind, action.target, action.number = LEAVE, RBP, 8
    elif form.mnemonic == "enter":
        size, nesting = operands
        assert isinstance(size, Field) and isinstance(nesting, Field)
        action.kind, action.source = ENTER, RBP
        action.number = size.addend & 0xFFFF if nesting.addend % 32 == 0 else NONE


def _describe_move(action: Action, image: Image) -> None:
    mnemonic = action.match.form.mnemonic
    operands = action.match.operands
    if mnemonic == "cdqe":
        action.kind, action.target, action.source = EXTEND, RAX, RAX
    if len(operands) != 2:
        return
    first, second = operands
    whole, source = _general(first), _general(second)
    target = whole if whole != NONE else _general(first, 4)
    symbol, number = _value(second, image) if isinstance(second, Field) else (NONE, 0)
    kind = OTHER
    if target == NONE:
        if mnemonic == "mov" and source != NONE and action.memory is not None:
            kind = STORE
    elif isinstance(second, Immediate):
        if mnemonic == "mov" and symbol != NONE:
            kind = CONSTANT
            number = number & 0xFFFF_FFFF if whole == NONE and symbol == NO_SYMBOL else number
        elif whole != NONE and symbol == NO_SYMBOL and mnemonic in ("add", "sub"):
            kind, source, number = OFFSET, whole, number if mnemonic == "add" else -number
        elif whole != NONE and symbol == NO_SYMBOL and mnemonic == "and" and number & -number == -number != 0:
            kind, source, number = ROUND_DOWN, whole, -number
    elif isinstance(second, Memory):
        source = _general(second.base)
        if mnemonic in ("mov", "movsxd"):
            kind = LOAD
        elif mnemonic == "lea" and whole != NONE and second.index is None:
            if source != NONE and symbol == NO_SYMBOL:
                kind = OFFSET
            elif symbol > NO_SYMBOL and _registers_in(second) == 0:
                kind = CONSTANT
    elif mnemonic == "xor" and first is second:
        kind, symbol = CONSTANT, NO_SYMBOL
    elif whole != NONE and source != NONE and mnemonic in ("mov", "add"):
        kind = OFFSET if mnemonic == "mov" else SUM
    elif whole != NONE and mnemonic == "movsxd":
        kind, source = EXTEND, _general(second, 4)
    if kind != OTHER and (target != RSP or kind in (OFFSET, ROUND_DOWN)):
        action.kind, action.target, action.source = kind, target, source
        action.symbol, action.number = max(symbol, NO_SYMBOL), number
