"""From x86-64 instructions to the portable IR."""
