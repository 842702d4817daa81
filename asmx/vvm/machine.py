"""The core. It knows only the bytes in memory, so code that a program or its user changes runs as changed."""

from typing import Final

from mypy_extensions import i64

from asmx.vvm.instructions import (
    CODE_START,
    ECX,
    EDI,
    EIP,
    ESP,
    FLAGS,
    FORMS,
    INDIRECT,
    INTERRUPTS,
    INTF,
    LOW_BYTE,
    OPCODES,
    OPERAND_SIZES,
    REGISTERS,
    STACK_SIZE,
    STATE,
    VIDEO_SIZE,
    ZF,
)
from asmx.vvm.memory import Fault, Memory

# The values of STATE.
INITIAL: Final = 0x00
RUNNING: Final = 0x01
PAUSED: Final = 0x02
FAILED: Final = 0x10
ENDED: Final = 0xFF

_HALT_INTERRUPT: Final = 0xFF
_PRINT_INTERRUPT: Final = 0x21
_VERSION: Final = 1

# Mnemonics, numbered in the order of OPCODES.
_MOV: Final = 0
_ADD: Final = 1
_SUB: Final = 2
_CMP: Final = 3
_MEM: Final = 4
_INC: Final = 5
_DEC: Final = 6
_JMP: Final = 7
_JE: Final = 8
_JNE: Final = 9
_PUSH: Final = 10
_POP: Final = 11
_INT: Final = 12
_ADDRESS_SIZE: Final = OPERAND_SIZES["A"]

# By opcode. An unknown one has size 0.
_SIZES: Final = bytes([FORMS[opcode].size if opcode in FORMS else 0 for opcode in range(256)])
_MNEMONICS: Final = bytes(
    [list(OPCODES).index(FORMS[opcode].mnemonic) if opcode in FORMS else 0 for opcode in range(256)]
)


class Machine:
    """`output` gathers what INT 21 prints. `failure` says why STATE is FAILED."""

    def __init__(self, code: bytes) -> None:
        self.memory = Memory()
        self.memory.map("meta", (b"VVM" + bytes([_VERSION, CODE_START])).ljust(CODE_START, b"\0"))
        self.memory.map("code", code + bytes(STACK_SIZE))
        self.video = self.memory.map("video", bytes(VIDEO_SIZE))
        self.memory.write(EIP, 2, CODE_START)
        self.memory.write(EDI, 2, self.video.offset)
        self.memory.write(ESP, 2, self.video.offset)
        self.steps: i64 = 0
        self.output = bytearray()
        self.failure = ""
        self._code_end: i64 = self.video.offset

    @property
    def state(self) -> int:
        return self.memory.data[STATE]

    def registers(self) -> dict[str, int]:
        return {name: self.memory.read(offset, size) for name, (offset, size) in REGISTERS.items()}

    def run(self, limit: i64, breakpoints: set[int] | None = None) -> None:
        """Runs `limit` instructions, or until one leads to a breakpoint or STATE is no longer RUNNING."""
        data = self.memory.data
        if self.state in (ENDED, FAILED):
            return
        data[STATE] = RUNNING
        try:
            for _ in range(limit):
                following = self._step()
                if data[STATE] != RUNNING or (breakpoints is not None and following in breakpoints):
                    break
            self.failure = "the program set STATE to 10, the error state" if self.state == FAILED else ""
        except Fault as fault:
            data[STATE] = FAILED
            self.failure = str(fault)

    def _step(self) -> i64:
        memory = self.memory
        at = memory.read(EIP, 2)
        opcode = memory.read(at, 1)
        size: i64 = _SIZES[opcode]
        if at < CODE_START or at + max(size, 1) > self._code_end:
            raise Fault(f"execution left the code, which is at {CODE_START:04X}-{self._code_end - 1:04X}")
        if size == 0:
            raise Fault(f"the byte {opcode:02X} at {at:04X} is not an instruction")
        mnemonic: i64 = _MNEMONICS[opcode]
        following = at + size
        if mnemonic <= _DEC:
            self._calculate(mnemonic, at, size)
        elif mnemonic <= _JNE:
            if mnemonic == _JMP or (memory.read(FLAGS, 1) & ZF != 0) == (mnemonic == _JE):
                is_absolute = size - 1 == _ADDRESS_SIZE
                following = self._address(at + 1) if is_absolute else at + memory.read(at + 1, 2)
        elif mnemonic == _PUSH:
            self._push(self._value(at + 1, size - 1))
        elif mnemonic == _POP:
            self._pop(at + 1)
        elif mnemonic == _INT:
            memory.write(INTERRUPTS, 1, memory.read(at + 1, 1))
            memory.write(FLAGS, 1, memory.read(FLAGS, 1) | INTF)
        if memory.read(FLAGS, 1) & INTF:
            self._interrupt()
        following &= 0xFFFF
        memory.write(EIP, 2, following)
        self.steps += 1
        return following

    def _address(self, operand: i64) -> i64:
        flag = self.memory.read(operand, 1)
        offset = self.memory.read(operand + 1, 2)
        if flag & INDIRECT:
            return self.memory.read(offset, 2)
        return (offset + 1) & 0xFFFF if flag & LOW_BYTE else offset

    def _width(self, operand: i64) -> i64:
        flag = self.memory.read(operand, 1)
        if flag & INDIRECT:
            return 2
        return 1 if flag & LOW_BYTE or self.memory.read(operand + 1, 2) in (STATE, FLAGS, INTERRUPTS) else 2

    def _value(self, operand: i64, size: i64) -> i64:
        if size == _ADDRESS_SIZE:
            return self.memory.read(self._address(operand), self._width(operand))
        return self.memory.read(operand, size)

    def _calculate(self, mnemonic: i64, at: i64, size: i64) -> None:
        memory = self.memory
        source = at + 1 + _ADDRESS_SIZE
        source_size = size - 1 - _ADDRESS_SIZE
        value = self._value(source, source_size) if source_size else 1
        address = self._address(at + 1)
        width = self._width(at + 1)
        if mnemonic == _MEM:
            memory.write(memory.read(memory.read(at + 2, 2), 2), 1, value)
        elif mnemonic == _MOV:
            if memory.read(at + 1, 1) & INDIRECT:
                width = self._width(source) if source_size == _ADDRESS_SIZE else source_size
            memory.write(address, width, value)
        else:
            result = memory.read(address, width) + (value if mnemonic in (_ADD, _INC) else -value)
            if mnemonic != _CMP:
                result &= 0xFF if width == 1 else 0xFFFF
                memory.write(address, width, result)
            memory.write(FLAGS, 1, memory.read(FLAGS, 1) & ~ZF | (ZF if result == 0 else 0))

    def _push(self, value: i64) -> None:
        top = (self.memory.read(ESP, 2) - 2) & 0xFFFF
        self.memory.write(ESP, 2, top)
        self.memory.write(top, 2, value)

    def _pop(self, operand: i64) -> None:
        top = self.memory.read(ESP, 2)
        value = self.memory.read(top, 2)
        address, width = self._address(operand), self._width(operand)
        self.memory.write(top, 2, 0)
        self.memory.write(ESP, 2, top + 2)
        self.memory.write(address, width, value)

    def _interrupt(self) -> None:
        memory = self.memory
        memory.write(FLAGS, 1, memory.read(FLAGS, 1) & ~INTF)
        code = memory.read(INTERRUPTS, 1)
        if code == _HALT_INTERRUPT:
            memory.write(STATE, 1, ENDED)
        elif code == _PRINT_INTERRUPT:
            start: int = memory.read(ECX, 2)
            end = memory.data.find(b"$", start)
            if end < 0:
                raise Fault(f"INT 21 found no `$` (24) to end the text at {start:04X}")
            self.output += memory.data[start:end] + b"\n"
