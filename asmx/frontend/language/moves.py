"""Expands a call with arguments into plain instructions. All arguments are read as if at once."""

from collections.abc import Iterable
from typing import Final, final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.language.arguments import RETURN, SYSTEM_CALL, Argument, Transfer
from asmx.frontend.operands import Address
from asmx.ir.program import Program
from asmx.ir.types import SCALARS, SIGNED
from asmx.isa.conventions import SYSTEM_V, assign_registers
from asmx.isa.instruction import Immediate, Instruction, Memory
from asmx.isa.registers import (
    GENERAL,
    HIGH_BYTE,
    RAX,
    RBP,
    REGISTERS,
    RIP,
    RSP,
    VECTOR,
    Operand,
    Register,
    general,
    vector,
)

UNKNOWN: Final = -1
_SUFFIXES: Final = {1: "b", 2: "w", 4: "l", 8: "q"}
_FLOAT_SUFFIXES: Final = {4: "ss", 8: "sd"}
_CALL_SCRATCH: Final = [REGISTERS[name] for name in ("r11", "r10", "rax", "r9", "r8", "rcx", "rdx")]
_SYSTEM_V_SCRATCH: Final = [*_CALL_SCRATCH, REGISTERS["rsi"], REGISTERS["rdi"]]
_SYSCALL_SCRATCH: Final = [REGISTERS["r11"], REGISTERS["rcx"]]
_POINTER: Final = SCALARS["ptr"]


@final
class Emitter:
    """Adds AT&T instructions to the program, all at one position."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.position: i64 = 0
        self._made: dict[object, tuple[int, int]] = {}

    def emit(self, mnemonic: str, *operands: Operand, indirect: bool = False) -> None:
        self.program.add_instruction(Instruction(mnemonic, list(operands), indirect=indirect), self.position)

    def has_repeated(self, key: object) -> bool:
        """Adds again the rows that `remember` was given this key for, if it was."""
        program = self.program
        first, end = self._made.get(key, (0, 0))
        for row in range(i64(first), i64(end)):
            program.add_row_of(i64(program.row_statement[row]), self.position)
        return first < end

    def remember(self, key: object, first_row: i64) -> None:
        self._made[key] = (first_row, len(self.program))


def register_bit(register: Register | None) -> i64:
    """A bit for each whole general register, and above them one for each of the first 16 vectors."""
    if register is None or register.number > 15:
        return 0
    number: i64 = register.number
    if register.kind == GENERAL:
        return 1 << number
    return (
        1 << number - 4 if register.kind == HIGH_BYTE else 1 << number + 16 if register.kind == VECTOR else 0
    )


def register_bits(registers: Iterable[Register]) -> i64:
    bits: i64 = 0
    for register in registers:
        bits |= register_bit(register)
    return bits


def registers_in(operand: Operand) -> i64:
    if isinstance(operand, Address):
        operand = operand.memory
    if isinstance(operand, Memory):
        return register_bit(operand.base) | register_bit(operand.index)
    return register_bit(operand) if isinstance(operand, Register) else 0


def _is_whole(source: Operand) -> bool:
    return isinstance(source, Register) and source is not RSP and (source.kind == VECTOR or source.size == 8)


@final
class Expansion:
    """One call. `misalignment` is how far %rsp is below a multiple of 16, or UNKNOWN."""

    def __init__(self, emitter: Emitter, transfer: Transfer, misalignment: int) -> None:
        self.emitter = emitter
        self.transfer = transfer
        self.misalignment = misalignment
        self.moves: dict[Register, Argument] = {}  # by destination
        self.stacked: list[Argument] = []
        self._stacked_reads = [0]  # the registers that the first N stacked arguments read, for each N
        # Arguments that name %rsp mean its value before the call, which is now `origin` + `pushed`.
        self.origin = RSP
        self.pushed = 0
        self.reserved: i64 = 0
        self.scratch = _SYSTEM_V_SCRATCH if transfer.convention is SYSTEM_V else _CALL_SCRATCH

    def expand(self) -> None:
        transfer = self.transfer
        arguments = transfer.arguments
        if transfer.kind == RETURN:
            self.moves = {vector(0) if argument.is_float else RAX: argument for argument in arguments}
            self._move_all()
            return
        registers = assign_registers(transfer.convention, [argument.is_float for argument in arguments])
        for register, argument in zip(registers, arguments, strict=True):
            if register is None:
                self.stacked.append(argument)
                self._stacked_reads.append(self._stacked_reads[-1] | registers_in(argument.source))
            else:
                self.moves[register] = argument
        if transfer.kind == SYSTEM_CALL:
            self.scratch = _SYSCALL_SCRATCH
            self._move_all()
            self.emitter.emit("syscall")
        else:
            self._call()

    def _call(self) -> None:
        transfer = self.transfer
        convention = transfer.convention
        target = transfer.target
        assert target is not None
        floats = [register for register in self.moves if register.kind == VECTOR]
        # The expansion changes neither %rbp nor %rip, so a pointer in a variable is called where it is.
        is_stable = isinstance(target, Memory) and target.base in (RBP, RIP) and target.index is None
        is_at_risk = isinstance(target, Memory) or target in _SYSTEM_V_SCRATCH or target is RSP
        if transfer.is_indirect and is_at_risk and not is_stable:
            self.moves[REGISTERS["r11"]] = Argument(target, _POINTER, _POINTER)
            target = REGISTERS["r11"]
        size = 8 * len(self.stacked) + convention.shadow_space
        guard = self._red_zone()
        saved_at = self._realign(size, guard) if self.misalignment == UNKNOWN else -1
        padding = guard + -(self.misalignment + size) % 16 if saved_at < 0 else 0
        self._reserve(padding + (0 if self.stacked else convention.shadow_space))
        while self.stacked:
            self._push(self.stacked[-1])
            self.stacked.pop()
            if not self.stacked:
                self._reserve(convention.shadow_space)
        self._move_all()
        if transfer.may_be_variadic and convention.positional:
            for register in floats:
                self.emitter.emit("movq", register, convention.integer_arguments[register.number])
        elif transfer.may_be_variadic:
            self._load(Argument(Immediate(len(floats)), _POINTER, _POINTER), RAX)
        self.emitter.emit("call", target, indirect=transfer.is_indirect)
        if saved_at >= 0:
            self.emitter.emit("mov", Memory(RSP, saved_at), RSP)
        elif size + padding:
            self.emitter.emit("add", Immediate(size + padding), RSP)

    def _red_zone(self) -> int:
        """How much below %rsp arguments are read from, which pushes must leave alone."""
        sources = [each.source for each in self.transfer.arguments]
        offsets = [int(each.addend) for each in sources if isinstance(each, Memory) and each.base is RSP]
        return -(min([0, *offsets]) & -16)

    def _realign(self, size: int, guard: int) -> int:
        """Aligns a stack of unknown depth, and returns where the old %rsp will be at the call."""
        origin = self._free_register(self.scratch)
        if origin is not None:
            self.emitter.emit("mov", RSP, origin)
            self._reserve(guard)
            self.emitter.emit("and", Immediate(-16), RSP)
            for _ in range(1 if size % 16 else 2):
                self.emitter.emit("push", origin)
            if self._sources() & register_bit(RSP):
                self.origin = origin
                self.reserved |= register_bit(origin)
            return size
        if self._sources() & register_bit(RSP):
            raise Problem("no register is free to align the stack for this call", "pass fewer registers")
        # Whichever way %rsp rounds down, one of two copies is 8 bytes above it.
        self.emitter.emit("push", RSP)
        self.emitter.emit("pushq", Memory(RSP))
        self.emitter.emit("and", Immediate(-16), RSP)
        self._reserve(size % 16)
        return size + size % 16 + 8

    def _reserve(self, size: int) -> None:
        if size:
            self.emitter.emit("sub", Immediate(size), RSP)
            self.pushed += size

    def _sources(self) -> i64:
        """The registers that the arguments which are not yet in place read."""
        bits: i64 = self._stacked_reads[len(self.stacked)]
        for argument in self.moves.values():
            bits |= registers_in(argument.source)
        return bits

    def _free_register(self, choices: list[Register]) -> Register | None:
        busy = self._sources() | self.reserved
        return next((register for register in choices if not register_bit(register) & busy), None)

    def _current(self, source: Operand) -> Operand:
        """A source that names %rsp, made good for what has been pushed since."""
        offset = self.pushed if self.origin is RSP else 0
        if not registers_in(source) & register_bit(RSP) or (self.origin is RSP and offset == 0):
            return source
        if not isinstance(source, Memory):
            return Address(Memory(self.origin, offset), 0, False)
        assert source.base is not None
        moved = source.with_value(source.symbol, source.addend + offset)
        moved.base = general(self.origin.number, source.base.size)
        return moved

    def _push(self, argument: Argument) -> None:
        source = self._current(argument.source)
        is_converted = argument.given.size != argument.wanted.size
        if (isinstance(source, Immediate) and -(1 << 31) <= source.addend < 1 << 31) or (
            isinstance(source, Register) and source.kind == GENERAL and source.size == 8
        ):
            self.emitter.emit("push", source)
        elif (
            isinstance(source, Memory)
            and argument.given.size == 8
            and not argument.is_far
            and not (argument.is_float and is_converted)
        ):
            self.emitter.emit("pushq", source)
        elif argument.is_float and (is_converted or isinstance(source, Register)):
            self._push_float(argument)
            return
        elif (scratch := self._free_register(self.scratch)) is not None:
            self._load(argument, scratch)
            self.emitter.emit("push", scratch)
        else:
            self.emitter.emit("push", RAX)
            self.pushed += 8
            self._load(argument, RAX)
            self.emitter.emit("xchg", RAX, Memory(RSP))
            return
        self.pushed += 8

    def _push_float(self, argument: Argument) -> None:
        self._reserve(8)
        register = argument.source
        if isinstance(register, Register):
            self.emitter.emit("movsd", register, Memory(RSP))
            return
        kept = self.transfer.convention.callee_saved
        spare = self._free_register([each for each in map(vector, range(16)) if each not in kept])
        if spare is None:
            raise Problem("no xmm register is free to convert this argument", "convert it before the call")
        self._load(argument, spare)
        self.emitter.emit("movsd", spare, Memory(RSP))

    def _move_all(self) -> None:
        """Floats go first, since their addresses may be in registers that the integers will fill."""
        moves = self.moves
        popped: list[Register] = []
        while moves:
            waiting = [each for each in moves if each.kind == VECTOR] or list(moves)
            for destination in waiting:
                if not self._is_needed(destination):
                    self._load(moves.pop(destination), destination)
                    self.reserved |= register_bit(destination)
                    break
            else:
                self._break_cycle(waiting, popped)
        for destination in reversed(popped):
            self.emitter.emit("pop", destination)
            self.pushed -= 8

    def _is_needed(self, destination: Register) -> bool:
        """Whether another move still has to read a register."""
        return any(
            other is not destination
            and registers_in(self._current(argument.source)) & register_bit(destination)
            for other, argument in self.moves.items()
        )

    def _break_cycle(self, waiting: list[Register], popped: list[Register]) -> None:
        moves = self.moves
        sources = [moves[each].source for each in waiting]
        if all(_is_whole(source) for source in sources):
            # Every register that is waiting is read by exactly one other, so these are pure cycles.
            destination, source = waiting[0], sources[0]
            assert isinstance(source, Register)
            if destination.kind == VECTOR:
                for pair in ((source, destination), (destination, source), (source, destination)):
                    self.emitter.emit("xorps", *pair)
            else:
                self.emitter.emit("xchg", source, destination)
            del moves[destination]
            self.reserved |= register_bit(destination)
            for argument in moves.values():
                if argument.source is destination:
                    argument.source = source
            return
        # Setting aside a move that holds no other up would get nowhere.
        filled = register_bits(moves)
        blockers = [
            each for each in waiting if registers_in(moves[each].source) & filled & ~register_bit(each)
        ]
        destination = (blockers or waiting)[0]
        argument = moves[destination]
        spare = self._free_register(self.scratch)
        if spare is not None and spare not in moves:
            self._load(argument, spare)
            moves[destination] = Argument(spare, _POINTER, _POINTER)
        else:
            self._push(argument)
            del moves[destination]
            self.reserved |= register_bit(destination)
            popped.append(destination)

    def _load(self, argument: Argument, destination: Register) -> None:
        source = self._current(argument.source)
        if destination.kind == VECTOR:
            self._load_float(argument, source, destination)
            return
        low = general(destination.number, 4)
        size = argument.given.size
        if argument.is_far and isinstance(source, Memory):
            self.emitter.emit("mov", Address(source, 0, True).in_table(), destination)
            source = Memory(destination, source.addend)
        if isinstance(source, Address) and size < 8 and isinstance(argument.source, Register):
            # A part of %rsp, which has moved since.
            self.emitter.emit("lea", source.memory, destination)
            source = general(destination.number, size)
        if isinstance(source, Address):
            self.emitter.emit(
                "mov" if source.may_be_far else "lea",
                source.in_table() if source.may_be_far else source.memory,
                destination,
            )
        elif isinstance(source, Immediate):
            if source.addend == 0 and source.symbol == 0:
                self.emitter.emit("xor", low, low)
            else:
                self.emitter.emit(
                    "mov", source, low if 0 <= source.addend < 1 << 32 and source.symbol == 0 else destination
                )
        elif isinstance(source, Register) and source.kind == HIGH_BYTE:
            self.emitter.emit("mov", general(source.number - 4, 4), low)
            self.emitter.emit("shl", Immediate(48), destination)
            self.emitter.emit("sar" if argument.given.kind == SIGNED else "shr", Immediate(56), destination)
        elif size == 8:
            if source is not destination:
                self.emitter.emit("mov", source, destination)
        elif argument.given.kind == SIGNED and not (
            isinstance(source, Register) and size == argument.wanted.size == 4
        ):
            self.emitter.emit(f"movs{_SUFFIXES[size]}q", source, destination)
            if argument.wanted.size == 2 and argument.wanted.kind != SIGNED:
                self.emitter.emit("movzwl", general(destination.number, 2), low)
        elif size < 4:
            self.emitter.emit(f"movz{_SUFFIXES[size]}l", source, low)
        elif source is not low or argument.wanted.size == 8 or argument.wanted is argument.given:
            self.emitter.emit("mov", source, low)

    def _load_float(self, argument: Argument, source: Operand, destination: Register) -> None:
        given, wanted = _FLOAT_SUFFIXES[argument.given.size], _FLOAT_SUFFIXES[argument.wanted.size]
        if isinstance(source, Immediate):
            self.emitter.emit("xorps", destination, destination)
        elif isinstance(source, Memory):
            self.emitter.emit(
                f"mov{given}" if given == wanted else f"cvt{given}2{wanted}", source, destination
            )
        elif source is not destination:
            self.emitter.emit("movaps", source, destination)
