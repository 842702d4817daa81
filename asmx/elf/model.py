"""The state of a link, which the passes named in `linker` fill in one after another."""

from typing import Final

from librt.vecs import vec
from mypy_extensions import i64

from asmx.diagnostics import Report
from asmx.elf import format as elf
from asmx.elf.objects import ObjectFile, Section
from asmx.elf.options import LinkOptions
from asmx.elf.shared_objects import Export, SharedObject
from asmx.elf.targets import target_for
from asmx.ir.arithmetic import align_up

# States of a symbol.
MISSING: Final = 0
IMPORTED: Final = 1
TENTATIVE: Final = 2  # a common symbol, whose value is its alignment
DEFINED: Final = 3

# What a word holds, besides its addend.
JUST_ADDEND: Final = 0
BY_NAME: Final = 1  # whatever the dynamic loader finds under the symbol's name
SYMBOL_ADDRESS: Final = 2
DEFINITION_ADDRESS: Final = 3  # the same, but never that of a PLT entry
BLOCK_OFFSET: Final = 4  # in this module's thread-local block
POINTER_OFFSET: Final = 5  # from the thread pointer

# These describe code, and are harmless where that code is left out.
UNWIND_TABLES: Final = (".eh_frame", ".gcc_except_table")


class Unit:
    """An object in the link. `pieces` and `symbols` are numbered as its sections and symbols are."""

    def __init__(self, source: ObjectFile) -> None:
        self.source = source
        self.pieces: list[Piece] = []
        self.symbols: list[Symbol] = []


class MovedStrings:
    """Where each string of a section began, and where it begins among those of all objects."""

    def __init__(self) -> None:
        self.old = vec[i64]()
        self.new = vec[i64]()

    def new_offset(self, offset: int) -> int:
        low: i64 = 0
        high: i64 = len(self.old)
        while high - low > 1:
            middle = (low + high) >> 1
            if int(self.old[middle]) <= offset:
                low = middle
            else:
                high = middle
        return offset + int(self.new[low] - self.old[low])


class Piece:
    """A section of a unit, and where it goes."""

    def __init__(self, unit: Unit, number: int, section: Section) -> None:
        self.unit = unit
        self.number = number
        self.section = section
        self.kept = True
        self.written_at_load = False
        self.output: Output | None = None
        self.address = 0
        self.moved_strings: MovedStrings | None = None

    def address_of(self, offset: int) -> int:
        moved = self.moved_strings
        return self.address + offset if moved is None else moved.new_offset(offset)

    def start_after(self, offset: int) -> int:
        # A gap would read as the end of the unwind table.
        return align_up(offset, 4 if self.section.name == ".eh_frame" else max(self.section.alignment, 1))


class Output:
    """A section of the result. `header` has its name, type, flags and alignment, and no contents."""

    def __init__(self, header: Section) -> None:
        self.header = header
        self.pieces: list[Piece] = []
        self.address = 0
        self.offset = 0
        self.size = 0
        self.number = 0


class Symbol:
    """A local symbol, or all global ones of one name. A definition without a piece is absolute."""

    def __init__(self, name: bytes, binding: int) -> None:
        self.name = name
        self.binding = binding
        self.state = MISSING
        self.kind = elf.STT_NOTYPE
        self.visibility = elf.STV_DEFAULT
        self.piece: Piece | None = None
        self.value = 0
        self.size = 0
        self.unit: Unit | None = None  # the one that defines it, as its symbol `number`
        self.number = 0
        self.library: SharedObject | None = None
        self.export: Export | None = None
        self.plt_entry = -1
        self.plt_is_address = False  # its PLT entry stands for it everywhere, so that pointers compare equal
        self.bound_here = False  # code has its distance built in, so no other module may replace it
        self.dynamic_number = 0
        self.address = 0

    def definition_address(self) -> int:
        piece = self.piece
        return self.value if piece is None else piece.address_of(self.value)

    def is_thread_local(self) -> bool:
        piece = self.piece
        return self.kind == elf.STT_TLS if piece is None else piece.section.flags & elf.SHF_TLS != 0

    def is_visible_definition(self) -> bool:
        is_here = self.state == DEFINED and (self.piece is None or self.piece.kept)
        return is_here and self.visibility in (elf.STV_DEFAULT, elf.STV_PROTECTED)


class Word:
    """Eight bytes that hold something about a symbol.

    `type` is the relocation by which the dynamic loader fills them in, or 0 if the linker does.
    """

    def __init__(self, piece: Piece, offset: int, type: int, form: int, symbol: Symbol, addend: int) -> None:
        self.piece = piece
        self.offset = offset
        self.type = type
        self.form = form
        self.symbol = symbol
        self.addend = addend


class Segment:
    def __init__(self, type: int, flags: int, offset: int, address: int, alignment: int) -> None:
        self.type = type
        self.flags = flags
        self.offset = offset
        self.address = address
        self.alignment = alignment
        self.file_size = 0
        self.memory_size = 0


class Link:
    """`in_process` is a link straight into this process: an import's `value` is then its real address."""

    def __init__(self, options: LinkOptions, in_process: bool = False) -> None:
        self.options = options
        self.target = target_for(options.machine)
        self.in_process = in_process
        self.shared = options.shared and not in_process
        self.movable = options.shared or options.pie or in_process
        self.report = Report()
        self.fault_count = 0

        self.units: list[Unit] = []
        self.own_unit = Unit(ObjectFile("the linker", options.machine))
        self.globals: dict[bytes, Symbol] = {}
        self.needed: list[SharedObject] = []
        self.markers: list[Symbol] = []  # defined by the linker, at places that the layout decides
        self.dynamic = False  # the dynamic loader takes part
        self.entry = b"_start"

        got = Section(".got", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_WRITE, 8)
        self.got = Piece(self.own_unit, 0, got)
        self.got_size = 0
        self.slots: dict[tuple[Symbol, int, int], int] = {}  # offsets, by symbol, subject and addend
        plt = Section(".plt", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR, 16)
        self.plt = Piece(self.own_unit, 0, plt)
        self.plt_slots: dict[Symbol, int] = {}
        self.nearby: dict[Symbol, None] = {}  # imported variables whose distance code has built in
        self.pointers: list[Word] = []
        self.constants: list[Word] = []
        self.load_words: list[Word] = []
        self.plt_words: list[Word] = []

        self.outputs: list[Output] = []
        self.outputs_by_key: dict[tuple[str, int], Output] = {}
        self.segments: list[Segment] = []
        self.tls_start = 0
        self.thread_pointer = 0  # where it would be if the variables were at `tls_start`

    def own_piece(self, section: Section) -> Piece:
        return Piece(self.own_unit, 0, section)

    def output_named(self, name: str) -> Output | None:
        """Among those that are loaded as data."""
        return self.outputs_by_key.get((name, elf.SHF_ALLOC))

    def is_found_at_load(self, symbol: Symbol) -> bool:
        """Whether the dynamic loader decides what the symbol stands for."""
        if symbol.state == IMPORTED:
            return not self.in_process
        if not self.shared or symbol.binding == elf.STB_LOCAL or symbol.visibility != elf.STV_DEFAULT:
            return False
        return symbol.state == MISSING or (symbol.piece is not None and not symbol.bound_here)
