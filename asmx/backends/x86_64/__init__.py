"""The native backend: x86-64 machine code from the shared IR."""
