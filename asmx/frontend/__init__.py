"""From source text to the shared IR or, for Brainfuck, the portable IR."""
