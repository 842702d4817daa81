"""Prepares the C heap of a command that is about to build a large program.

Such a build otherwise spends a fifth of its time in the kernel, taking fresh memory 4 KiB at a time.
"""

import os
from collections.abc import Iterable
from typing import Final

_LARGE_INPUT: Final = 2 << 20
_BYTES_PER_INPUT_BYTE: Final = 8
_MOST: Final = (1 << 31) - 1
_HUGE_PAGE: Final = 2 << 20
_M_TRIM_THRESHOLD: Final = -1
_M_MMAP_MAX: Final = -4
_MADV_HUGEPAGE: Final = 14


def expect_input(paths: Iterable[str]) -> None:
    """Asks for huge pages, and for freed memory to be used again. Only what is then touched is taken."""
    size = sum([os.path.getsize(path) for path in paths if os.path.isfile(path)])
    if size < _LARGE_INPUT:
        return
    import ctypes

    libc = ctypes.CDLL(None)
    libc.malloc.restype = ctypes.c_void_p
    if not hasattr(libc, "mallopt"):
        return
    libc.mallopt(_M_MMAP_MAX, 0)
    libc.mallopt(_M_TRIM_THRESHOLD, _MOST)
    room = ctypes.c_size_t(min(size * _BYTES_PER_INPUT_BYTE, _MOST // 2))
    if start := libc.malloc(room):
        libc.madvise(ctypes.c_void_p(start + -start % _HUGE_PAGE), room, _MADV_HUGEPAGE)
        libc.free(ctypes.c_void_p(start))
