"""The stages of lifting a whole program, in order."""

from typing import Final

from asmx.diagnostics import Problem, Report
from asmx.ir.portable import Module, optimize
from asmx.ir.program import Program
from asmx.ir.symbols import WEAK
from asmx.lift import context as sharing
from asmx.lift import nans, routines, runs
from asmx.lift.code import Code
from asmx.lift.context import Context
from asmx.lift.cycles import jump_groups
from asmx.lift.decoding import Decoded
from asmx.lift.entries import Entry, build_start, listed_entry, main_entry
from asmx.lift.flow import Flow
from asmx.lift.frames import plan_frames
from asmx.lift.image import Assembly, Image
from asmx.lift.liveness import Liveness
from asmx.lift.locations import RBP
from asmx.lift.prototypes import SET_JUMPS
from asmx.lift.references import References
from asmx.lift.routines import Node
from asmx.lift.runs import Run
from asmx.lift.translation import translate

_THREAD_FUNCTIONS: Final = ("pthread_create", "thrd_create", "clone")
_SIGNAL_FUNCTIONS: Final = ("signal", "sigaction", "__sysv_signal", "sigset")
_RT_SIGACTION: Final = 13
_CALLING: Final = (routines.CALLS, routines.CALLS_LIBRARY, routines.CALLS_KERNEL, routines.SEEKS)


def lift(program: Program, assembly: Assembly) -> Module:
    """The program as optimised portable IR. `assembly` is the same program, assembled."""
    module = Module(program.name, program.sources)
    module.libraries = program.libraries.copy()
    report = Report()
    decoded = Decoded(program, Image(program, assembly, module), report)
    code = Code(decoded, References(decoded))
    flow, entries = _analyse(code)
    _check_nodes(flow)
    report.raise_errors()

    context = Context(code, module)
    context.sharing = _sharing(flow)
    for routine in sorted(flow.routines, key=lambda routine: routine.entry.number):
        context.functions[routine] = context.declare([routine])
    entries.declare(context)
    _fill_data(code)
    for group in jump_groups(flow.routines):
        translate(context, group)
    report.raise_errors()
    for entry in entries.all:
        entry.build(context)
    if code.start is not None:
        build_start(context, flow.by_entry[code.start])
    optimize(module)
    nans.settle(module)
    return module


class _Entries:
    """All ways in from C."""

    def __init__(self, flow: Flow) -> None:
        code = self.code = flow.code
        names = code.program.symbols.name
        self.named = {
            symbol: Entry(flow.by_entry[run], names(symbol), code.declared.get(symbol))
            for symbol, run in {**code.exported, **code.pointed_to}.items()
        }
        if code.main and (code.start is None or code.main in self.named):
            self.named[code.main] = main_entry(flow.by_entry[code.run_of(code.main)])
        references = code.references
        self.constructors = [
            listed_entry(flow.by_entry[code.run_of(each)]) for each in references.constructors
        ]
        self.destructors = [listed_entry(flow.by_entry[code.run_of(each)]) for each in references.destructors]
        self.all = [*self.named.values(), *self.constructors, *self.destructors]

    def declare(self, context: Context) -> None:
        code = self.code
        for symbol, entry in self.named.items():
            exported = symbol in code.exported or (symbol == code.main and code.start is None)
            function = entry.declare(context, exported)
            function.weak = code.program.symbols.binding[symbol] == WEAK
            if symbol in code.pointed_to:
                code.image.functions[symbol] = function
        context.module.constructors = [entry.declare(context, False) for entry in self.constructors]
        context.module.destructors = [entry.declare(context, False) for entry in self.destructors]


def _analyse(code: Code) -> tuple[Flow, _Entries]:
    flow = _find_flow(code)
    while True:
        for routine in flow.routines:
            routine.calls_setjmp = any(_library_name(code, node) in SET_JUMPS for node in routine.nodes)
        if not plan_frames(flow):
            entries = _Entries(flow)
            _find_liveness(flow, entries)
            if not _notice_shared_frames(flow):
                return flow, entries
        known = len(flow.in_place)
        flow.settle()
        if len(flow.in_place) > known:
            flow = _find_flow(code, flow.in_place)


def _find_flow(code: Code, in_place: set[Run] | None = None) -> Flow:
    references = code.references
    symbols = [*references.constructors, *references.destructors]
    if code.main and code.start is None:
        symbols.append(code.main)
    roots = [*code.exported.values(), *code.pointed_to.values(), *[code.run_of(each) for each in symbols]]
    if code.start is not None:
        roots.append(code.start)
    in_place = in_place or set()
    while True:
        known = len(in_place)
        flow = Flow(code, roots, in_place)
        flow.settle()
        if len(in_place) == known:
            return flow


def _find_liveness(flow: Flow, entries: _Entries) -> None:
    liveness = Liveness(flow.routines, flow.code.decoded.sets_direction)
    for entry in entries.all:
        entry.want_results(liveness)
    liveness.settle()
    for entry in entries.all:
        entry.guess_results(liveness)
    liveness.settle()


def _notice_shared_frames(flow: Flow) -> bool:
    """A callee that reads its caller's frame pointer can reach all of that frame."""
    found = False
    for callee in flow.routines:
        for node in callee.callers if callee.inputs >> RBP & 1 and not callee.is_compiled else ():
            if node.frame_pointer is not None and node.frame_pointer not in node.routine.lost:
                node.routine.lost.add(node.frame_pointer)
                found = True
    return found


def _library_name(code: Code, node: Node) -> str:
    return code.program.symbols.name(node.run.symbol) if node.ending == routines.CALLS_LIBRARY else ""


def _check_nodes(flow: Flow) -> None:
    """After a call, data may be its argument, or the call may never return."""
    code = flow.code
    for routine in flow.routines:
        for node in routine.nodes:
            if node.run.ending != runs.DATA:
                continue
            if not node.predecessors or any(each.ending not in _CALLING for each in node.predecessors):
                hint = "write the instructions that it encodes"
                problem = Problem("data that is run as code cannot be lifted", hint)
                code.decoded.report.add(code.program.diagnose(node.run.row, problem))


def _sharing(flow: Flow) -> int:
    code = flow.code
    nodes = [node for routine in flow.routines for node in routine.nodes]
    names = {_library_name(code, node) for node in nodes if node.run.symbol}
    if code.decoded.is_atomic or not names.isdisjoint(_THREAD_FUNCTIONS):
        return sharing.BY_THREADS
    has_handlers = not names.isdisjoint(_SIGNAL_FUNCTIONS) or any(
        node.ending == routines.CALLS_KERNEL and node.number == _RT_SIGACTION for node in nodes
    )
    return sharing.BY_SIGNALS if has_handlers else sharing.UNWATCHED


def _fill_data(code: Code) -> None:
    """Before any instruction is lifted, since loads from constant data are folded."""
    for row in code.references.data_rows:
        try:
            code.image.relocate(row)
        except Problem as problem:
            code.decoded.report.add(code.program.diagnose(row, problem))
    code.image.export_variables({*code.exported, *code.pointed_to, code.main})
    code.image.settle_distances()
