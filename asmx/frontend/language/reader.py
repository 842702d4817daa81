"""The second pass over AsmX: every name is known, and items become rows of the program."""

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend import scope as sorts
from asmx.frontend.language.arguments import Transfer, read_transfer
from asmx.frontend.language.data import Sections
from asmx.frontend.language.model import TEXT, Body, Constant, Data, Prototype, Routine
from asmx.frontend.language.names import AsmxUnit
from asmx.frontend.language.outline import Outline
from asmx.frontend.language.variables import place_variables
from asmx.frontend.lowering import add_instruction
from asmx.frontend.options import SourceOptions
from asmx.frontend.repeats import add_known_rows
from asmx.frontend.syntax import nodes, shapes, tokens
from asmx.frontend.syntax.shapes import Shapes
from asmx.ir.program import BYTES, Program, Template
from asmx.ir.sources import Source
from asmx.ir.symbols import TEMPORARY
from asmx.isa.conventions import SYSTEM_V, WIN64
from asmx.isa.instruction import Instruction, Memory


def read_asmx(program: Program, source: Source, options: SourceOptions) -> None:
    unit = AsmxUnit(program, Shapes(tokens.ASMX), options)
    outline = Outline(unit)
    if options.definitions:
        text = "".join([f"@const {name} = {value}\n" for name, value in options.defined_values().items()])
        first, end = unit.scan(program.sources.add("<command line>", text.encode(errors="replace")))
        outline.read(first, end)
    outline.mark_included(source.name)
    first, end = unit.scan(source)
    outline.read(first, end)
    if outline.blocks or any(body.intel for body in unit.bodies.values()):
        _read_scripts(unit, outline)
    _Reader(unit).lower(outline)
    program.warnings += unit.report.warnings


def _read_scripts(unit: AsmxUnit, outline: Outline) -> None:
    from asmx.frontend.language.script_signs import free_names, may_hold_script_forms

    names = free_names(unit)
    lists = [body.signature.parameters or [] for body in unit.bodies.values()]
    is_c_like = any(parameter.type is None for parameters in lists for parameter in parameters)
    if outline.blocks or names or is_c_like or may_hold_script_forms(unit):
        from asmx.frontend.language.scripts import rewrite_scripts

        rewrite_scripts(outline, names)


class _Reader:
    def __init__(self, unit: AsmxUnit) -> None:
        self.unit = unit
        self.sections = Sections(unit, unit.settler.embedded)
        self.transfers: list[Transfer] = []
        # A call with arguments keeps its place with a row of this template until the stack is known.
        self.placeholder: i64 = -1

    def lower(self, outline: Outline) -> None:
        unit = self.unit
        for definition in outline.definitions:
            if unit.scope.details[definition.name] is definition:
                unit.settler.settle(definition)
        for routine in outline.routines:
            self._declare(routine)
        self.sections.switch(TEXT)
        bodies: list[Body] = []
        for item in outline.items:
            self.sections.switch(item.section)
            try:
                if isinstance(item, Data):
                    self.sections.add_variable(item)
                elif isinstance(item, Body):
                    bodies.append(item)
                    self._lower_body(item)
                else:
                    self.sections.add_alignment(item.row)
            except Problem as problem:
                unit.fail(item.row, problem)
        if self.transfers or unit.imports or any(_needs_finishing(body) for body in bodies):
            from asmx.frontend.language.finishing import finish

            finish(unit, bodies, self.transfers, self.placeholder)
        self.sections.add_pool()
        unit.finish()

    def _declare(self, routine: Routine) -> None:
        unit = self.unit
        signature = routine.signature
        parameters = signature.parameters
        if parameters is None and signature.result is None and "win64" not in signature.attributes:
            return
        prototype = Prototype(WIN64 if "win64" in signature.attributes else SYSTEM_V)
        prototype.variadic = signature.variadic
        try:
            names = [parameter.type for parameter in parameters or []]
            types = [unit.settler.type_of(name, routine.row) for name in names if name is not None]
            prototype.parameters = types if parameters is not None and len(types) == len(names) else None
            if signature.result is not None:
                prototype.result = unit.settler.type_of(signature.result, routine.row)
            for type in [*types, prototype.result]:
                if type is not None and not type.is_scalar:
                    raise Problem(
                        f"a `{type.name}` cannot be passed by value", "pass its address, as a `ptr`"
                    )
        except Problem as problem:
            unit.fail(routine.row, problem)
            prototype = Prototype()
        if unit.scope.symbol[routine.name] == routine.symbol:
            unit.scope.details[routine.name] = prototype

    def _lower_body(self, body: Body) -> None:
        unit = self.unit
        scope = unit.scope
        program = unit.program
        function = body.function
        prototype = scope.details[body.name]
        unit.body = body
        unit.intel = body.intel
        scope.enter()
        self._bind_names(body)
        if body.declarations or prototype is not None:
            place_variables(unit, body, prototype if isinstance(prototype, Prototype) else Prototype())
        function.first_row = len(program)
        unit.program.add_label(body.symbol, unit.scanner.position(body.row))
        self._lower_runs(body, body)
        if body.blocks:
            self._lower_blocks(body)
        function.end_row = len(program)
        program.functions.append(function)
        scope.leave()
        unit.body = None
        unit.intel = False

    def _bind_names(self, body: Body) -> None:
        unit = self.unit
        scope = unit.scope
        first_label = body.labels[0] if len(body.labels) > 0 else 0
        for label in body.labels:
            name = i64(unit.symbols.name_of[label])
            position = i64(unit.symbols.position[label])
            if scope.sort[name] == sorts.LABEL and i64(scope.symbol[name]) >= first_label:
                unit.fail_twice(name, position, i64(scope.position[name]))
            scope.bind(name, position, sorts.LABEL, label, 0, None)
        for constant in body.declarations:
            if isinstance(constant, Constant):
                scope.bind(constant.name, unit.scanner.position(constant.row), sorts.PENDING, 0, 0, constant)

    def _lower_blocks(self, function: Body) -> None:
        """They lie before the function's closing brace, and each has names of its own."""
        unit = self.unit
        end = unit.symbols.add(0, TEMPORARY, function.closing)
        unit.program.add_instruction(Instruction("jmp", [Memory(None, 0, end)]), function.closing)
        for block in function.blocks:
            unit.scope.leave()
            unit.scope.enter()
            self._bind_names(block)
            unit.program.add_label(block.symbol, unit.scanner.position(block.row))
            self._lower_runs(function, block)
        unit.program.add_label(end, function.closing)

    def _lower_runs(self, function: Body, body: Body) -> None:
        labels: i64 = 0
        for at in range(0, len(body.runs), 2):
            labels = self._lower_run(function, body, body.runs[at], body.runs[at + 1], labels)

    def _lower_run(self, function: Body, body: Body, row: i64, end: i64, labels: i64) -> i64:
        unit = self.unit
        scanner = unit.scanner
        intel = body.intel
        while (row := add_known_rows(unit, row, end)) < end:
            shape = scanner.shape(row)
            statement = shape.intel if intel else shape.att
            try:
                if isinstance(statement, nodes.Operation):
                    add_instruction(unit, statement, row)
                elif shape.role == shapes.LABEL:
                    unit.program.add_label(body.labels[labels], scanner.position(row))
                    labels += 1
                else:
                    self._lower_other(function, shape, row)
            except Problem as problem:
                unit.fail(row, problem)
            row += 1
        return labels

    def _lower_other(self, body: Body, shape: shapes.Shape, row: i64) -> None:
        unit = self.unit
        program = unit.program
        if shape.role == shapes.NUMBERED_LABEL:
            unit.add_numbered_label(row)
            return
        statement = unit.statement(row)
        if isinstance(statement, nodes.Operation):
            add_instruction(unit, statement, row)
        elif isinstance(statement, nodes.Call):
            self.transfers.append(read_transfer(unit, self.sections, body, statement, row))
            if self.placeholder < 0:
                self.placeholder = program.add_template(Template(BYTES))
            program.add_row(self.placeholder, unit.scanner.position(row))
            program.add_field(0, len(self.transfers) - 1)
        else:
            self.sections.add_alignment(row)


def _needs_finishing(body: Body) -> bool:
    return body.function.framed or body.is_main or "pub" in body.signature.attributes
