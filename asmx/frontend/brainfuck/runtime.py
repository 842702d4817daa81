"""The tape, and the helpers that a program calls: buffered I/O on raw system calls, and failure.

Each helper is built when it is first asked for, so a program holds only those that it uses.
"""

from functools import cached_property
from typing import Final

from asmx.frontend.brainfuck.tree import REACH
from asmx.ir.portable import Builder, Data, Function, Module, Signature, Value
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import I8, I64, Type

# A loop may step one reach off the tape and load a reach beyond that; a scan reads less far ahead.
PADDING: Final = 2 * REACH + 64
_BUFFER_SIZE: Final = 1 << 16
_STDIN: Final = 0
_STDOUT: Final = 1
_STDERR: Final = 2
_TCGETS: Final = 0x5401
_TERMIOS_SIZE: Final = 64
_EINTR: Final = 4
_NEWLINE: Final = 10
_OFF_TAPE: Final = {
    -1: ("off_left_end", b"error: cannot access negative memory index\n"),
    1: ("off_right_end", b"error: out of memory\n"),
}


class Runtime:
    def __init__(self, module: Module, tape_size: int, eof: int | None) -> None:
        self.module = module
        self._tape_size = tape_size
        self._eof = eof
        self._tape = module.add_data("tape", PADDING + tape_size + PADDING, alignment=64)
        self._constants: dict[bytes, Data] = {}
        self._failures: dict[int, Function] = {}

    def first_cell(self, b: Builder) -> Value:
        return b.address(self._tape, PADDING)

    def is_off_tape(self, b: Builder, pointer: Value, offset: int, side: int) -> Value:
        """Signed, as a far offset may take the limit below address zero."""
        if side < 0:
            return b.slt(pointer, b.address(self._tape, PADDING - offset))
        return b.sle(b.address(self._tape, PADDING + self._tape_size - offset), pointer)

    def constant(self, name: str, contents: bytes) -> Data:
        if contents not in self._constants:
            self._constants[contents] = self.module.add_data(name, len(contents), contents, 1, writable=False)
        return self._constants[contents]

    def define(self, name: str, parameters: dict[str, Type], results: list[Type]) -> Builder:
        function = self.module.add_function(name, Signature(list(parameters.values()), results))
        for parameter, parameter_name in zip(function.parameters, parameters, strict=True):
            parameter.name = parameter_name
        return Builder(function)

    def off_tape(self, side: int) -> Function:
        if side not in self._failures:
            name, message = _OFF_TAPE[side]
            b = self.define(name, {}, [])
            b.call(self.flush, [])
            self._die(b, message)
            b.finish()
            self._failures[side] = b.function
        return self._failures[side]

    @cached_property
    def flush(self) -> Function:
        b = self.define("flush", {}, [])
        again, write, advance = b.new_block("again"), b.new_block("write"), b.new_block("advance")
        failed, done = b.new_block("failed"), b.new_block("done")
        length = b.load(I64, b.address(self._output_length))
        sent = b.variable(I64, "sent")
        b.jump(again)

        b.switch_to(again)
        b.branch(b.ult(b.get(sent), length), write, done)
        b.switch_to(write)
        start = b.add(b.address(self._output), b.get(sent))
        count = _transfer(b, "write", _STDOUT, start, b.sub(length, b.get(sent)))
        b.branch(b.sle(count, 0), failed, advance)
        b.switch_to(advance)
        b.set(sent, b.add(b.get(sent), count))
        b.jump(again)

        b.switch_to(failed)
        self._die(b, b"error: cannot write to standard output\n")
        b.switch_to(done)
        b.store(b.address(self._output_length), b.const(I64, 0))
        b.return_([])
        b.finish()
        return b.function

    @cached_property
    def put(self) -> Function:
        """Output to a terminal is flushed at each line."""
        b = self.define("put", {"byte": I8}, [])
        room, newline = b.new_block("room"), b.new_block("newline")
        flush, done = b.new_block("flush"), b.new_block("done")
        byte = b.function.parameters[0]
        length = b.load(I64, b.address(self._output_length))
        b.store(b.add(b.address(self._output), length), byte)
        b.store(b.address(self._output_length), b.add(length, 1))
        b.branch(b.eq(length, _BUFFER_SIZE - 1), flush, room)
        b.switch_to(room)
        b.branch(b.eq(byte, _NEWLINE), newline, done)
        b.switch_to(newline)
        b.branch(b.ne(b.load(I8, b.address(self._on_terminal)), 0), flush, done)
        b.switch_to(flush)
        b.call(self.flush, [])
        b.jump(done)
        b.switch_to(done)
        b.return_([])
        b.finish()
        return b.function

    @cached_property
    def put_text(self) -> Function:
        """The text is not empty."""
        b = self.define("put_text", {"text": I64, "length": I64}, [])
        again, done = b.new_block("again"), b.new_block("done")
        text, length = b.function.parameters
        index = b.variable(I64, "index")
        b.jump(again)
        b.switch_to(again)
        b.call(self.put, [b.load(I8, b.add(text, b.get(index)))])
        b.set(index, b.add(b.get(index), 1))
        b.branch(b.ult(b.get(index), length), again, done)
        b.switch_to(done)
        b.return_([])
        b.finish()
        return b.function

    @cached_property
    def get(self) -> Function:
        """Takes the cell's value and gives its next."""
        buffer = self.module.add_data("input", _BUFFER_SIZE)
        position, length = self.module.add_data("input_position", 8), self.module.add_data("input_length", 8)
        b = self.define("get", {"cell": I8}, [I8])
        refill, answered, filled = b.new_block("refill"), b.new_block("answered"), b.new_block("filled")
        failed, ended, take = b.new_block("failed"), b.new_block("ended"), b.new_block("take")
        index = b.variable(I64, "index")
        b.set(index, b.load(I64, b.address(position)))
        b.branch(b.ult(b.get(index), b.load(I64, b.address(length))), take, refill)

        b.switch_to(refill)
        b.call(self.flush, [])
        count = _transfer(b, "read", _STDIN, b.address(buffer), b.const(I64, _BUFFER_SIZE))
        b.branch(b.slt(count, 0), failed, answered)
        b.switch_to(answered)
        b.branch(b.eq(count, 0), ended, filled)
        b.switch_to(filled)
        b.store(b.address(length), count)
        b.set(index, b.const(I64, 0))
        b.jump(take)

        b.switch_to(failed)
        self._die(b, b"error: cannot read standard input\n")
        b.switch_to(ended)
        b.return_([b.function.parameters[0] if self._eof is None else b.const(I8, self._eof)])
        b.switch_to(take)
        b.store(b.address(position), b.add(b.get(index), 1))
        b.return_([b.load(I8, b.add(b.address(buffer), b.get(index)))])
        b.finish()
        return b.function

    @cached_property
    def start(self) -> Function:
        b = self.define("detect_terminal", {}, [])
        settings = b.slot(_TERMIOS_SIZE, "settings")
        status = system_call(b, "ioctl", [_STDOUT, _TCGETS, settings])
        b.store(b.address(self._on_terminal), b.zext(b.eq(status, 0), I8))
        b.return_([])
        b.finish()
        return b.function

    @cached_property
    def _output(self) -> Data:
        return self.module.add_data("output", _BUFFER_SIZE)

    @cached_property
    def _output_length(self) -> Data:
        return self.module.add_data("output_length", 8)

    @cached_property
    def _on_terminal(self) -> Data:
        return self.module.add_data("on_terminal", 1)

    def _die(self, b: Builder, message: bytes) -> None:
        text = b.address(self.constant("message", message))
        system_call(b, "write", [_STDERR, text, len(message)])
        system_call(b, "exit_group", [1])
        b.unreachable()


def _transfer(b: Builder, name: str, file: int, address: Value, length: Value) -> Value:
    """A read or a write, tried again if a signal interrupts it."""
    attempt, done = b.new_block("attempt"), b.new_block("transferred")
    b.jump(attempt)
    b.switch_to(attempt)
    count = system_call(b, name, [file, address, length])
    b.branch(b.eq(count, -_EINTR), attempt, done)
    b.switch_to(done)
    return count
