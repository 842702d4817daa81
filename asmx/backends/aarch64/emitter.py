"""Writing a routine whose registers are physical as AArch64 words."""

from typing import Final

from asmx.backends.aarch64.atomics import ATOMICS
from asmx.backends.aarch64.code import Code
from asmx.backends.aarch64.encoder import encode
from asmx.backends.aarch64.fields import SP, V0
from asmx.backends.aarch64.output import Output
from asmx.backends.aarch64.target import FRAME_POINTER, LINK, SCRATCH, TEMPORARY
from asmx.backends.aarch64.unwinding import describe
from asmx.backends.codegen import machine as m
from asmx.backends.codegen.machine import Block, Instruction, Place, Routine
from asmx.diagnostics import AsmxError, Problem
from asmx.ir.portable import ops
from asmx.ir.portable.model import Function, Value

# How many words a branch reaches, each way.
_REACHES: Final = {
    "b": 1 << 25,
    "b.cond": 1 << 18,
    "cbz": 1 << 18,
    "cbnz": 1 << 18,
    "tbz": 1 << 13,
    "tbnz": 1 << 13,
}
_OPPOSITES: Final = {"cbz": "cbnz", "cbnz": "cbz", "tbz": "tbnz", "tbnz": "tbz"}
_FIXED: Final = {"syscall": ("svc", []), "unreachable": ("brk", [1])}


class _Branch:
    """The word at `index`, which waits for the place of a block."""

    def __init__(self, name: str, size: int, operands: list[int], target: Block) -> None:
        self.name = name
        self.size = size
        self.operands = operands
        self.target = target
        self.index = 0
        self.source = 0  # the id of its block

    def negated(self, target: Block) -> "_Branch":
        if self.name in _OPPOSITES:
            return _Branch(_OPPOSITES[self.name], self.size, self.operands, target)
        return _Branch(self.name, self.size, [self.operands[0] ^ 1], target)


def emit_routine(output: Output, function: Function, routine: Routine) -> None:
    """A conditional branch that is too short becomes the opposite one over a plain branch.

    That at most doubles any distance, so one more pass settles them all.
    """
    emitter = _Emitter(output, routine, set())
    if emitter.beyond_reach(1):
        emitter = _Emitter(output, routine, emitter.beyond_reach(2))
    if len(emitter.code.words) >= _REACHES["b"]:
        problem = Problem(f"`{function.name}` is larger than the limit of 128 MiB of AArch64 code")
        raise AsmxError(output.module.sources.diagnose(function.position, problem))
    emitter.resolve()
    output.add_code(function, emitter.code.words, emitter.code.relocations)
    output.add_unwinding(function, describe(routine.frame, emitter.prologue_words))


class _Emitter:
    def __init__(self, output: Output, routine: Routine, far: set[int]) -> None:
        self.output = output
        self.frame = routine.frame
        self.far = far  # the blocks whose conditional branch is long
        self.code = Code()
        self.starts: list[int] = []
        self.branches: list[_Branch] = []
        self.tables: list[tuple[int, list[Block]]] = []
        self._enter_frame()
        self.prologue_words = len(self.code.words)
        for block in routine.blocks:
            self.starts.append(len(self.code.words))
            for instruction in block.code:
                if instruction.kind == m.BRANCH:
                    self._branch(block, instruction)
                elif instruction.kind == m.TABLE:
                    self._jump_by_table(block, instruction.uses[0])
                elif instruction.kind >= m.MOVE:
                    self._transfer(instruction)
                else:
                    self._instruction(instruction)
            if len(block.successors) == 1:
                self._jump(block, block.successors[0])

    def beyond_reach(self, factor: int) -> set[int]:
        return {
            branch.source
            for branch in self.branches
            if factor * (abs(self.starts[branch.target.id] - branch.index) + 1) >= _REACHES[branch.name]
        }

    def resolve(self) -> None:
        words = self.code.words
        for branch in self.branches:
            distance = 4 * (self.starts[branch.target.id] - branch.index)
            words[branch.index] = encode(branch.name, branch.size, [*branch.operands, distance])
        for start, targets in self.tables:
            for at, target in enumerate(targets):
                words[start + at] = 4 * (self.starts[target.id] - start) & 0xFFFFFFFF

    def _instruction(self, instruction: Instruction) -> None:
        code, name, defs, uses = self.code, instruction.name, instruction.defs, instruction.uses
        if instruction.place is not None:
            self._access(name, instruction, instruction.place)
        elif instruction.kind == m.TIED:
            if defs[0] != uses[0]:
                self._move(defs[0], uses[0])
            code.put(name, instruction.size, *defs, *uses[1:], *instruction.numbers)
        elif instruction.kind == m.EARLY:
            ATOMICS[name](code, instruction)
        elif name == "call":
            self._go("bl", "blr", instruction)
        elif name == "tail_call":
            self._leave_frame()
            self._go("b", "br", instruction)
        elif name == "return":
            self._leave_frame()
            code.put("ret", 8)
        elif name in _FIXED:
            code.put(_FIXED[name][0], 8, *_FIXED[name][1])
        else:
            code.words.append(encode(name, instruction.size, defs + uses + instruction.numbers))

    def _access(self, name: str, instruction: Instruction, place: Place) -> None:
        size, uses = instruction.size, instruction.uses
        register = (instruction.defs or uses)[0]
        if place.symbol is not None:
            self.code.access_symbol(name, size, register, place.symbol, place.offset)
        elif place.scale:
            self.code.put(name + (".index" if place.scale == 1 else ".scale"), size, register, *uses[-2:])
        elif place.area == m.REGISTER:
            self.code.access(name, size, register, uses[-1], place.offset)
        elif name == "address":
            self.code.add_constant(register, FRAME_POINTER, 16 + place.offset)
        elif place.area == m.INCOMING:
            self.code.access(name, size, register, FRAME_POINTER, 16 + place.offset)
        else:
            self.code.access(name, size, register, SP, self.frame.start_of(place.area) + place.offset)

    def _transfer(self, instruction: Instruction) -> None:
        if instruction.leaf is not None:
            self._leaf(instruction.defs[0], instruction.leaf)
        elif instruction.place is None:
            self._move(instruction.defs[0], instruction.uses[0])
        else:
            name = ("ld" if instruction.kind == m.RELOAD else "st") + ("f" if instruction.size == 16 else "r")
            self._access(name, instruction, instruction.place)

    def _move(self, destination: int, source: int) -> None:
        if destination >= V0 and source >= V0:
            self.code.put("v.orr", 1, destination, source, source)
        else:
            name = "fmov.in" if destination >= V0 else "fmov.out" if source >= V0 else "mov"
            self.code.put(name, 8, destination, source)

    def _leaf(self, register: int, leaf: Value) -> None:
        code, output = self.code, self.output
        bits = 1 if leaf.op is ops.ON_AARCH64 else leaf.number
        if leaf.op is ops.SLOT:
            code.add_constant(register, SP, self.frame.start_of(m.SLOTS) + self.frame.slot_offsets[leaf.id])
        elif leaf.symbol is not None:
            code.set_address(register, leaf.symbol, leaf.number)
        elif register < V0:
            code.set_constant(register, bits)
        elif bits == (bits & 0xFF) * (leaf.type.ones // 0xFF):
            code.put("v.movi", 1, register, bits & 0xFF)
        else:
            code.access_symbol("ldf", 16, register, output.literals, output.literal(bits))

    def _go(self, direct: str, indirect: str, instruction: Instruction) -> None:
        callee = instruction.leaf.symbol if instruction.leaf is not None else None
        if callee is None:
            self.code.put(indirect, 8, instruction.uses[0])
        else:
            self.code.branch_to(direct, callee)

    def _branch(self, block: Block, instruction: Instruction) -> None:
        taken, other = block.successors
        branch = _Branch(instruction.name, instruction.size, instruction.uses + instruction.numbers, taken)
        if m.is_better_negated(block):
            branch, other = branch.negated(other), taken
        if block.id in self.far:
            over = branch.negated(other)
            self.code.put(over.name, over.size, *over.operands, 8)
            branch = _Branch("b", 8, [], branch.target)
        self._add_branch(block, branch)
        self._jump(block, other)

    def _jump(self, block: Block, target: Block) -> None:
        if target.id != block.id + 1:
            self._add_branch(block, _Branch("b", 8, [], target))

    def _add_branch(self, block: Block, branch: _Branch) -> None:
        branch.index, branch.source = len(self.code.words), block.id
        self.branches.append(branch)
        self.code.words.append(0)

    def _jump_by_table(self, block: Block, index: int) -> None:
        """The table follows the jump, and holds distances from its own start."""
        code = self.code
        code.put("adr", 8, TEMPORARY, 16)
        code.put("lds.scale", 4, SCRATCH, TEMPORARY, index)
        code.put("add", 8, TEMPORARY, TEMPORARY, SCRATCH)
        code.put("br", 8, TEMPORARY)
        self.tables.append((len(code.words), block.successors))
        code.words += [0] * len(block.successors)

    def _enter_frame(self) -> None:
        code, frame = self.code, self.frame
        if not frame.is_needed():
            return
        code.put("stp.push", 8, FRAME_POINTER, LINK, SP, -16)
        code.add_constant(FRAME_POINTER, SP, 0)
        if frame.alignment > 16:
            code.add_constant(SCRATCH, SP, -frame.size())
            code.put("and.imm", 8, SP, SCRATCH, (1 << 64) - frame.alignment)
        else:
            code.add_constant(SP, SP, -frame.size())
        for register, offset in zip(frame.saved, frame.saved_offsets(), strict=True):
            code.access("str", 8, register, FRAME_POINTER, offset)

    def _leave_frame(self) -> None:
        code, frame = self.code, self.frame
        if frame.is_needed():
            for register, offset in zip(frame.saved, frame.saved_offsets(), strict=True):
                code.access("ldr", 8, register, FRAME_POINTER, offset)
            code.add_constant(SP, FRAME_POINTER, 0)
            code.put("ldp.pop", 8, FRAME_POINTER, LINK, SP, 16)
