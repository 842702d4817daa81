"""Which ELF section each part of a module goes to."""

from typing import Final, NamedTuple

from asmx.elf import format as elf
from asmx.ir.portable.model import Data, Function, Module


class SectionKind(NamedTuple):
    name: str
    type: int
    flags: int


_WRITABLE: Final = elf.SHF_ALLOC | elf.SHF_WRITE
TEXT: Final = SectionKind(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR)
CONSTANTS: Final = SectionKind(".rodata", elf.SHT_PROGBITS, elf.SHF_ALLOC)
POINTERS: Final = SectionKind(".data.rel.ro", elf.SHT_PROGBITS, _WRITABLE)
_DATA: Final = SectionKind(".data", elf.SHT_PROGBITS, _WRITABLE)
_ZEROS: Final = SectionKind(".bss", elf.SHT_NOBITS, _WRITABLE)
_THREAD_DATA: Final = SectionKind(".tdata", elf.SHT_PROGBITS, _WRITABLE | elf.SHF_TLS)
_THREAD_ZEROS: Final = SectionKind(".tbss", elf.SHT_NOBITS, _WRITABLE | elf.SHF_TLS)
_CONSTRUCTORS: Final = SectionKind(".init_array", elf.SHT_INIT_ARRAY, _WRITABLE)
_DESTRUCTORS: Final = SectionKind(".fini_array", elf.SHT_FINI_ARRAY, _WRITABLE)


def section_of(data: Data) -> SectionKind:
    filled = bool(data.contents or data.relocations)
    if data.thread_local:
        return _THREAD_DATA if filled else _THREAD_ZEROS
    if data.writable:
        return _DATA if filled else _ZEROS
    return POINTERS if any(relocation.base is None for relocation in data.relocations) else CONSTANTS


def function_arrays(module: Module) -> list[tuple[SectionKind, list[Function]]]:
    # The system runs .fini_array from its end.
    arrays = [(_CONSTRUCTORS, module.constructors), (_DESTRUCTORS, module.destructors[::-1])]
    return [(kind, functions) for kind, functions in arrays if functions]
