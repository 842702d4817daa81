"""Writing a routine whose registers are physical as x86-64 instructions."""

from typing import Final

from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import FIRST_VECTOR, Block, Instruction, Place, Routine
from asmx.backends.codegen.survey import signed_64
from asmx.backends.codegen.x86_64.operands import ZERO_TEST
from asmx.backends.codegen.x86_64.output import NO_REGISTER, Address, Output
from asmx.backends.codegen.x86_64.target import RBP, RSP, SCRATCH
from asmx.ir.portable import ops
from asmx.ir.portable.model import Function, Import, Value

_LOOP_ALIGNMENT: Final = 32
_FUNCTION_ALIGNMENT: Final = 32
_NONE: Final[list[int]] = []
# These leave the zero flag telling whether their def is zero.
_SET_ZERO_FLAG: Final = frozenset(
    ["neg? d", *[f"{name}? {source} d" for name in ("add", "sub", "and", "or", "xor") for source in "ibm"]]
)
_KEEP_FLAGS: Final = frozenset(["mov a m", "mov? i m", "mov m d", "movzbl m d4", "lea m d"])


def emit_routine(output: Output, function: Function, routine: Routine) -> None:
    output.position = function.position
    output.align(_FUNCTION_ALIGNMENT)
    output.program.add_label(output.symbol(function))
    _Emitter(output, routine).run()
    output.end_function(function)


class _Emitter:
    def __init__(self, output: Output, routine: Routine) -> None:
        self.output = output
        self.routine = routine
        self.frame = routine.frame
        self.labels = [output.new_label() for _ in routine.blocks]
        # The register, and its size, of which the zero flag speaks.
        self.tested = NO_REGISTER
        self.tested_size = 0

    def run(self) -> None:
        self._enter_frame()
        for block in self.routine.blocks:
            if block.aligned:
                self.output.align(_LOOP_ALIGNMENT)
            self.output.program.add_label(self.labels[block.id])
            self.tested = NO_REGISTER
            for instruction in block.code:
                kind = instruction.kind
                self.output.position = instruction.position or self.output.position
                if kind == m.BRANCH:
                    self._branch(block, instruction.numbers[0])
                elif kind == m.TABLE:
                    self._jump_by_table(block, instruction.uses[0])
                elif kind >= m.MOVE:
                    self._transfer(instruction)
                elif instruction.name != ZERO_TEST or not self._is_tested(instruction):
                    self._instruction(instruction)
            if len(block.successors) == 1:
                self._jump(block, block.successors[0])

    def _is_tested(self, test: Instruction) -> bool:
        return test.uses[0] == self.tested and test.size == self.tested_size

    def _instruction(self, instruction: Instruction) -> None:
        name, defs, uses = instruction.name, instruction.defs, instruction.uses
        number = instruction.numbers[0] if instruction.numbers else 0
        if instruction.kind == m.COMMUTING and defs[0] == uses[1]:
            uses = [uses[1], uses[0]]
        if (instruction.kind == m.TIED or instruction.kind == m.COMMUTING) and defs[0] != uses[0]:
            if name == "add? i d" or name == "add? b d":
                sum = Address(uses[0], number, 0, uses[1] if len(uses) > 1 else NO_REGISTER)
                self.output.put("lea m d", max(4, instruction.size), defs, _NONE, 0, sum)
                self._overwrite(defs[0])
                return
            self._move(defs[0], uses[0])
        if name == "call":
            self._go("call", instruction)
        elif name == "tail_call":
            self._leave_frame()
            self._go("jmp", instruction)
        elif name == "return":
            self._leave_frame()
            self.output.put("ret", 8, _NONE, _NONE)
        else:
            pattern = "ud2" if name == "unreachable" else "lea m d" if name == "address" else name
            at = None if instruction.place is None else self._address(instruction.place, uses)
            self.output.put(pattern, instruction.size, defs, uses, number, at)
        if name in _SET_ZERO_FLAG:
            self.tested, self.tested_size = defs[0], instruction.size
        elif name not in _KEEP_FLAGS or self.tested in defs:
            self.tested = NO_REGISTER

    def _overwrite(self, register: int) -> None:
        if register == self.tested:
            self.tested = NO_REGISTER

    def _address(self, place: Place, uses: list[int]) -> Address:
        if place.area == m.REGISTER:
            if place.scale:
                return Address(uses[-2], place.offset, 0, uses[-1], place.scale)
            return Address(uses[-1], place.offset)
        if place.symbol is not None:
            return Address(NO_REGISTER, place.offset, self.output.symbol(place.symbol))
        if place.area == m.INCOMING:
            return Address(RBP, 16 + place.offset)
        return Address(RSP, self.frame.start_of(place.area) + place.offset)

    def _transfer(self, instruction: Instruction) -> None:
        defs, uses, place = instruction.defs, instruction.uses, instruction.place
        if instruction.leaf is not None:
            self._leaf(defs[0], instruction.leaf, keep_flags=instruction.size != 0)
        elif place is None:
            self._move(defs[0], uses[0])
        else:
            self._access(defs, uses, self._address(place, uses))
        if defs:
            self._overwrite(defs[0])

    def _move(self, destination: int, source: int) -> None:
        self.output.put("movaps a d" if source >= FIRST_VECTOR else "mov a d", 8, [destination], [source])

    def _access(self, defs: list[int], uses: list[int], at: Address) -> None:
        """Loads or stores a whole register."""
        mnemonic = "movups" if (defs or uses)[0] >= FIRST_VECTOR else "mov"
        self.output.put(mnemonic + (" m d" if defs else " a m"), 8, defs, uses, 0, at)

    def _leaf(self, register: int, leaf: Value, keep_flags: bool) -> None:
        output, defs, symbol = self.output, [register], leaf.symbol
        if leaf.op is ops.SLOT:
            offset = self.frame.start_of(m.SLOTS) + self.frame.slot_offsets[leaf.id]
            output.put("lea m d", 8, defs, _NONE, 0, Address(RSP, offset))
        elif isinstance(symbol, Import):
            output.put("mov m@GOTPCREL d", 8, defs, _NONE, 0, Address(NO_REGISTER, 0, output.symbol(symbol)))
            if leaf.number:
                output.put("lea m d", 8, defs, _NONE, 0, Address(register, leaf.number))
        elif symbol is not None:
            output.put("lea m d", 8, defs, _NONE, 0, Address(NO_REGISTER, leaf.number, output.symbol(symbol)))
        elif register >= FIRST_VECTOR and leaf.number:
            self._access(defs, _NONE, Address(NO_REGISTER, 0, output.literal(leaf.number)))
        elif register >= FIRST_VECTOR:
            output.put("pxor d d", 8, defs, _NONE)
        elif leaf.number == 0 and not keep_flags:
            output.put("xor d d", 4, defs, _NONE)
            self.tested = NO_REGISTER
        else:
            output.put("mov i d", 8 if leaf.number >> 32 else 4, defs, _NONE, signed_64(leaf.number))

    def _go(self, mnemonic: str, instruction: Instruction) -> None:
        callee = instruction.leaf.symbol if instruction.leaf is not None else None
        if callee is None:
            self.output.put(mnemonic + " *a", 8, _NONE, instruction.uses[:1])
        else:
            pattern = mnemonic + (" t@PLT" if isinstance(callee, Import) else " t")
            self.output.put(pattern, 8, _NONE, _NONE, 0, Address(NO_REGISTER, 0, self.output.symbol(callee)))

    def _branch(self, block: Block, condition: int) -> None:
        taken, other = block.successors[0], block.successors[1]
        if m.is_better_negated(block):
            taken, other, condition = other, taken, condition ^ 1
        self.output.put("j~ t", 8, _NONE, _NONE, condition, Address(NO_REGISTER, 0, self.labels[taken.id]))
        self._jump(block, other)

    def _jump(self, block: Block, target: Block) -> None:
        if target.id != block.id + 1:
            self.output.put("jmp t", 8, _NONE, _NONE, 0, Address(NO_REGISTER, 0, self.labels[target.id]))

    def _jump_by_table(self, block: Block, index: int) -> None:
        output = self.output
        table = output.new_label()
        output.tables.append((table, [self.labels[target.id] for target in block.successors]))
        output.put("lea m d", 8, [SCRATCH], _NONE, 0, Address(NO_REGISTER, 0, table))
        output.put("jmp *m", 8, _NONE, _NONE, 0, Address(SCRATCH, 0, 0, index, 8))

    def _enter_frame(self) -> None:
        output, frame = self.output, self.frame
        if not frame.is_needed():
            return
        output.put("push a", 8, _NONE, [RBP])
        self._move(RBP, RSP)
        if frame.size():
            output.put("sub? i d", 8, [RSP], _NONE, frame.size())
        if frame.alignment > 16:
            output.put("and? i d", 8, [RSP], _NONE, -frame.alignment)
        for register, offset in zip(frame.saved, frame.saved_offsets(), strict=True):
            self._access(_NONE, [register], Address(RBP, offset))

    def _leave_frame(self) -> None:
        frame = self.frame
        if frame.is_needed():
            for register, offset in zip(frame.saved, frame.saved_offsets(), strict=True):
                self._access([register], _NONE, Address(RBP, offset))
            self.output.put("leave", 8, _NONE, _NONE)
