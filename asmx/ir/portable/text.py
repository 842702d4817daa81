"""The portable IR as text, for `--emit ir`."""

import re
from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Data, Function, Module, Signature, Symbol, Value
from asmx.ir.portable.naming import Namer, SourceLines
from asmx.ir.portable.types import VOID, Type, float_of, signed, unpack

_NOT_PLAIN: Final = re.compile(r"[^\w.$]", re.ASCII)
_BYTES_PER_LINE: Final = 32


def render(module: Module) -> str:
    return _Printer(module).render()


def _plain(name: str) -> str:
    return _NOT_PLAIN.sub(
        lambda found: ascii(found[0])[1:-1] if found[0] > "~" else f"\\x{ord(found[0]):02x}", name
    )


def _types(types: list[Type]) -> str:
    return ", ".join([type.name for type in types])


def _traits(signature: Signature) -> str:
    return (
        signature.convention + " variadic" * signature.variadic + " returns_twice" * signature.returns_twice
    )


def _lane(type: Type, bits: int) -> str:
    if not type.is_float:
        number = signed(bits, type.lane_bits) if type.lane_bits > 1 else bits
        return str(number) if abs(number) < 1 << 16 else hex(number)
    real = float_of(type, bits)
    return repr(real) if real == real else f"nan({bits:#x})"


def _label(block: Block) -> str:
    return f"{_plain(block.name) or 'block'}.{block.id}"


class _Printer:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines: list[str] = []
        namer = Namer(".")
        self.symbols = {symbol: "@" + namer.unique(_plain(symbol.name)) for symbol in module.symbols()}
        self.names: dict[int, str] = {}

    def render(self) -> str:
        module = self.module
        self.lines += [f"library {_plain(library)}" for library in module.libraries]
        self.lines += [self._declare("import", symbol) for symbol in module.imports.values()]
        for data in module.data:
            self._data(data)
        for alias in module.aliases:
            self.lines.append(
                f"{self._declare('alias', alias)} = {self._address(alias.target, alias.offset)}"
            )
        self.lines += [f"constructor {self.symbols[function]}" for function in module.constructors]
        self.lines += [f"destructor {self.symbols[function]}" for function in module.destructors]
        for function in module.functions:
            self._function(function)
        return "\n".join(self.lines).lstrip("\n") + "\n"

    def _declare(self, kind: str, symbol: Symbol) -> str:
        traits = "export " * symbol.exported + "weak " * symbol.weak + "thread_local " * symbol.thread_local
        return f"{traits}{kind} {self.symbols[symbol]}"

    def _address(self, symbol: Symbol, offset: int) -> str:
        return self.symbols[symbol] + (f"{offset:+}" if offset else "")

    def _data(self, data: Data) -> None:
        kind = "data" if data.writable else "constant"
        self.lines.append(f"{self._declare(kind, data)}: size {data.size}, align {data.alignment}")
        for at in range(0, len(data.contents), _BYTES_PER_LINE):
            self.lines.append(f"  {at}: {data.contents[at : at + _BYTES_PER_LINE]!r}")
        for relocation in data.relocations:
            target = self._address(relocation.target, relocation.addend)
            base = f" - {self.symbols[relocation.base]}" if relocation.base else ""
            self.lines.append(f"  {relocation.offset}: i{relocation.size * 8} {target}{base}")

    def _function(self, function: Function) -> None:
        self.names = {}
        source_lines = SourceLines(self.module.sources, function)
        signature = function.signature
        parameters = ", ".join([f"{self._operand(value)}: {value.type}" for value in function.parameters])
        heading = f"{self._declare('function', function)}({parameters}) -> ({_types(signature.results)})"
        self.lines.append(f"\n{heading} {_traits(signature)} {{")
        self.lines += [f"  {self._operand(slot)} = slot {slot.number}" for slot in function.slots]
        for block in function.blocks:
            self.lines.append(f"{_label(block)}:{' cold' * block.cold}")
            for value in block.phis + block.instructions:
                self.lines += [f"  ; {line}" for line in source_lines.before(value.position)]
                target = "" if value.type is VOID else f"{self._operand(value)} = "
                self.lines.append(f"  {target}{self._instruction(value, block)}".rstrip())
        self.lines.append("}")

    def _operand(self, value: Value) -> str:
        if value.op is ops.CONST:
            lanes = ", ".join([_lane(value.type, lane) for lane in unpack(value.type, value.number)])
            return f"<{lanes}>" if value.type.is_vector else lanes
        if value.symbol is not None:
            return self._address(value.symbol, value.number)
        if value.op is ops.ON_AARCH64:
            return value.op.name
        if value.id not in self.names:
            self.names[value.id] = f"%{_plain(value.name)}{'.' if value.name else ''}{len(self.names)}"
        return self.names[value.id]

    def _instruction(self, value: Value, block: Block) -> str:
        op = value.op
        if op is ops.RESULT:
            return f"result {value.type} {value.number}"
        operands = [self._operand(arg) for arg in value.args]
        if value.signature is not None:
            return f"{op} {_traits(value.signature)} {operands[0]}({', '.join(operands[1:])})"
        if op is ops.PHI:
            operands = [f"{_label(source)}: {operands[i]}" for i, source in enumerate(block.predecessors)]
        elif op.kind == ops.TERMINATOR:
            cases = [""] * (len(block.successors) - len(value.numbers)) + [f"{n}: " for n in value.numbers]
            operands += [case + _label(target) for case, target in zip(cases, block.successors, strict=True)]
        elif value.numbers:
            operands.append(str(value.numbers))
        elif op in (ops.LOAD, ops.STORE, ops.FENCE):
            operands += ["light" if op is ops.FENCE else "volatile"] * value.number
        elif op in (ops.EXTRACT, ops.INSERT, ops.TRAP):
            operands.append(str(value.number))
        type = value.args[-1].type if op.compares or op is ops.STORE else value.type
        return f"{op}{'' if type is VOID else ' ' + type.name} {', '.join(operands)}"
