"""The shared IR of x86-64 programs, and the portable IR that it is lifted to."""
