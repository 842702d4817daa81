"""Assembles a program to bare bytes at a known address, with no relocations."""

from librt.strings import BytesWriter
from mypy_extensions import i64

from asmx.backends.x86_64.contents import section_bytes
from asmx.backends.x86_64.layout import UNDEFINED, Layout, Stream
from asmx.backends.x86_64.patterns import Slot
from asmx.backends.x86_64.references import Resolver
from asmx.backends.x86_64.relaxation import relax
from asmx.backends.x86_64.rows import read_rows
from asmx.diagnostics import Problem
from asmx.ir.arithmetic import to_field
from asmx.ir.program import Program
from asmx.ir.sources import NOWHERE


def flat_bytes(program: Program, address: int = 0) -> bytes:
    """The bytes of the program's one section, when they lie at `address`."""
    layout = Layout(program, True)
    if not 0 <= address < 1 << 64:
        layout.fail_at(NOWHERE, Problem(f"the address {address:#x} is not between 0 and 2**64 - 1"))
        layout.raise_errors()
    for stream in layout.streams:
        stream.origin = to_field(address)
    read_rows(layout)
    relax(layout)
    stream = _only_stream(layout)
    data = section_bytes(layout, stream, _FlatResolver(layout))
    layout.raise_errors()
    return data


def _only_stream(layout: Layout) -> Stream:
    found = layout.streams[0]
    for stream in layout.streams:
        if stream.size() == 0 or stream is found:
            continue
        if found.size() > 0 or stream.zeroed:
            problem = Problem(
                f"bare bytes cannot have a separate section `{stream.section.name}`",
                "put the data among the code, or make an object file",
            )
            layout.abort(layout.runs(stream)[0][0] - 1, problem)
        found = stream
    return found


class _FlatResolver(Resolver):
    def refer(
        self,
        stream: Stream,
        code: BytesWriter,
        row: i64,
        slot: Slot,
        place: i64,
        symbol: i64,
        addend: int,
        relative: bool,
    ) -> None:
        section = i64(self.layout.symbol_section[symbol])
        if section == UNDEFINED:
            raise self.undefined(symbol)
        if not slot.plain and not (slot.through_plt and slot.hole.branch):
            raise Problem(f"`@{slot.modifier}` needs a linker, and bare bytes have none")
        if section >= 0 and section != stream.number:
            name = self.layout.program.symbols.name(symbol)
            raise Problem(f"`{name}` is in another section, and bare bytes have only one", word=name)
        number = int(self.layout.value(symbol)) + addend
        if section >= 0:
            number += int(stream.origin)
        if relative:
            number -= int(stream.origin) + int(place)
        self.put(code, slot, place, number)
