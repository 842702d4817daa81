"""The code at the entry point of an AArch64 executable, which leads to `main`."""

from typing import Final

from asmx.backends.aarch64.code import Code
from asmx.backends.aarch64.fields import SP
from asmx.backends.aarch64.output import Output
from asmx.backends.aarch64.rules import add_functions
from asmx.backends.aarch64.target import FRAME_POINTER, LINK
from asmx.elf.format import PROGRAM_HEADER, PT_LOAD, PT_TLS
from asmx.elf.objects import ObjectFile
from asmx.ir.portable import Builder, Function, Module, Signature, Value
from asmx.ir.portable.control import copy_array, counting, when
from asmx.ir.portable.model import C
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import I8, I16, I32, I64

_READ_WRITE: Final = 3
_PRIVATE_ANONYMOUS: Final = 0x22
# Between the thread pointer and the thread-locals.
_CONTROL_BLOCK_SIZE: Final = 16
# Offsets of fields in the file header and in a program header.
_HEADERS, _HEADER_COUNT = 32, 56
_OFFSET, _ADDRESS, _FILE_SIZE, _MEMORY_SIZE, _ALIGNMENT = 8, 16, 32, 40, 48


def start_object(libc: bool) -> ObjectFile:
    """Without libc it sets up thread-locals, and runs constructors and destructors, by itself."""
    module = Module("start")
    output = Output(module)
    # Takes the loader's clean-up function and the first stack pointer.
    b = Builder(module.add_function("asmx_begin", Signature([I64, I64], [], C)))
    if libc:
        _enter_libc(module, b)
    else:
        _prepare_thread(output, b)
        _run_alone(module, b)
    b.unreachable()
    b.finish()
    entry = Code()
    entry.set_constant(FRAME_POINTER, 0)
    entry.set_constant(LINK, 0)
    entry.add_constant(1, SP, 0)
    entry.branch_to("b", b.function)
    output.add_code(Function("_start", Signature([], []), exported=True), entry.words, entry.relocations)
    add_functions(output)
    return output.finish()


def _enter_libc(module: Module, b: Builder) -> None:
    clean_up, stack = b.function.parameters
    none = b.const(I64, 0)
    arguments = [
        b.address(module.imported("main")),
        b.load(I64, stack),
        b.add(stack, 8),
        none,
        none,
        clean_up,
        stack,
    ]
    b.call(module.imported("__libc_start_main"), arguments, Signature([I64] * len(arguments), [], C))


def _run_alone(module: Module, b: Builder) -> None:
    stack = b.function.parameters[1]
    count, vector = b.load(I64, stack), b.add(stack, 8)
    arguments = [count, vector, b.add(b.add(vector, b.shl(count, 3)), 8)]
    signature = Signature([I64] * len(arguments), [I64], C)
    first, end = [b.address(module.imported(f"__init_array_{bound}")) for bound in ("start", "end")]
    with counting(b, b.sub(end, first), 8) as offset:
        b.call(b.load(I64, b.add(first, offset)), arguments, signature)
    (status,) = b.call(module.imported("main"), arguments, signature)
    first, end = [b.address(module.imported(f"__fini_array_{bound}")) for bound in ("start", "end")]
    with counting(b, b.sub(end, first), 8) as offset:
        b.call(b.load(I64, b.sub(b.sub(end, offset), 8)), [], Signature([], [], C))
    system_call(b, "exit_group", [status])


def _prepare_thread(output: Output, b: Builder) -> None:
    """Finds the image of the thread-locals, if there is one, and gives the first thread its copy."""
    set_thread_pointer = Function("asmx_set_thread_pointer", Signature([I64], [], C))
    code = Code()
    code.put("msr.thread", 8, 0)
    code.put("ret", 8)
    output.add_code(set_thread_pointer, code.words, [])

    file = b.address(output.module.imported("__ehdr_start"))
    headers = b.add(file, b.load(I64, b.add(file, _HEADERS)))
    count = b.zext(b.load(I16, b.add(file, _HEADER_COUNT)), I64)
    bias = b.variable(I64, "bias")
    with counting(b, b.mul(count, PROGRAM_HEADER.size), PROGRAM_HEADER.size) as offset:
        header = b.add(headers, offset)
        type = b.load(I32, header)
        position, address, filled, size, alignment = [
            b.load(I64, b.add(header, field))
            for field in (_OFFSET, _ADDRESS, _FILE_SIZE, _MEMORY_SIZE, _ALIGNMENT)
        ]
        holds_file_header = b.and_(b.eq(type, PT_LOAD), b.eq(position, 0))
        b.set(bias, b.select(holds_file_header, b.sub(file, address), b.get(bias)))
        with when(b, b.eq(type, PT_TLS)):
            gap = _align_up(b, b.const(I64, _CONTROL_BLOCK_SIZE), alignment)
            length = b.add(b.add(gap, size), alignment)
            memory = system_call(b, "mmap", [0, length, _READ_WRITE, _PRIVATE_ANONYMOUS, -1, 0])
            thread = _align_up(b, memory, alignment)
            b.call(set_thread_pointer, [thread])
            copy_array(b, I8, b.add(thread, gap), b.add(b.get(bias), address), filled)


def _align_up(b: Builder, number: Value, alignment: Value) -> Value:
    return b.and_(b.add(number, b.sub(alignment, 1)), b.neg(alignment))
