"""Writing, reading and linking ELF files."""
