"""The portable IR as LLVM IR, with typed pointers so that LLVM 14 reads it too."""

from asmx.backends.llvm.file import render

__all__ = ["render"]
