"""Links objects straight into this process."""

import ctypes
import mmap
import os
import weakref
from collections.abc import Iterator, Sequence
from typing import Final

from asmx.diagnostics import Problem, problems_as_errors
from asmx.elf import format as elf
from asmx.elf.gathering import gather
from asmx.elf.model import Link
from asmx.elf.needs import plan_words, scan
from asmx.elf.options import LinkOptions
from asmx.elf.output_sections import add_pieces
from asmx.elf.placement import arrange, place
from asmx.elf.reader import Input
from asmx.elf.relocation import fill_got_and_plt, relocated
from asmx.ir.arithmetic import align_up

_MARGIN: Final = 1 << 24
_REACH: Final = (1 << 31) - _MARGIN
_ATTEMPTS: Final = 256
_FAILED: Final = ctypes.c_void_p(-1).value

_pointer: Final = ctypes.c_void_p
_process: Final = ctypes.CDLL(None, use_errno=True)
_process.mmap.argtypes = [_pointer, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_process.mmap.restype = _pointer
_process.mprotect.argtypes = [_pointer, ctypes.c_size_t, ctypes.c_int]
_process.munmap.argtypes = [_pointer, ctypes.c_size_t]
_process.dlvsym.argtypes = [_pointer, ctypes.c_char_p, ctypes.c_char_p]
_process.dlvsym.restype = _pointer
_process.dlsym.argtypes = [_pointer, ctypes.c_char_p]
_process.dlsym.restype = _pointer
_run_exit_handlers: Final = ctypes.CFUNCTYPE(None, _pointer)(("__cxa_finalize", _process))
_Procedure: Final = ctypes.CFUNCTYPE(None)


class Loaded:
    """Code and data in this process, with the addresses of their global symbols.

    The memory is freed with this object, so whatever holds one of the addresses must hold the object too.
    """

    def __init__(self, start: int, size: int, alignment: int) -> None:
        self.base = align_up(start, alignment)
        self.addresses: dict[str, int] = {}
        self.destructors: list[int] = []
        # At exit the memory stays, since other threads and libc's exit handlers may still run in it.
        weakref.finalize(self, _unload, start, size, self.base, self.destructors).atexit = False

    def address(self, name: str) -> int:
        return self.addresses[name]


def load(inputs: Sequence[Input], options: LinkOptions) -> Loaded:
    """Of the options, only the machine and the libraries count."""
    with problems_as_errors():
        host = os.uname().machine
        if options.machine != host:
            raise Problem(f"code for {options.machine} cannot run in this process, which is {host}")
        link = Link(options, in_process=True)
        gather(link, inputs)
        for unit in link.units:
            scan(link, unit)
        link.report.raise_errors()
        plan_words(link)
        add_pieces(link)
        if link.load_words or link.plt_words or _has_thread_locals(link):
            raise Problem(
                "thread-local variables and indirect functions cannot be loaded into a running process",
                "build a shared library and open it with ctypes",
            )
        _find_imports(link)
        arrange(link)
        place(link, 0)
        loaded = _allocate(link)
        place(link, loaded.base)
        fill_got_and_plt(link)
        _copy_and_protect(link)
        for name, symbol in link.globals.items():
            if symbol.is_visible_definition():
                loaded.addresses[name.decode(errors="replace")] = symbol.address
        for constructor in _functions_in(link, ".init_array"):
            _Procedure(constructor)()
        loaded.destructors += _functions_in(link, ".fini_array")
        return loaded


def _has_thread_locals(link: Link) -> bool:
    return any(symbol.is_thread_local() for unit in link.units for symbol in unit.symbols)


def _find_imports(link: Link) -> None:
    """As the dynamic loader does, prefers what the process already has, such as Python's copy of `stdout`."""
    try:
        handles = {library: ctypes.CDLL(os.path.abspath(library.name))._handle for library in link.needed}
    except OSError as error:
        raise Problem(f"cannot load a library: {error}") from None
    for symbol in link.globals.values():
        if symbol.library is None or symbol.export is None:
            continue
        name, version = symbol.export.name, symbol.export.version
        for handle in (None, handles[symbol.library]):
            address = _process.dlvsym(handle, name, version) if version else _process.dlsym(handle, name)
            if address:
                symbol.value = address
                break
        else:
            raise Problem(f"the `{symbol.library.needed_name}` in this process has no `{os.fsdecode(name)}`")


def _allocate(link: Link) -> Loaded:
    """Zeroed memory within reach of the imported variables that code addresses by their distance."""
    loads = [segment for segment in link.segments if segment.type == elf.PT_LOAD]
    alignment = max([segment.alignment for segment in loads])
    size = align_up(loads[-1].address + loads[-1].memory_size, alignment) + alignment - mmap.PAGESIZE
    nearby = [symbol.value for symbol in link.nearby]
    lowest, highest = (max(nearby) - _REACH, min(nearby) + _REACH - size) if nearby else (0, 1 << 64)
    for hint in _hints(max(lowest, _MARGIN), highest):
        flags = mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS
        start = _process.mmap(hint, size, mmap.PROT_READ | mmap.PROT_WRITE, flags, -1, 0)
        if start == _FAILED:
            raise Problem(f"cannot get {size:,} bytes of memory: {os.strerror(ctypes.get_errno())}")
        if lowest <= start <= highest:
            return Loaded(start, size, alignment)
        _process.munmap(start, size)
    names = [os.fsdecode(symbol.name) for symbol in link.nearby]
    raise Problem(
        f"no free memory in this process is within 2 GiB of `{'` and `'.join(names)}`",
        f"load the address with `{link.target.got_form.replace('NAME', names[-1])}`",
    )


def _hints(lowest: int, highest: int) -> Iterator[int]:
    """Anywhere; then random pages of the range, which find a gap however many objects are there already."""
    yield 0
    for _ in range(_ATTEMPTS if lowest < highest else 0):
        yield (lowest + int.from_bytes(os.urandom(4), "little") % (highest - lowest)) & -mmap.PAGESIZE


def _copy_and_protect(link: Link) -> None:
    for output in link.outputs:
        for piece in output.pieces if output.header.flags & elf.SHF_ALLOC else []:
            data = relocated(link, piece)
            ctypes.memmove(piece.address, data, len(data))
    link.report.raise_errors()
    for segment in link.segments:
        if segment.type in (elf.PT_LOAD, elf.PT_GNU_RELRO) and not segment.flags & elf.PF_W:
            start = segment.address & -mmap.PAGESIZE
            access = mmap.PROT_READ | (mmap.PROT_EXEC if segment.flags & elf.PF_X else 0)
            if _process.mprotect(start, segment.address + segment.memory_size - start, access):
                raise Problem(f"cannot protect the loaded code: {os.strerror(ctypes.get_errno())}")


def _functions_in(link: Link, name: str) -> list[int]:
    output = link.output_named(name)
    return list((ctypes.c_uint64 * (output.size // 8)).from_address(output.address)) if output else []


def _unload(start: int, size: int, base: int, destructors: list[int]) -> None:
    # `__dso_handle`, by which the code has registered its exit handlers, is the base.
    _run_exit_handlers(base)
    for destructor in reversed(destructors):
        _Procedure(destructor)()
    _process.munmap(start, size)
