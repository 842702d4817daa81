"""What the user types at a prompt: places, pictures and edits."""

import re
from typing import Final

from asmx.debugger.core import Core, Picture, Register, Span
from asmx.debugger.values import float_bytes, integer_bytes
from asmx.diagnostics import Problem
from asmx.ir.types import FLOAT, SCALARS, Type

PIXEL_SIZES: Final = {"palette": 1, "gray": 1, "mono": 1, "rgb": 3, "rgba": 4, "bgra": 4}
MAX_PICTURE_SIDE: Final = 4096
_INDEXED: Final = re.compile(r"(.+)\[([0-9]{1,9})\]")
_PICTURE: Final = re.compile(r"(.+?)\s+([0-9]{1,9})\s*x\s*([0-9]{1,9})(?:\s+(\w+))?")


def _value(core: Core, expression: str) -> int:
    """A sum of numbers, registers and the addresses of names."""
    terms = re.findall(r"([+-]?)([^+-]*)", expression.strip())[:-1]
    if not terms:
        raise Problem("a number, register or name is missing")
    return sum(_term(core, word.strip().lstrip("%$&")) * (-1 if sign == "-" else 1) for sign, word in terms)


def _term(core: Core, word: str) -> int:
    if found := core.find(word):
        return found.address
    if register := core.register(word):
        return register.value
    if len(word) == 3 and word[0] == word[2] == "'":
        return ord(word[1])
    try:
        return int(word, 16 if core.radix == 16 else 0)
    except ValueError:
        raise Problem(f"`{word}` is not a number, a register or a name of the program") from None


def span(core: Core, request: str) -> Span:
    """`name`, `name[index]` or an address; then perhaps a comma and a size."""
    place, _, size = (part.strip() for part in request.partition(","))
    indexed = _INDEXED.fullmatch(place)
    if indexed and (array := core.find(indexed[1])):
        element = (array.type and array.type.element) or SCALARS["u8"]
        offset = int(indexed[2]) * element.size
        if array.size and offset >= array.size:
            raise Problem(f"`{indexed[1]}` has {array.size // element.size} elements")
        found = Span(array.address + offset, element.size, element)
    else:
        found = core.find(place) or Span(_value(core, place.strip("[]")), 0)
    if size:
        found = Span(found.address, _value(core, size))
    if found.size < 0 or found.address < 0 or not core.read(found.address, 1):
        raise Problem(f"nothing is at `{request}`, address {found.address:#x}")
    return found._replace(size=found.size or core.word_size)


def picture(core: Core, request: str) -> Picture:
    parts = _PICTURE.fullmatch(request)
    if parts is None or (parts[4] or "palette") not in PIXEL_SIZES:
        raise Problem(f"write `NAME 16x16`, and perhaps one of {', '.join(PIXEL_SIZES)}")
    width, height = int(parts[2]), int(parts[3])
    if not (0 < width <= MAX_PICTURE_SIDE and 0 < height <= MAX_PICTURE_SIDE):
        raise Problem(f"a picture's sides are from 1 to {MAX_PICTURE_SIDE}")
    return Picture(parts[1], span(core, parts[1]).address, width, height, parts[4] or "palette")


def edit(core: Core, request: str, lane: Type) -> str:
    """`TARGET = VALUE, ...`, where a vector register has lanes of the type `lane`."""
    target, equals, values = (part.strip() for part in request.partition("="))
    if not equals:
        raise Problem("write `TARGET = VALUE`")
    indexed = _INDEXED.fullmatch(target)
    name = indexed[1] if indexed else target
    register = None if core.find(name) else core.register(name.lstrip("%$"))
    if register is not None:
        value = _register_value(core, register, int(indexed[2]) if indexed else 0, values, lane)
        core.set_register(register.name, value)
        return f"changed {register.name}"
    place = span(core, target)
    element = place.type and (place.type.element or place.type)
    data = _encode(core, values, element if element and element.is_scalar else SCALARS["u8"])
    if place.type is not None and not indexed and len(data) > place.size:
        raise Problem(f"`{target}` holds {place.size} bytes, not {len(data)}")
    core.write(place.address, data)
    return f"changed {target}"


def _register_value(core: Core, register: Register, index: int, values: str, lane: Type) -> int:
    if register.size > 8:
        whole = bytearray(register.value.to_bytes(register.size, "little"))
        data = _encode(core, values, lane)
        if index * lane.size + len(data) > register.size:
            raise Problem(f"{register.name} has {register.size // lane.size} lanes of {lane.name}")
        whole[index * lane.size : index * lane.size + len(data)] = data
        return int.from_bytes(whole, "little")
    if index:
        raise Problem(f"{register.name} has no lanes")
    value = _value(core, values)
    if register.size == 0 and value not in (0, 1):
        raise Problem("a flag is 0 or 1")
    return int.from_bytes(integer_bytes(value, register.size or 1, "little"), "little")


def _encode(core: Core, values: str, type: Type) -> bytes:
    if len(values) > 1 and values[0] == values[-1] == '"':
        return values[1:-1].replace("\\n", "\n").replace("\\0", "\0").encode()
    if type.kind == FLOAT:
        return b"".join(float_bytes(each, type.size) for each in values.split(","))
    return b"".join(
        integer_bytes(_value(core, each), type.size, core.byte_order) for each in values.split(",")
    )
