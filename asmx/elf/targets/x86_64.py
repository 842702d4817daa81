"""x86-64, by the System V ABI's supplement for it."""

from typing import Final

from asmx.elf.targets import description as d
from asmx.elf.targets.description import Field, LoadTypes, RelocationType, Stub, Target

_PC32: Final = 2
_PLT32: Final = 4

_WORD64: Final = Field(8)
_SIGNED32: Final = Field(4, -(1 << 31), (1 << 31) - 1)
_UNSIGNED32: Final = Field(4, 0, (1 << 32) - 1)

_RELOCATIONS: Final = [
    (0, "NONE", d.NOTHING, d.ZERO, _WORD64),
    (1, "64", d.ADDRESS, d.ZERO, _WORD64),
    (2, "PC32", d.ADDRESS, d.PLACE, _SIGNED32),
    (3, "GOT32", d.ADDRESS_SLOT, d.GOT, _SIGNED32),
    (4, "PLT32", d.CALLEE, d.PLACE, _SIGNED32),
    (9, "GOTPCREL", d.ADDRESS_SLOT, d.PLACE, _SIGNED32),
    (10, "32", d.ADDRESS, d.ZERO, _UNSIGNED32),
    (11, "32S", d.ADDRESS, d.ZERO, _SIGNED32),
    (12, "16", d.ADDRESS, d.ZERO, Field(2, -0x8000, 0xFFFF)),
    (13, "PC16", d.ADDRESS, d.PLACE, Field(2, -0x8000, 0x7FFF)),
    (14, "8", d.ADDRESS, d.ZERO, Field(1, -0x80, 0xFF)),
    (15, "PC8", d.ADDRESS, d.PLACE, Field(1, -0x80, 0x7F)),
    (17, "DTPOFF64", d.MODULE_OFFSET, d.ZERO, _WORD64),
    (18, "TPOFF64", d.THREAD_OFFSET, d.ZERO, _WORD64),
    (19, "TLSGD", d.VARIABLE_SLOTS, d.PLACE, _SIGNED32),
    (20, "TLSLD", d.MODULE_SLOTS, d.PLACE, _SIGNED32),
    (21, "DTPOFF32", d.MODULE_OFFSET, d.ZERO, _SIGNED32),
    (22, "GOTTPOFF", d.THREAD_OFFSET_SLOT, d.PLACE, _SIGNED32),
    (23, "TPOFF32", d.THREAD_OFFSET, d.ZERO, _SIGNED32),
    (24, "PC64", d.ADDRESS, d.PLACE, _WORD64),
    (25, "GOTOFF64", d.ADDRESS, d.GOT, _WORD64),
    (26, "GOTPC32", d.GOT_START, d.PLACE, _SIGNED32),
    (27, "GOT64", d.ADDRESS_SLOT, d.GOT, _WORD64),
    (28, "GOTPCREL64", d.ADDRESS_SLOT, d.PLACE, _WORD64),
    (29, "GOTPC64", d.GOT_START, d.PLACE, _WORD64),
    (30, "GOTPLT64", d.ADDRESS_SLOT, d.GOT, _WORD64),
    (31, "PLTOFF64", d.CALLEE, d.GOT, _WORD64),
    (32, "SIZE32", d.SIZE, d.ZERO, _UNSIGNED32),
    (33, "SIZE64", d.SIZE, d.ZERO, _WORD64),
    (34, "GOTPC32_TLSDESC", d.DESCRIPTOR_SLOTS, d.PLACE, _SIGNED32),
    (35, "TLSDESC_CALL", d.NOTHING, d.ZERO, _WORD64),
    (41, "GOTPCRELX", d.ADDRESS_SLOT, d.PLACE, _SIGNED32),
    (42, "REX_GOTPCRELX", d.ADDRESS_SLOT, d.PLACE, _SIGNED32),
]


def _stub(*instructions: str | tuple[str, int, bytes]) -> Stub:
    """An instruction is its bytes or, if it ends in a displacement, the rest with a type and a symbol."""
    code = b""
    relocations = []
    for instruction in instructions:
        if isinstance(instruction, str):
            code += bytes.fromhex(instruction)
        else:
            code += bytes.fromhex(instruction[0]) + bytes(4)
            relocations.append((len(code) - 4, instruction[1], instruction[2], -4))
    return Stub(code, relocations)


_SELF_RELOCATION: Final = _stub(
    ("488d35", _PC32, b"__rela_start"),  # lea __rela_start(%rip), %rsi
    ("488d3d", _PC32, b"__rela_end"),  # lea __rela_end(%rip), %rdi
    ("488d0d", _PC32, b"__ehdr_start"),  # lea __ehdr_start(%rip), %rcx
    "488b4610",  # 1: mov 16(%rsi), %rax
    "4801c8",  # add %rcx, %rax
    "488b16",  # mov (%rsi), %rdx
    "48890411",  # mov %rax, (%rcx, %rdx)
    "4883c618",  # add $24, %rsi
    "4839fe",  # cmp %rdi, %rsi
    "72e9",  # jb 1b
    ("488d3d", _PC32, b"__relro_start"),  # lea __relro_start(%rip), %rdi
    "4881e700f0ffff",  # and $-4096, %rdi
    ("488d35", _PC32, b"__relro_end"),  # lea __relro_end(%rip), %rsi
    "4829fe",  # sub %rdi, %rsi
    "ba01000000",  # mov $PROT_READ, %edx
    "b80a000000",  # mov $SYS_mprotect, %eax
    "0f05",  # syscall
    "31c9 31d2 31f6 31ff 4531db",  # %rcx, %rdx, %rsi, %rdi and %r11 are zero again, as the kernel left them
    "0c01",  # or $1, %al, which clears the flags
    "89c8",  # mov %ecx, %eax
    ("e9", _PLT32, b"_start"),  # jmp _start
)
_JUMP: Final = ("e9", _PLT32, b"")

X86_64: Final = Target(
    interpreter="/lib64/ld-linux-x86-64.so.2",
    page_size=0x1000,
    thread_header=0,
    slots_hold_addends=False,
    relocations={row[0]: RelocationType("R_X86_64_" + row[1], *row[2:]) for row in _RELOCATIONS},
    load_types=LoadTypes(
        pointer=1,
        copy=5,
        address_slot=6,
        jump_slot=7,
        relative=8,
        module=16,
        module_offset=17,
        thread_offset=18,
        descriptor=36,
        resolved=37,
    ),
    plt_entry=_stub(("ff25", _PC32, b""), "6690"),  # jmp *slot(%rip); nop
    self_relocation=_SELF_RELOCATION,
    wrappers={
        1: _stub(("488d35", _PC32, b"__dso_handle"), _JUMP),  # lea __dso_handle(%rip), %rsi
        2: _stub("31f6", ("488d15", _PC32, b"__dso_handle"), _JUMP),  # xor %esi, %esi; the same to %rdx
        3: _stub(("488d0d", _PC32, b"__dso_handle"), _JUMP),  # the same to %rcx
    },
    relative_form="lea NAME(%rip), %rax",
    got_form="mov NAME@GOTPCREL(%rip), %rax",
)
