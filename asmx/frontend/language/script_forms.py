"""What one statement of a script becomes: uses of the macros in `runtime/script.asmx`."""

import re
from typing import Final

from asmx.diagnostics import Problem, counted
from asmx.frontend import scope as sorts
from asmx.frontend.evaluation import Value, evaluate
from asmx.frontend.language.bodies import operand_texts
from asmx.frontend.language.model import Constant
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import MEMORY, Place
from asmx.ir.arithmetic import to_field
from asmx.ir.types import Type
from asmx.isa.registers import GENERAL, HIGH_BYTE, RSP, Operand, Register

_REFUSED: Final = {
    "store": "use `@movq` or `@pinsrw`",
    "storeft": "use `@movss`, `@movsd` or `@insertps`",
    "load": "use `@movq` or `@pextrw`",
}
_SYSTEM: Final = {1: "@script.exit", 3: "@script.print 10", 4: "@script.print 16"}
_FOLDS: Final = {"add": "fold add", "sub": "fold sub", "mul": "fold imul", "div": "divide"}
_SIZES: Final = {1: "byte", 2: "word", 4: "dword", 8: "qword"}
_ORIGINAL_TYPE: Final = r"\b(?:(u)int(8|16|32|64)|(f)loat(32|64))\b"
DROP: Final = "@lea $rsp, [$rsp + 8]"


class Forms:
    """`hidden` holds the parameters and labels that hide constants in the function being read."""

    def __init__(self, unit: AsmxUnit, free_names: set[str]) -> None:
        self.unit = unit
        self.free_names = free_names  # those of the script's own names that the program leaves to it
        self.hidden: set[int] = set()
        self.texts = bytearray(4)  # the empty text
        self.needs_libc = False
        self._offsets: dict[bytes, int] = {b"": 0}

    def rewrite(self, row: int, is_script: bool) -> str | None:
        """None for a real instruction. Within a script, every push and pop moves 8 bytes."""
        head = self.unit.scanner.shape(row).head
        if head in _REFUSED:
            raise Problem(f"`@{head}` never worked in the original AsmX", _REFUSED[head], "@" + head)
        statement = self.unit.statement(row)
        if isinstance(statement, nodes.Call):
            return self._call(statement, row) if head == "call" else None
        assert isinstance(statement, nodes.Operation)
        operands = statement.operands
        if statement.prefixes:
            return None
        if head in ("system", "mode"):
            return self._numbered(head, self._constant(operands[0], row) if len(operands) == 1 else None)
        if head == "pop" and not operands:
            return DROP
        if head in ("push", "pop") and len(operands) == 1:
            return self._stack(head, operands[0], row, is_script)
        if head in _FOLDS and operands:
            is_real = len(operands) == (2 if head in ("add", "sub") else 1)
            if (not is_real and len(operands) > 1) or self._constant(operands[0], row) is not None:
                return self._fold(head, operands, row)
        return self._scratch(head, operands, row)

    def _texts_of(self, row: int) -> list[str]:
        return [text.decode(errors="replace") for text in operand_texts(self.unit, row)]

    def _constant(self, operand: Operand, row: int) -> Value | None:
        if not isinstance(operand, Place) or operand.form == MEMORY or operand.value is None:
            return None
        scope = self.unit.scope
        waiting = [operand.value]
        while waiting:
            expression = waiting.pop()
            if isinstance(expression, nodes.Name):
                name = self.unit.scanner.value(row, expression.slot)
                is_settled = scope.sort[name] in (sorts.CONSTANT, sorts.UNUSUAL)
                if name in self.hidden or not (is_settled or isinstance(scope.details[name], Constant)):
                    return None
            waiting += expression.children if not isinstance(expression, nodes.Builtin) else []
        value = evaluate(self.unit, operand.value, row)
        return value if value.is_integer() or value.text is not None else None

    def _numbered(self, head: str, value: Value | None) -> str:
        number = value.number if value is not None and value.is_integer() else -1
        if head == "system" and number in _SYSTEM:
            return _SYSTEM[number]
        if head == "system":
            raise Problem("`@system` takes 1, 3 or 4", "to call the kernel, use `@syscall(number, ...)`")
        if number == 1:
            hint = "for the terminal's size, use `@syscall(16, 1, 0x5413, &size)`"
            raise Problem("`@mode 1` never worked in the original AsmX", hint)
        if number not in (0, 2):
            raise Problem("`@mode` takes 0 or 2")
        return ""

    def _size(self, operand: Operand, row: int) -> int:
        if isinstance(operand, Register):
            return operand.size if operand.kind in (GENERAL, HIGH_BYTE) else 0
        assert isinstance(operand, Place)
        if operand.size == 0 and isinstance(operand.value, nodes.Name):
            name = self.unit.scanner.value(row, operand.value.slot)
            if name not in self.hidden and self.unit.scope.sort[name] != sorts.UNDEFINED:
                self.unit.sort_of(name, row)
                type = self.unit.scope.details[name]
                return type.size if isinstance(type, Type) and type.is_scalar else 0
        return operand.size

    def _stack(self, head: str, operand: Operand, row: int, is_script: bool) -> str | None:
        value = self._constant(operand, row)
        size = self._size(operand, row)
        if not is_script and size not in (1, 4) and (value is None or value.text is None):
            return None
        if head == "push":
            return self._push(operand, self._texts_of(row)[0], row)
        is_narrow = isinstance(operand, Register) and size in (1, 2, 4)
        return f"@script.pop_narrow {self._texts_of(row)[0]}" if is_narrow else None

    def _push(self, operand: Operand, text: str, row: int) -> str:
        value = self._constant(operand, row)
        if value is not None and value.text is not None:
            if value.text not in self._offsets:
                self._offsets[value.text] = len(self.texts)
                self.texts += len(value.text).to_bytes(4, "little") + value.text
            return f"@script.push_halves {self._offsets[value.text]}, script.TAG"
        if value is not None and not -(1 << 31) <= value.number < 1 << 31:
            number = int(to_field(value.number))
            return f"@script.push_halves {(number + (1 << 31)) % (1 << 32) - (1 << 31)}, {number >> 32}"
        size = self._size(operand, row)
        if size in (1, 2, 4):
            return f"@script.push_narrow {'mov' if size == 4 else 'movzx'}, {text}"
        return f"@push {text}"

    def _fold(self, head: str, operands: list[Operand], row: int) -> str:
        pushes = []
        for operand, text in zip(operands, self._texts_of(row), strict=True):
            value = self._constant(operand, row)
            if value is not None and value.text is not None:
                raise Problem(f"`@{head}` does not work on a string")
            if operand is RSP or (isinstance(operand, Place) and operand.base is RSP):
                raise Problem(f"this form of `@{head}` cannot use `$rsp`", "load the value first")
            pushes.append(self._push(operand, text, row))
        # All are read before $rax changes. The first goes on top, and each step pushes the next above it.
        pushes *= 2 if len(pushes) == 1 else 1
        steps = [f"@push qword [$rsp + {8 * at}]\n@script.{_FOLDS[head]}" for at in range(1, len(pushes))]
        result = "@pop $rax" if head == "div" else "@script.split"
        return "\n".join([*reversed(pushes), *steps, result, f"@lea $rsp, [$rsp + {8 * len(steps)}]"])

    def _is_scratch(self, operand: Operand, row: int) -> bool:
        if (
            not isinstance(operand, Place)
            or operand.form == MEMORY
            or not isinstance(operand.value, nodes.Name)
        ):
            return False
        name = self.unit.scanner.value(row, operand.value.slot)
        text = self.unit.text(name)
        return name not in self.hidden and text.startswith("imm") and text in self.free_names

    def _scratch(self, head: str, operands: list[Operand], row: int) -> str | None:
        found = [self._is_scratch(operand, row) for operand in operands]
        if not any(found) or len(operands) == 1:
            return None
        texts = self._texts_of(row)
        if found == [True, True]:
            return f"@push $rax\n@mov $rax, {texts[1]}\n@{head} {texts[0]}, $rax\n@pop $rax"
        at = found.index(True)
        other = operands[1 if at == 0 else 0]
        if head == "mov" and at == 0:
            return f"{self._push(other, texts[1], row)}\n@pop {texts[0]}"
        size = 1 if head in ("movzx", "movsx") else self._size(other, row)
        if size in _SIZES and not (at == 0 and head in ("shl", "sal", "shr", "sar", "rol", "ror")):
            texts[at] = f"{_SIZES[size]} [{texts[at].lstrip('$')}]"
        return f"@{head} {', '.join(texts)}"

    def _call(self, call: nodes.Call, row: int) -> str | None:
        target = call.target
        if not isinstance(target, Place) or not isinstance(target.value, nodes.Name):
            return None
        name = self.unit.text(self.unit.scanner.value(row, target.value.slot))
        counts = {"malloc": 1, "calloc": 2, "free": 1, "sizeof": 1, "get_seconds": 0}
        if name not in self.free_names or name not in counts:
            return None
        if len(call.arguments) != counts[name]:
            raise Problem(f"`{name}` takes {counted(counts[name], 'argument')}", "", name)
        text = re.sub(_ORIGINAL_TYPE, r"\1\2\3\4", self._texts_of(row)[0])
        if name == "get_seconds":
            return "@script.seconds"
        if name == "sizeof":
            value = self._constant(call.arguments[0], row)
            if value is not None and value.is_integer():
                text = str(next(size for size in _SIZES if size == 8 or value.number >> 8 * size == 0))
            return f"@mov $eax, {text}"
        if name == "free" and self._size(call.arguments[0], row) in (1, 2, 4):
            raise Problem("`free` takes a whole address", "`malloc` leaves it in `$rax`")
        self.needs_libc = True
        return f"@script.keep\n@call libc::{text}\n@script.kept"
