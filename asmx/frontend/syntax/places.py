"""Operands, from the children of their nodes: registers, and places in AT&T's and Intel's syntax."""

from typing import Any, Final

from asmx.diagnostics import Problem, suggest
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import BARE, DOLLAR, MEMORY, OFFSET, Chain, Expression, Name, Place
from asmx.frontend.syntax.tokens import INTEL_SIZES, Word
from asmx.isa.registers import REGISTERS, SEGMENT, Operand, Register
from asmx.isa.spellings import is_branch

Children = list[Any]

# GNU as has a number for each of these, and never takes them for symbols in Intel syntax.
_SIZE_WORDS: Final = (*INTEL_SIZES, "near", "far")


def known_register(word: Word) -> Register:
    if word.register is None:
        hint = suggest(word.key, REGISTERS, "%" if word.text.startswith("%") else "")
        raise Problem(f"unknown register `{word.text}`", hint, word.text)
    return word.register


def plain_register(children: Children) -> Register:
    register = known_register(children[0])
    return register if len(children) == 1 else stack_register(register, children[1])


def stack_register(register: Register, number: Expression) -> Register:
    if register.name == "st(0)" and isinstance(number, nodes.Number) and number.slot < 0 and number.value < 8:
        return REGISTERS[f"st({number.value})"]
    raise Problem("the only registers with a number in parentheses are st(0) to st(7)")


def att_memory(children: Children) -> Place:
    place = Place(MEMORY, None)
    for child in children:
        if isinstance(child, Word):
            place.base = known_register(child)
        elif isinstance(child, Expression):
            place.value = child
        else:
            for part in child:
                if isinstance(part, Word):
                    place.index = known_register(part)
                else:
                    place.scale = part
    return place


def _as_place(operand: Operand) -> Place:
    if not isinstance(operand, Place):
        raise Problem("a register takes no size, segment or `offset`")
    return operand


def segmented(children: Children) -> Place:
    word: Word = children[0]
    place = _as_place(children[1])
    if word.key != "flat":
        if word.register is None or word.register.kind != SEGMENT or place.segment is not None:
            raise Problem("only a segment register can stand before `:`", "", word.text)
        place.form = MEMORY
        place.needs_name = False
        place.segment = word.register
    return place


def sized(children: Children) -> Place:
    place = _as_place(children[-1])
    size = INTEL_SIZES[children[0].word.key]
    if size:
        if place.form == OFFSET:
            raise Problem("`offset` gives a number, which takes no size", "put the size on the other operand")
        place.needs_name = place.needs_name or place.form != MEMORY
        place.form = MEMORY
        place.size = size
    if len(children) == 3:
        place.broadcast = -1
    return place


def sized_without_ptr(children: Children, gas: bool) -> Place:
    word: Word = children[0].word
    if gas and INTEL_SIZES[word.key]:
        raise Problem(
            f"without `ptr`, GNU as reads `{word.text}` as a number", f"write `{word.text} ptr`", word.text
        )
    return sized(children)


def offset(children: Children) -> Place:
    place = _as_place(children[0])
    if place.form == MEMORY:
        raise Problem("`offset` takes a name, not a place in memory")
    place.form = OFFSET
    return place


def register_of(expression: Expression) -> Register | None:
    if isinstance(expression, Name):
        return expression.word.register
    if isinstance(expression, nodes.Builtin) and expression.function.word.register is not None:
        return stack_register(expression.function.word.register, expression.children[0])
    return expression.register if isinstance(expression, nodes.RegisterAtom) else None


def refuse_reserved_words(expression: Expression) -> None:
    if isinstance(expression, Name):
        word = expression.word
        if word.key in _SIZE_WORDS:
            raise Problem(f"`{word.text}` is a size, not a name", "", word.text)
        if word.key == "offset" or word.key == "not":
            raise Problem(f"expected a value after `{word.text}`", "", word.text)
    for child in expression.children:
        refuse_reserved_words(child)


def _refuse_registers(expression: Expression) -> None:
    """One that is left in the value of an Intel operand would be taken for a symbol."""
    if (register := register_of(expression)) is not None:
        hint = "an address is `[base + index*scale + number]`"
        raise Problem(f"the register `{register.name}` cannot be part of this value", hint, register.name)
    if not isinstance(expression, nodes.Builtin):
        for child in expression.children:
            _refuse_registers(child)


def intel_bare(children: Children) -> Operand:
    value: Expression = children[0]
    register = register_of(value)
    if register is not None:
        return register
    return Place(DOLLAR if isinstance(value, Name) and value.dollar else BARE, value)


def intel_memory(children: Children) -> Place:
    place = Place(MEMORY, None)
    terms: list[Expression] = []
    signs: list[str] = []
    for child in children:
        if isinstance(child, Register):
            _add_register(place, child, None)
        elif isinstance(child, Place):
            if child.form == OFFSET:
                raise Problem("`offset` in brackets is ambiguous", "leave out one or the other", "offset")
            place.size = child.size or place.size
            place.segment = child.segment or place.segment
            if child.base is not None:
                _add_register(place, child.base, None)
            if child.index is not None:
                _add_register(place, child.index, child.scale)
            if child.value is not None:
                _add_term(place, "+", child.value, terms, signs)
        else:
            _add_term(place, "+", child, terms, signs)
    if terms:
        if signs[0] == "-":
            terms[0] = nodes.Prefixed("-", terms[0])
        place.value = terms[0] if len(terms) == 1 else Chain(terms, signs[1:])
    base, index = place.base, place.index
    if base is not None and place.scale is None and _must_swap(base, index):
        place.base, place.index = index, base
    return place


def _must_swap(base: Register, index: Register | None) -> bool:
    """Neither can a vector be a base, nor the stack pointer an index."""
    return base.size >= 16 or (index is not None and index.name in ("rsp", "esp"))


def _add_term(place: Place, sign: str, term: Expression, terms: list[Expression], signs: list[str]) -> None:
    register = register_of(term)
    if sign == "+" and register is not None:
        _add_register(place, register, None)
        return
    if sign == "+" and isinstance(term, Chain):
        if term.operators[0] in "+-":
            for inner_sign, inner in zip(["+", *term.operators], term.children, strict=True):
                _add_term(place, inner_sign, inner, terms, signs)
            return
        if term.operators == ["*"]:
            for side in range(2):
                if (register := register_of(term.children[side])) is not None:
                    _add_register(place, register, term.children[1 - side])
                    return
    terms.append(term)
    signs.append(sign)


def _add_register(place: Place, register: Register, scale: Expression | None) -> None:
    if scale is None and place.base is None:
        place.base = register
    elif place.index is None:
        place.index = register
        place.scale = scale
    else:
        raise Problem("an address takes one base register and one index register")


def check_intel_values(operation: nodes.Operation, gas: bool) -> None:
    for operand in operation.operands:
        if isinstance(operand, Place):
            value = operand.value
            if gas and operand.form == OFFSET and isinstance(value, Chain) and value.operators[0] not in "+-":
                raise Problem("`offset` takes a name, plus or minus a number", "a number needs no `offset`")
            first = value.children[0] if isinstance(value, Chain) else value
            if (
                isinstance(first, nodes.Here)
                and operand.form == BARE
                and not is_branch(operation.mnemonic, True)
            ):
                raise Problem(
                    "`$` alone is the address of this instruction", "a number needs no `$` here", "$"
                )
            for part in (operand.value, operand.scale):
                if part is not None:
                    _refuse_registers(part)
                    if gas:
                        refuse_reserved_words(part)
