"""Runs instructions on the processor and, lifted, through a backend, from the same states."""
