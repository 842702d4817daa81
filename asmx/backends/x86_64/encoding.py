"""What the encoder makes: bytes with holes, where values and relocations go."""

from typing import Final

from mypy_extensions import i64, mypyc_attr

# How a linker may rewrite an access through `@GOTPCREL`: the relocation types, numbered as in ELF.
GOTPCREL: Final = 9
GOTPCRELX: Final = 41
REX_GOTPCRELX: Final = 42


class Hole:
    """`size` zero bytes at `offset`, for field number `field`, counted in the order written.

    A plain number is known to fit: store the low bytes of `value >> shift`. A value with a symbol must
    be checked once it is known: `signed` says that the processor sign-extends it (R_X86_64_32S).
    A `pc_relative` hole holds the distance from the end of the instruction. That is so for every
    `branch`, and for `symbol(%rip)`, but not for `8(%rip)`. `x@TLSCALL(%rax)` has a hole of size 0.
    """

    def __init__(self, field: i64, offset: i64, size: i64, signed: bool) -> None:
        self.field = field
        self.offset = offset
        self.size = size
        self.signed = signed
        self.shift: i64 = 0
        self.pc_relative = False
        self.branch = False
        self.got_relocation: i64 = GOTPCREL


@mypyc_attr(free_list_len=1)
class Encoding:
    """`holes` are in the order of their offsets. A field that its class implies has none: `0(%rax)`.

    `shift` is for `displacement_class`, and is the same for all values of an instruction's fields.
    A jump that can be relaxed is given in its long form, with the other as `short`.
    """

    def __init__(self, code: bytes, holes: list[Hole], shift: i64) -> None:
        self.code = code
        self.holes = holes
        self.shift = shift
        self.short: Encoding | None = None
