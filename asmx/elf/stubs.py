"""The code that the linker supplies, made into ordinary objects."""

from typing import Final

from asmx.elf import format as elf
from asmx.elf.objects import UNDEFINED, ObjectFile, Section
from asmx.elf.shared_objects import SharedObject
from asmx.elf.targets import target_for
from asmx.elf.targets.description import Stub

SELF_RELOCATION: Final = b"__relocate_and_start"
LIBC: Final = "libc.so.6"
# glibc leaves these to a static archive, since each passes on the identity of the calling module.
# Each has here the function that does the work, and which of its arguments that identity is.
LIBC_WRAPPERS: Final = {
    b"atexit": (b"__cxa_atexit", 2),
    b"at_quick_exit": (b"__cxa_at_quick_exit", 1),
    b"pthread_atfork": (b"__register_atfork", 3),
}


def libc_wrapper(library: SharedObject, name: bytes) -> ObjectFile | None:
    if library.needed_name != LIBC or name not in LIBC_WRAPPERS:
        return None
    worker, argument = LIBC_WRAPPERS[name]
    return _as_object(library.machine, name, target_for(library.machine).wrappers[argument], worker)


def self_relocation(machine: str) -> ObjectFile:
    return _as_object(machine, SELF_RELOCATION, target_for(machine).self_relocation, b"")


def _as_object(machine: str, name: bytes, stub: Stub, destination: bytes) -> ObjectFile:
    result = ObjectFile("the linker", machine)
    text = Section(".text", elf.SHT_PROGBITS, elf.SHF_ALLOC | elf.SHF_EXECINSTR, 4, stub.code)
    home = result.add_section(text)
    result.symbols.add(name, elf.STT_FUNC, elf.STB_GLOBAL, home, 0, len(stub.code), elf.STV_HIDDEN)
    for offset, type, symbol, addend in stub.relocations:
        number = result.symbols.add(symbol or destination, elf.STT_NOTYPE, elf.STB_GLOBAL, UNDEFINED)
        text.add_relocation(offset, type, number, addend)
    return result
