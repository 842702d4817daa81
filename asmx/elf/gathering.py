"""Brings the inputs and their libraries into a link, until no name can be resolved further."""

import os
from collections.abc import Sequence

from asmx.diagnostics import Problem
from asmx.elf import format as elf
from asmx.elf.markers import define_markers
from asmx.elf.model import DEFINED, TENTATIVE, Link, Symbol
from asmx.elf.objects import Section
from asmx.elf.output_sections import leave_out_notes
from asmx.elf.reader import Input, read_input
from asmx.elf.resolution import Resolver


def gather(link: Link, inputs: Sequence[Input]) -> Resolver:
    resolver = Resolver(link)
    resolver.add(inputs)
    for name in dict.fromkeys(link.options.libraries):
        _add_library(link, resolver, name, as_needed=False)
    if not link.shared and not link.in_process:
        resolver.want(link.entry)
    resolver.search()
    if b"__libc_setup_tls" in link.globals:
        raise Problem("glibc cannot be linked statically", "leave out `libc.a`, and link with `-l c`")
    define_markers(link)
    if resolver.missing():
        _search_further(link, resolver)
        define_markers(link)
    leave_out_notes(link)
    for symbol in link.globals.values():
        if symbol.state == TENTATIVE:
            reserve(link, symbol, symbol.value)
    return resolver


def reserve(link: Link, symbol: Symbol, alignment: int) -> None:
    """Defines a symbol as zeroed memory of its size."""
    flags = elf.SHF_ALLOC | elf.SHF_WRITE | (elf.SHF_TLS if symbol.kind == elf.STT_TLS else 0)
    section = Section(".bss", elf.SHT_NOBITS, flags, max(alignment, 1))
    section.reserved = symbol.size
    symbol.piece = link.own_piece(section)
    symbol.state = DEFINED
    symbol.value = 0
    link.own_unit.pieces.append(symbol.piece)


def _add_library(link: Link, resolver: Resolver, name: str, as_needed: bool) -> None:
    from asmx.elf.libraries import find_library

    resolver.add(find_library(name, link.options.directories, link.options.machine).files, as_needed)


def _search_further(link: Link, resolver: Resolver) -> None:
    """Adds the optional libraries, and those that a compiler's code relies on without saying so."""
    for name in link.options.optional_libraries:
        if resolver.missing():
            _add_library(link, resolver, name, as_needed=True)
            resolver.search()
    if any(symbol.name.startswith(b"_") and symbol.name != link.entry for symbol in resolver.missing()):
        from glob import glob

        # Arithmetic helpers, as in gcc's own order: its static library if that is installed.
        archives = glob(f"/usr/lib/gcc*/{link.options.machine}-*linux*/*/libgcc.a")
        resolver.add([read_input(path) for path in sorted(archives)[-1:]])
        # The unwinder and those helpers again; `__tls_get_addr` and `__stack_chk_guard`.
        for file in ("libgcc_s.so.1", os.path.basename(link.target.interpreter)):
            try:
                _add_library(link, resolver, ":" + file, as_needed=True)
            except Problem:
                continue  # whatever stays undefined is reported
        resolver.search()
