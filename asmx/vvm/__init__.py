"""The small bytecode machine: 16-bit, with its registers in memory and a 16x16 screen."""
