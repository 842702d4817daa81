"""AArch64, by Arm's ELF ABI for it."""

from typing import Final

from asmx.elf.targets import description as d
from asmx.elf.targets.description import Field, LoadTypes, RelocationType, Stub, Target

_PAGE: Final = 275
_ADD: Final = 277
_JUMP26: Final = 282
_LOAD64: Final = 286


def _branch(width: int, position: int) -> Field:
    reach = 1 << (width + 1)
    return Field(4, -reach, reach - 1, shift=2, width=width, position=position, exact=True)


def _adr(shift: int, checked: bool = True) -> Field:
    reach = 1 << (20 + shift)
    lowest, highest = (-reach, reach - 1) if checked else (0, 0)
    return Field(4, lowest, highest, shift=shift, width=21, position=5, split=True)


def _low12(shift: int, checked: bool = False) -> Field:
    """The offset of an `add`, or of a load or store of `1 << shift` bytes."""
    return Field(4, 0, 0xFFF if checked else 0, shift=shift, width=12 - shift, position=10, exact=True)


def _move(group: int, checked: bool) -> Field:
    return Field(4, 0, (1 << 16 * (group + 1)) - 1 if checked else 0, shift=16 * group, width=16, position=5)


_WORD64: Final = Field(8)
_SIGNED32: Final = Field(4, -(1 << 31), (1 << 31) - 1)
_HIGH12: Final = Field(4, 0, 0xFFFFFF, shift=12, width=12, position=10)
_LOW15: Final = Field(4, 0, 0x7FFF, shift=3, width=12, position=10)

_RELOCATIONS: Final = [
    (0, "NONE", d.NOTHING, d.ZERO, _WORD64),
    (257, "ABS64", d.ADDRESS, d.ZERO, _WORD64),
    (258, "ABS32", d.ADDRESS, d.ZERO, Field(4, -(1 << 31), (1 << 32) - 1)),
    (259, "ABS16", d.ADDRESS, d.ZERO, Field(2, -0x8000, 0xFFFF)),
    (260, "PREL64", d.ADDRESS, d.PLACE, _WORD64),
    (261, "PREL32", d.ADDRESS, d.PLACE, _SIGNED32),
    (262, "PREL16", d.ADDRESS, d.PLACE, Field(2, -0x8000, 0x7FFF)),
    (263, "MOVW_UABS_G0", d.ADDRESS, d.ZERO, _move(0, True)),
    (264, "MOVW_UABS_G0_NC", d.ADDRESS, d.ZERO, _move(0, False)),
    (265, "MOVW_UABS_G1", d.ADDRESS, d.ZERO, _move(1, True)),
    (266, "MOVW_UABS_G1_NC", d.ADDRESS, d.ZERO, _move(1, False)),
    (267, "MOVW_UABS_G2", d.ADDRESS, d.ZERO, _move(2, True)),
    (268, "MOVW_UABS_G2_NC", d.ADDRESS, d.ZERO, _move(2, False)),
    (269, "MOVW_UABS_G3", d.ADDRESS, d.ZERO, _move(3, False)),
    (273, "LD_PREL_LO19", d.ADDRESS, d.PLACE, _branch(19, 5)),
    (274, "ADR_PREL_LO21", d.ADDRESS, d.PLACE, _adr(0)),
    (275, "ADR_PREL_PG_HI21", d.ADDRESS, d.PLACE_PAGE, _adr(12)),
    (276, "ADR_PREL_PG_HI21_NC", d.ADDRESS, d.PLACE_PAGE, _adr(12, False)),
    (277, "ADD_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(0)),
    (278, "LDST8_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(0)),
    (279, "TSTBR14", d.CALLEE, d.PLACE, _branch(14, 5)),
    (280, "CONDBR19", d.CALLEE, d.PLACE, _branch(19, 5)),
    (282, "JUMP26", d.CALLEE, d.PLACE, _branch(26, 0)),
    (283, "CALL26", d.CALLEE, d.PLACE, _branch(26, 0)),
    (284, "LDST16_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(1)),
    (285, "LDST32_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(2)),
    (286, "LDST64_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(3)),
    (299, "LDST128_ABS_LO12_NC", d.ADDRESS, d.OWN_PAGE, _low12(4)),
    (307, "GOTREL64", d.ADDRESS, d.GOT, _WORD64),
    (308, "GOTREL32", d.ADDRESS, d.GOT, _SIGNED32),
    (309, "GOT_LD_PREL19", d.ADDRESS_SLOT, d.PLACE, _branch(19, 5)),
    (311, "ADR_GOT_PAGE", d.ADDRESS_SLOT, d.PLACE_PAGE, _adr(12)),
    (312, "LD64_GOT_LO12_NC", d.ADDRESS_SLOT, d.OWN_PAGE, _low12(3)),
    (313, "LD64_GOTPAGE_LO15", d.ADDRESS_SLOT, d.GOT_PAGE, _LOW15),
    (314, "PLT32", d.CALLEE, d.PLACE, _SIGNED32),
    (513, "TLSGD_ADR_PAGE21", d.VARIABLE_SLOTS, d.PLACE_PAGE, _adr(12)),
    (514, "TLSGD_ADD_LO12_NC", d.VARIABLE_SLOTS, d.OWN_PAGE, _low12(0)),
    (518, "TLSLD_ADR_PAGE21", d.MODULE_SLOTS, d.PLACE_PAGE, _adr(12)),
    (519, "TLSLD_ADD_LO12_NC", d.MODULE_SLOTS, d.OWN_PAGE, _low12(0)),
    (528, "TLSLD_ADD_DTPREL_HI12", d.MODULE_OFFSET, d.ZERO, _HIGH12),
    (529, "TLSLD_ADD_DTPREL_LO12", d.MODULE_OFFSET, d.ZERO, _low12(0, True)),
    (530, "TLSLD_ADD_DTPREL_LO12_NC", d.MODULE_OFFSET, d.ZERO, _low12(0)),
    (541, "TLSIE_ADR_GOTTPREL_PAGE21", d.THREAD_OFFSET_SLOT, d.PLACE_PAGE, _adr(12)),
    (542, "TLSIE_LD64_GOTTPREL_LO12_NC", d.THREAD_OFFSET_SLOT, d.OWN_PAGE, _low12(3)),
    (543, "TLSIE_LD_GOTTPREL_PREL19", d.THREAD_OFFSET_SLOT, d.PLACE, _branch(19, 5)),
    (544, "TLSLE_MOVW_TPREL_G2", d.THREAD_OFFSET, d.ZERO, _move(2, True)),
    (545, "TLSLE_MOVW_TPREL_G1", d.THREAD_OFFSET, d.ZERO, _move(1, True)),
    (546, "TLSLE_MOVW_TPREL_G1_NC", d.THREAD_OFFSET, d.ZERO, _move(1, False)),
    (547, "TLSLE_MOVW_TPREL_G0", d.THREAD_OFFSET, d.ZERO, _move(0, True)),
    (548, "TLSLE_MOVW_TPREL_G0_NC", d.THREAD_OFFSET, d.ZERO, _move(0, False)),
    (549, "TLSLE_ADD_TPREL_HI12", d.THREAD_OFFSET, d.ZERO, _HIGH12),
    (550, "TLSLE_ADD_TPREL_LO12", d.THREAD_OFFSET, d.ZERO, _low12(0, True)),
    (551, "TLSLE_ADD_TPREL_LO12_NC", d.THREAD_OFFSET, d.ZERO, _low12(0)),
    (562, "TLSDESC_ADR_PAGE21", d.DESCRIPTOR_SLOTS, d.PLACE_PAGE, _adr(12)),
    (563, "TLSDESC_LD64_LO12", d.DESCRIPTOR_SLOTS, d.OWN_PAGE, _low12(3)),
    (564, "TLSDESC_ADD_LO12", d.DESCRIPTOR_SLOTS, d.OWN_PAGE, _low12(0)),
    (569, "TLSDESC_CALL", d.NOTHING, d.ZERO, _WORD64),
    (1029, "TLS_DTPREL", d.MODULE_OFFSET, d.ZERO, _WORD64),
]


def _stub(*instructions: int | tuple[int, int, bytes]) -> Stub:
    """An instruction is its word, with a relocation's type and symbol if it has one."""
    code = b""
    relocations = []
    for instruction in instructions:
        if isinstance(instruction, int):
            code += instruction.to_bytes(4, "little")
        else:
            relocations.append((len(code), instruction[1], instruction[2], 0))
            code += instruction[0].to_bytes(4, "little")
    return Stub(code, relocations)


def _address(register: int, name: bytes) -> list[tuple[int, int, bytes]]:
    """adrp xN, name; add xN, xN, :lo12:name"""
    return [(0x90000000 | register, _PAGE, name), (0x91000000 | register << 5 | register, _ADD, name)]


_SELF_RELOCATION: Final = _stub(
    *_address(0, b"__rela_start"),
    *_address(1, b"__rela_end"),
    (0x90000002, _PAGE, b"__ehdr_start"),  # adrp x2, __ehdr_start
    0xF9400803,  # 1: ldr x3, [x0, 16]
    0x8B020063,  # add x3, x3, x2
    0xF8418404,  # ldr x4, [x0], 24
    0xF8246843,  # str x3, [x2, x4]
    0xEB01001F,  # cmp x0, x1
    0x54FFFF63,  # b.lo 1b
    0x9281FFE3,  # mov x3, -4096
    (0x90000000, _PAGE, b"__relro_start"),  # 2: adrp x0, __relro_start
    0x8A030000,  # and x0, x0, x3
    (0x90000001, _PAGE, b"__relro_end"),  # adrp x1, __relro_end
    0xCB000021,  # sub x1, x1, x0
    0xD2800022,  # mov x2, PROT_READ
    0xD2801C48,  # mov x8, SYS_mprotect
    0xD4000001,  # svc 0
    0xD37EF463,  # lsl x3, x3, 2
    0xB100581F,  # cmn x0, EINVAL, which means that this kernel's pages are larger
    0x54FFFEE0,  # b.eq 2b
    0xD2800000,  # mov x0, 0, as the kernel left it
    (0x14000000, _JUMP26, b"_start"),  # b _start
)
_JUMP: Final = (0x14000000, _JUMP26, b"")

AARCH64: Final = Target(
    interpreter="/lib/ld-linux-aarch64.so.1",
    page_size=0x10000,
    thread_header=16,
    slots_hold_addends=True,
    relocations={row[0]: RelocationType("R_AARCH64_" + row[1], *row[2:]) for row in _RELOCATIONS},
    load_types=LoadTypes(
        pointer=257,
        copy=1024,
        address_slot=1025,
        jump_slot=1026,
        relative=1027,
        module=1028,
        module_offset=1029,
        thread_offset=1030,
        descriptor=1031,
        resolved=1032,
    ),
    plt_entry=_stub(
        (0x90000010, _PAGE, b""),  # adrp x16, slot
        (0xF9400211, _LOAD64, b""),  # ldr x17, [x16, :lo12:slot]
        (0x91000210, _ADD, b""),  # add x16, x16, :lo12:slot
        0xD61F0220,  # br x17
    ),
    self_relocation=_SELF_RELOCATION,
    wrappers={
        1: _stub(*_address(1, b"__dso_handle"), _JUMP),
        2: _stub(0xD2800001, *_address(2, b"__dso_handle"), _JUMP),  # mov x1, 0
        3: _stub(*_address(3, b"__dso_handle"), _JUMP),
    },
    relative_form="adrp x0, NAME; add x0, x0, :lo12:NAME",
    got_form="adrp x0, :got:NAME; ldr x0, [x0, :got_lo12:NAME]",
)
