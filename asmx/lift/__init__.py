"""x86-64 programs as portable IR. `meanings` has the instructions, and `pipeline` the whole program."""

from asmx.lift.pipeline import lift

__all__ = ["lift"]
