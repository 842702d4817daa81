"""Unwind tables and debugging information, in the DWARF format."""
