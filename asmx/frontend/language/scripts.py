"""Between the two passes: replaces script forms, and copies into each function the blocks it runs."""

from typing import Final

from librt.vecs import append, vec
from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import macros
from asmx.frontend import scope as sorts
from asmx.frontend.language.bodies import operand_texts
from asmx.frontend.language.model import Body, Constant
from asmx.frontend.language.outline import Outline
from asmx.frontend.language.script_forms import Forms
from asmx.frontend.syntax import nodes, shapes
from asmx.ir.symbols import TEMPORARY
from asmx.isa.registers import Operand
from asmx.isa.spellings import is_branch
from asmx.resources import read_resource

MAX_COPIED_STATEMENTS: Final = 250_000
_RUNTIME: Final = "script.asmx"
# A library's function is undefined until its first use is read.
_CODE: Final = (sorts.FUNCTION, sorts.SYMBOL, sorts.IMPORTED_FUNCTION, sorts.UNDEFINED)


def rewrite_scripts(outline: Outline, free_names: set[str]) -> None:
    _Scripts(outline, free_names).rewrite()


def _rows(body: Body) -> list[int]:
    return [row for at in range(0, len(body.runs), 2) for row in range(body.runs[at], body.runs[at + 1])]


class _Scripts:
    function: Body  # the one being read

    def __init__(self, outline: Outline, free_names: set[str]) -> None:
        self.outline = outline
        self.unit = outline.unit
        self.forms = Forms(self.unit, free_names)
        self.originals: dict[int, Body] = {}  # of the blocks, by name
        self.copies: dict[int, Body] = {}  # those of the function being read
        self.reached: set[int] = set()  # the names of those that have a copy anywhere
        self.copied_statements = 0  # apart from each block's first copy
        self.labels: set[int] = set()  # the names of those in the body being read
        self.takes_own_address: dict[Body, bool] = {}
        self.edits: list[tuple[Body, dict[int, str], str]] = []

    def rewrite(self) -> None:
        unit = self.unit
        functions = [body for body in unit.bodies.values() if body.intel]
        for block in self.outline.blocks:  # reading one adds those that are nested in it
            self.originals[block.name] = body = self._block_body(block.name, block.row)
            self.outline.read_into(body, block.first, block.end, block.row)
        for name in sorted(self.forms.free_names):
            if name in ("true", "false"):
                self._read(f"@const {name} = {int(name == 'true')}")
            elif name.startswith("imm"):
                self._read(f"@section bss {{ {name}: u64 }}")
        for function in functions:
            self._plan_function(function, function is functions[-1])
        if not self.edits:
            return
        self._read_runtime()
        for body, texts, opening in self.edits:
            self._apply(body, texts, opening)

    def _block_body(self, name: i64, row: i64) -> Body:
        signature = nodes.Signature(nodes.Name(0, self.unit.scanner.shape(row).word), ["naked"])
        return Body(name, row, signature, 0, True)

    def _read(self, text: str | bytes) -> None:
        source = self.unit.program.sources.add(_RUNTIME, text.encode() if isinstance(text, str) else text)
        first, end = self.unit.scan(source)
        self.outline.read(first, end)

    def _read_runtime(self) -> None:
        unit = self.unit
        has_libc = self.forms.needs_libc or bool(unit.libraries) or bool(unit.options.libraries)
        texts = "".join([f"\\x{byte:02x}" for byte in self.forms.texts])
        self.outline.macros = {}  # the program's own must not capture the runtime's instructions
        self._read(
            "@include libc\n" * has_libc
            + f"@const script.has_libc = {int(has_libc)}\n"
            + f"@const script.has_blocks = {int(bool(self.originals))}\n"
            + f'@section rodata {{ script.texts: u8("{texts}") }}\n'
        )
        self._read(read_resource("runtime/" + _RUNTIME))

    def _plan_function(self, function: Body, is_last: bool) -> None:
        """Blocks that nothing runs are added to the last one as dead code, so that their errors are shown."""
        self.copies = {}
        self.function = function
        parameters = function.signature.parameters or []
        is_c_like = any(parameter.type is None for parameter in parameters)
        if self._plan(function, False) or (is_c_like and function.is_main):
            starts = function.is_main and (is_c_like or not parameters) and function.function.framed
            self.edits.append((function, self._plan(function, True), "@script.start" if starts else ""))
        for name in self.originals if is_last else ():
            if name not in self.reached:
                self._entry(name)
        for copy in function.blocks:  # planning one adds those that it runs
            self.edits.append((copy, self._plan(copy, True), ""))

    def _entry(self, name: int) -> str:
        """The name of the block's copy in the function being read."""
        unit = self.unit
        alias = f"script.{self.function.symbol}.{unit.text(name)}"
        if name not in self.copies:
            original = self.originals[name]
            self._count_copy(original)
            position = unit.scanner.position(original.row)
            self.copies[name] = copy = self._block_body(name, original.row)
            copy.symbol = unit.symbols.add(name, TEMPORARY, position)
            copy.runs, copy.declarations = original.runs, original.declarations
            for label in original.labels:
                made = unit.symbols.add(
                    i64(unit.symbols.name_of[label]), TEMPORARY, i64(unit.symbols.position[label])
                )
                copy.labels = append(copy.labels, made)
            unit.scope.set(unit.scope.name(alias), sorts.LABEL, copy.symbol, 0, None)
            self.function.blocks.append(copy)
        return alias

    def _count_copy(self, block: Body) -> None:
        self.copied_statements += 1 + len(_rows(block)) if block.name in self.reached else 0
        self.reached.add(block.name)
        if self.copied_statements > MAX_COPIED_STATEMENTS:
            message = f"copies of `@label` blocks pass the limit of {MAX_COPIED_STATEMENTS:,} statements"
            hint = "each function has its own copy of the blocks that it runs; make some of them functions"
            self.unit.abort(block.row, Problem(message, hint))

    def _plan(self, body: Body, is_script: bool) -> dict[int, str]:
        """The text that replaces each script form."""
        unit = self.unit
        scanner = unit.scanner
        self.labels = {int(unit.symbols.name_of[label]) for label in body.labels}
        hidden = self.forms.hidden = self.labels.copy()
        hidden.update([scanner.value(body.row, each.name.slot) for each in body.signature.parameters or []])
        unit.intel = True
        unit.scope.enter()
        for item in body.declarations:
            if isinstance(item, Constant):
                unit.scope.bind(item.name, scanner.position(item.row), sorts.PENDING, 0, 0, item)
            else:
                hidden.update(self._local_names(item.row))
        rows = [
            row
            for row in _rows(body)
            if scanner.shape(row).role == shapes.INSTRUCTION or scanner.shape(row).head == "@return"
        ]
        texts: dict[int, str] = {}
        for row in rows:
            try:
                text = self._jump(body, row, row == rows[-1])
                text = self.forms.rewrite(row, is_script) if text is None else text
            except Problem as problem:
                unit.fail(row, problem)
                text = ""
            if text is not None:
                texts[row] = text
        unit.scope.leave()
        unit.intel = False
        return texts

    def _local_names(self, row: i64) -> list[int]:
        try:
            statement = self.unit.statement(row)
        except Problem as problem:
            self.unit.fail(row, problem)
            return []
        assert isinstance(statement, nodes.Locals)
        return [self.unit.scanner.value(row, local.name.slot) for local in statement.variables]

    def _jump(self, body: Body, row: int, is_last: bool) -> str | None:
        unit = self.unit
        head = unit.scanner.shape(row).head
        in_block = body is not self.function
        if head in ("ret", "@return") and in_block:
            operands = b", ".join(operand_texts(unit, row)).decode(errors="replace")
            return f"@script.leave_blocks\n@{head.lstrip('@')} {operands}"
        if head != "goto" and not is_branch(head, True):
            return None
        statement = unit.statement(row)
        operands_given = statement.operands if isinstance(statement, nodes.Operation) else []
        target = operands_given[0] if len(operands_given) == 1 else None
        named = target.value if isinstance(target, nodes.Place) and target.form == nodes.BARE else None
        name: int = unit.scanner.value(row, named.slot) if isinstance(named, nodes.Name) else 0
        is_always = head in ("goto", "jmp", "call")
        if name in self.originals and name not in self.forms.hidden:
            if in_block and is_last:
                return f"@{'jmp' if is_always else head} {self._entry(name)}"
            action = f"@script.{'run' if in_block else 'run_first'} {self._entry(name)}"
        elif head == "goto":
            if name == 0 or unit.scope.sort[name] == sorts.FUNCTION:
                raise Problem("`@goto` takes the name of a `@label` block", "a function is run with `@call`")
            return f"@jmp {unit.text(name)}"
        elif in_block and head != "call" and target is not None and self._leaves(body, row, target, name):
            action = f"@script.leave_blocks\n@jmp {operand_texts(unit, row)[0].decode(errors='replace')}"
        else:
            return None
        taken, passed = f"script.taken.{row}", f"script.passed.{row}"
        return action if is_always else f"@{head} {taken}\n@jmp {passed}\n{taken}:\n{action}\n{passed}:"

    def _leaves(self, block: Body, row: int, target: Operand, name: int) -> bool:
        """Whether a jump goes out of a block. A computed one may stay if a label's address is taken there."""
        if self._names_own_place(row, target):
            return False
        if name and name not in self.forms.hidden and self.unit.scope.sort[name] in _CODE:
            return True
        if block not in self.takes_own_address:
            self.takes_own_address[block] = any(self._takes_own_address(each) for each in _rows(block))
        return not self.takes_own_address[block]

    def _takes_own_address(self, row: int) -> bool:
        shape = self.unit.scanner.shape(row)
        if shape.role != shapes.INSTRUCTION:
            return False
        statement = self.unit.statement(row)
        if isinstance(statement, nodes.Call):
            return any(self._names_own_place(row, each) for each in statement.arguments)
        assert isinstance(statement, nodes.Operation)
        if shape.head == "goto" or is_branch(shape.head, True):
            return False
        return any(self._names_own_place(row, each) for each in statement.operands)

    def _names_own_place(self, row: int, operand: Operand) -> bool:
        waiting = [operand.value] if isinstance(operand, nodes.Place) and operand.value is not None else []
        for expression in waiting:
            waiting += expression.children
            if isinstance(expression, nodes.Here):
                return True
            if isinstance(expression, nodes.Name):
                name = self.unit.scanner.value(row, expression.slot)
                if name in self.labels or self.unit.text(name)[0].isdigit():
                    return True
        return False

    def _apply(self, body: Body, texts: dict[int, str], opening: str) -> None:
        rows = _rows(body)
        labels = iter(list(body.labels))
        body.runs, body.labels = vec[i64](), vec[i64]()
        self._insert(body, opening, body.row)
        for row in rows:
            if row in texts:
                self._insert(body, texts[row], row)
                continue
            body.add_run(row, row + 1)
            if self.unit.scanner.shape(row).role == shapes.LABEL:
                body.labels = append(body.labels, next(labels))
        if body.symbol not in self.unit.bodies:
            self._insert(body, "@script.come_back", body.row)

    def _insert(self, body: Body, text: str, row: i64) -> None:
        if not text:
            return
        position = self.unit.scanner.position(row)
        sources = self.unit.program.sources.all
        known = len(sources)
        made = macros.Body("a script form", position, 1)
        made.add(text.encode())
        expander = self.outline.expander
        expander.use_macro(made, [], row)
        span = expander.spans.pop()
        self.outline.read_into(body, span.row, span.end, row)
        # Errors and the debugger stay on the script's own line.
        for source in sources[known:]:
            source.use = source.definition = position
            source.period = 1
