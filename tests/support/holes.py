"""Fills an encoding's holes without the assembler, so that the encoder can be judged alone."""


def filled(encoding, instruction, address=0):
    """The bytes of an instruction whose fields hold no symbols, were it placed at `address`."""
    code = bytearray(encoding.code)
    fields = instruction.fields()
    for hole in encoding.holes:
        value = fields[hole.field].addend >> hole.shift
        if hole.pc_relative:
            value -= address + len(code)
        code[hole.offset : hole.offset + hole.size] = (value % 256**hole.size).to_bytes(hole.size, "little")
    return bytes(code)
