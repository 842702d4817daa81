"""The portable IR as one GNU C file, for gcc and clang on x86-64 and AArch64."""

from asmx.backends.c.file import render

__all__ = ["render"]
