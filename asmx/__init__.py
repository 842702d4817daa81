"""An x86-64 assembly toolchain."""

__version__ = "0.1.0"
