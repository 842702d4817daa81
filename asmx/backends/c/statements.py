"""The statements of a block, and the copies that stand for phis on its edges."""

from typing import Final

from asmx.backends.c.expressions import OPERATORS, UNARY, Expressions
from asmx.backends.c.schedule import Schedule
from asmx.backends.c.spelling import comment, identifier
from asmx.backends.c.unit import Unit
from asmx.backends.c.variables import Locals
from asmx.backends.moves import sequence
from asmx.ir.portable import ops
from asmx.ir.portable.model import Block, Function, Value, slot_alignment
from asmx.ir.portable.naming import Namer, SourceLines
from asmx.ir.portable.system import SYSCALL_ARGS
from asmx.ir.portable.types import I1, I8

_SPARE: Final = "asmx_old"


class Statements:
    def __init__(self, unit: Unit, function: Function) -> None:
        self.unit = unit
        self.function = function
        self.namer = Namer("_", unit.names.namer.taken)
        self.slots = {slot.id: self.namer.unique(identifier(slot.name or "slot")) for slot in function.slots}
        self.schedule = Schedule(function)
        self.locals = Locals(function, self.schedule, self.namer)
        self.expressions = Expressions(unit, self.schedule, self.locals, self.slots)
        self._source_lines = SourceLines(unit.module.sources, function)
        self._edge_numbers: dict[tuple[int, int], int] = {}
        for block in function.blocks:
            for index, source in enumerate(block.predecessors if block.phis else []):
                self._edge_numbers[source.id, block.id] = index

    def parameters(self) -> list[str]:
        prelude = self.unit.prelude
        return [
            ("" if self.schedule.uses[value.id] else prelude.fixed("UNUSED") + " ")
            + ("volatile " if self.locals.of[value.id] in self.locals.volatile else "")
            + f"{prelude.type(value.type)} {self.locals.name(value)}"
            for value in self.function.parameters
        ]

    def declarations(self) -> list[str]:
        prelude = self.unit.prelude
        lines = [
            f"_Alignas({slot_alignment(slot)}) {prelude.type(I8)} {self.slots[slot.id]}[{slot.number or 1}];"
            for slot in self.function.slots
        ]
        by_type: dict[str, list[str]] = {}
        for local in self.locals.all[len(self.function.parameters) :]:
            type = "volatile " * (local in self.locals.volatile) + prelude.type(local.type)
            by_type.setdefault(type, []).append(local.name)
        for type, names in by_type.items():
            lines += [f"{type} {', '.join(names[at : at + 12])};" for at in range(0, len(names), 12)]
        return lines

    def of(self, block: Block) -> list[str]:
        """All but a final jump, branch or switch. A source line comes before the statement that ends it."""
        lines: list[str] = []
        instructions = block.instructions
        for index, value in enumerate(instructions):
            for line in self._source_lines.before(value.position):
                lines.append(comment(line))
            if self.schedule.inlined[value.id] or value.op is ops.RESULT:
                continue
            if value.op is ops.CALL:
                end = index + 1
                while instructions[end].op is ops.RESULT:
                    end += 1
                lines.append(self._call_statement(value, instructions[index + 1 : end]))
            elif value.op.kind != ops.TERMINATOR:
                lines.append(self._statement(value))
            elif not block.successors:
                lines.append(self._exit(value))
        return lines

    def _statement(self, value: Value) -> str:
        op, args, expressions, hosted = value.op, value.args, self.expressions, self.unit.hosted
        if op is ops.STORE:
            place = expressions.place(value, args[1].type)
            updates = self.schedule.inlined[args[1].id] and self._loads_again(args[1].args[0], value)
            return (
                updates and self._update(place, args[1])
            ) or f"{place} = {expressions.use(args[1]).assigned};"
        if op is ops.TRAP:
            assert hosted.trap is not None
            call = f"{self.unit.name(hosted.trap)}({value.number});"
            always = args[0].op is ops.CONST and args[0].number
            return call if always else f"if ({expressions.use(args[0]).text}) {call}"
        if op is ops.FENCE:
            order = "SEQ_CST" if value.number == ops.FULL_FENCE else "ACQ_REL"
            return f"__atomic_thread_fence(__ATOMIC_{order});"
        if op is ops.STACK_ARGUMENTS:
            return self._stack_arguments(value)
        if op is ops.SYSCALL:
            assert hosted.syscall is not None
            texts = [expressions.use(arg).assigned for arg in args] + ["0"] * (SYSCALL_ARGS - len(args))
            text = f"{self.unit.name(hosted.syscall)}({', '.join(texts)})"
        elif self.schedule.uses[value.id]:
            return self._assignment(value)
        else:
            text = "(void)" + expressions.compute(value).text
        return f"{self.locals.name(value)} = {text};" if self.schedule.uses[value.id] else f"{text};"

    def _assignment(self, value: Value) -> str:
        name = self.locals.name(value)
        updates = self.locals.of[value.args[0].id] is self.locals.of[value.id]
        return (
            updates and self._update(name, value)
        ) or f"{name} = {self.expressions.compute(value).assigned};"

    def _loads_again(self, load: Value, store: Value) -> bool:
        same = load.op is ops.LOAD and load.args[0] is store.args[0] and load.type is store.args[1].type
        return same and self.schedule.inlined[load.id] and store.number != ops.VOLATILE

    def _update(self, place: str, value: Value) -> str:
        """The form `x += y`, or "" if the op has none."""
        if value.op not in OPERATORS or value.op.form == "division" or value.type is I1:
            return ""
        if value.op is ops.MUL and value.type.bits == 16:
            return ""
        symbol, operand = self.expressions.operator(value)
        return f"{place} {symbol}= {operand.text};"

    def _stack_arguments(self, value: Value) -> str:
        """Each machine's va_list has a field that points at them."""
        last, prelude = self.locals.name(self.function.parameters[-1]), self.unit.prelude
        field = f"{prelude.memory(value.type)}((u64)&variadic + ({prelude.fixed('ON_AARCH64')} ? 0 : 8))"
        return (
            f"{{ __builtin_va_list variadic; __builtin_va_start(variadic, {last}); "
            f"{self.locals.name(value)} = {field}; __builtin_va_end(variadic); }}"
        )

    def _call(self, call: Value) -> str:
        signature, callee, unit = call.signature, call.args[0], self.unit
        assert signature is not None
        fixed = len(signature.parameters) + 1
        texts = [self.expressions.use(arg).assigned for arg in call.args[1:fixed]]
        texts += [self.expressions.typed(arg).text for arg in call.args[fixed:]]
        if callee.symbol is not None and callee.number == 0 and unit.is_declared_as(callee.symbol, signature):
            return f"{unit.name(callee.symbol)}({', '.join(texts)})"
        address = self.expressions.typed(callee)
        target = (
            f"{unit.prelude.fixed('asmx_callee')}({address.text})" if callee.symbol else address.within(UNARY)
        )
        return f"(({unit.prelude.declaration(signature, '*')}){target})({', '.join(texts)})"

    def _call_statement(self, call: Value, results: list[Value]) -> str:
        assert call.signature is not None
        text = self._call(call)
        if not results:
            return text + ";"
        if len(call.signature.results) == 1:
            return f"{self.locals.name(results[0])} = {text};"
        if len(results) == 1:
            return f"{self.locals.name(results[0])} = {text}._{results[0].number};"
        copies = " ".join([f"{self.locals.name(result)} = returned._{result.number};" for result in results])
        return f"{{ {self.unit.prelude.results(call.signature.results)} returned = {text}; {copies} }}"

    def _exit(self, value: Value) -> str:
        results = self.function.signature.results
        if value.op is ops.UNREACHABLE:
            return "__builtin_unreachable();"
        if value.op is ops.TAIL_CALL:
            return f"return {self._call(value)};" if results else f"{{ {self._call(value)}; return; }}"
        texts = ", ".join([self.expressions.use(arg).assigned for arg in value.args])
        if len(results) > 1:
            return f"return ({self.unit.prelude.results(results)}){{{texts}}};"
        return f"return {texts};" if results else "return;"

    def copies(self, source: Block, target: Block) -> list[str]:
        """All phis are read before any is written, so a variable is set only once nothing waits for it."""
        if not target.phis:
            return []
        edge = self._edge_numbers[source.id, target.id]
        sources = {
            self.locals.name(phi): self.expressions.use(phi.args[edge]).assigned for phi in target.phis
        }
        lines: list[str] = []
        in_cycle = False
        for name, text in sequence({name: text for name, text in sources.items() if name != text}, _SPARE):
            if in_cycle:
                in_cycle = text != _SPARE
                lines[-1] += f" {name} = {text};" + ("" if in_cycle else " }")
            else:
                in_cycle = name == _SPARE
                lines.append(f"{{ __auto_type {name} = {text};" if in_cycle else f"{name} = {text};")
        return lines
