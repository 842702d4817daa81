"""One function for each node of the grammars, from its children to what `nodes.py` defines."""

from collections.abc import Callable
from typing import Any, Final

from mypy_extensions import i64

from asmx.diagnostics import Problem, suggest
from asmx.frontend.syntax import nodes
from asmx.frontend.syntax.nodes import BARE, DOLLAR, MEMORY, OFFSET, Chain, Expression, Name, Place
from asmx.frontend.syntax.tokens import INTEL_SIZES, STARTS, Word
from asmx.isa.registers import MASK, REGISTERS, SEGMENT, Operand, Register
from asmx.isa.spellings import is_branch

Children = list[Any]


def _ranked(*ranks: str) -> dict[str, int]:
    return {operator: rank for rank, operators in enumerate(ranks) for operator in operators.split()}


_C_RANKS: Final = _ranked("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_GAS_RANKS: Final = _ranked("||", "&&", "== != <> < <= > >=", "+ -", "| & ^ !", "* / % << >>")
_ROUNDINGS: Final = ("rn-sae", "rd-sae", "ru-sae", "rz-sae", "sae")
_MAX_PREFIXES: Final = 14
_GAS_INTEL: Final = STARTS.index("gas_intel")
_BRANCH_HINTS: Final = {"pt": "ht", "pn": "hnt"}


class Decorated:
    def __init__(self, operand: Operand, marks: list[Word]) -> None:
        self.operand = operand
        self.marks = marks


def known_register(word: Word) -> Register:
    if word.register is None:
        hint = suggest(word.key, REGISTERS, "%" if word.text.startswith("%") else "")
        raise Problem(f"unknown register `{word.text}`", hint, word.text)
    return word.register


def _register(children: Children) -> Register:
    register = known_register(children[0])
    return register if len(children) == 1 else _stack_register(register, children[1])


def _stack_register(register: Register, number: Expression) -> Register:
    if (
        register.name != "st(0)"
        or not isinstance(number, nodes.Number)
        or number.slot >= 0
        or number.value > 7
    ):
        raise Problem("the only registers with a number in parentheses are st(0) to st(7)")
    return REGISTERS[f"st({number.value})"]


def _att_memory(children: Children) -> Place:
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


def _segmented(children: Children) -> Place:
    word: Word = children[0]
    place = _as_place(children[1])
    if word.key != "flat":
        if word.register is None or word.register.kind != SEGMENT or place.segment is not None:
            raise Problem("only a segment register can stand before `:`", "", word.text)
        place.form = MEMORY
        place.needs_name = False
        place.segment = word.register
    return place


def _sized(children: Children) -> Place:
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


def _sized_without_ptr(children: Children, gas: bool) -> Place:
    word: Word = children[0].word
    if gas and INTEL_SIZES[word.key]:
        raise Problem(
            f"without `ptr`, GNU as reads `{word.text}` as a number", f"write `{word.text} ptr`", word.text
        )
    return _sized(children)


def _offset(children: Children) -> Place:
    place = _as_place(children[0])
    if place.form == MEMORY:
        raise Problem("`offset` takes a name, not a place in memory")
    place.form = OFFSET
    return place


def _register_of(expression: Expression) -> Register | None:
    if isinstance(expression, Name):
        return expression.word.register
    if isinstance(expression, nodes.Builtin) and expression.function.word.register is not None:
        return _stack_register(expression.function.word.register, expression.children[0])
    return expression.register if isinstance(expression, nodes.RegisterAtom) else None


def _refuse_stray_words(expression: Expression, gas: bool) -> None:
    """What is left of an Intel operand must hold no register or size, which would be taken for a symbol."""
    if gas and isinstance(expression, Name):
        word = expression.word
        if word.key in INTEL_SIZES:
            raise Problem(f"`{word.text}` is a size, not a name", "", word.text)
        if word.key == "not":
            raise Problem(f"the operator `{word.text}` is not supported", "write `~`", word.text)
    if (register := _register_of(expression)) is not None:
        hint = "an address is `[base + index*scale + number]`"
        raise Problem(f"the register `{register.name}` cannot be part of this value", hint, register.name)
    if not isinstance(expression, nodes.Builtin):
        for child in expression.children:
            _refuse_stray_words(child, gas)


def _intel_bare(children: Children) -> Operand:
    value: Expression = children[0]
    register = _register_of(value)
    if register is not None:
        return register
    return Place(DOLLAR if isinstance(value, Name) and value.dollar else BARE, value)


def _intel_memory(children: Children) -> Place:
    place = Place(MEMORY, None)
    terms: list[Expression] = []
    signs: list[str] = []
    for child in children:
        if isinstance(child, Register):
            _add_register(place, child, None)
        elif isinstance(child, Place):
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
    # Neither can the stack pointer be an index, nor a vector a base.
    if base is not None and place.scale is None:  # noqa: SIM102
        if base.size >= 16 or (index is not None and index.name in ("rsp", "esp")):
            place.base, place.index = index, base
    return place


def _add_term(place: Place, sign: str, term: Expression, terms: list[Expression], signs: list[str]) -> None:
    register = _register_of(term)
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
                if (register := _register_of(term.children[side])) is not None:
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


def _check_intel_values(operation: nodes.Operation, gas: bool) -> None:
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
                    _refuse_stray_words(part, gas)


def build_instruction(children: Children, intel: bool, gas: bool) -> nodes.Operation:
    operation = nodes.Operation(intel)
    words = 0
    for child in children:
        if isinstance(child, Operand):
            operation.operands.append(child)
        elif isinstance(child, Decorated):
            operation.operands.append(child.operand)
            for mark in child.marks:
                _decorate(operation, child.operand, mark)
        elif operation.operands or (words and child.key in _ROUNDINGS):
            _decorate(operation, None, child)
        else:
            if words > _MAX_PREFIXES:
                raise Problem(f"an instruction cannot have more than {_MAX_PREFIXES} prefixes")
            if words:
                operation.prefixes += (operation.mnemonic,)
            operation.mnemonic = child.text.lower() if child.text.startswith("{") else child.key
            words += 1
    if intel:
        _check_intel_values(operation, gas)
    if "," in operation.mnemonic:
        operation.mnemonic, _, hint = operation.mnemonic.partition(",")
        operation.prefixes += (_BRANCH_HINTS[hint],)
    if operation.mask is not None or operation.zeroing:
        destination = children[words] if intel else children[-1]
        for child in children:
            if isinstance(child, Decorated) and child is not destination:  # noqa: SIM102
                if any(mark.key.lstrip("$")[0] in "kz" for mark in child.marks):
                    raise Problem("a mask and `{z}` go on the destination")
    return operation


def _decorate(operation: nodes.Operation, operand: Operand | None, mark: Word) -> None:
    key = mark.key.lstrip("$")
    register = REGISTERS.get(key)
    if key == "*":
        operation.indirect = True
    elif key in _ROUNDINGS and not operation.rounding and (operand is None or operation.intel):
        operation.rounding = key
    elif key == "z" and operand is not None and not operation.zeroing:
        operation.zeroing = True
    elif register is not None and register.kind == MASK and operand is not None and operation.mask is None:
        operation.mask = register
    elif key in ("1to2", "1to4", "1to8", "1to16", "1to32") and isinstance(operand, Place):
        operand.broadcast = int(key[3:])
    else:
        hint = "`{%k1}` and `{z}` follow the destination, `{1to8}` follows memory, `{rn-sae}` stands alone"
        raise Problem(f"`{mark.text}` does not fit here", hint, mark.text)


def build_chain(children: Children, gas: bool) -> Expression:
    ranks = _GAS_RANKS if gas else _C_RANKS
    operators: list[str] = [word.text for word in children[1::2]]
    for operator in operators:
        if operator not in ranks:
            raise Problem(f"`{operator}` is not an operator between two values", "", operator)
    return _grouped(children[::2], operators, ranks)


def _grouped(operands: list[Expression], operators: list[str], ranks: dict[str, int]) -> Expression:
    if not operators:
        return operands[0]
    if len(operators) == 1:
        return Chain(operands, operators)
    loosest = min([ranks[operator] for operator in operators])
    parts: list[Expression] = []
    joints: list[str] = []
    start = 0
    for at, operator in enumerate(operators):
        if ranks[operator] == loosest:
            parts.append(_grouped(operands[start : at + 1], operators[start:at], ranks))
            joints.append(operator)
            start = at + 1
    parts.append(_grouped(operands[start:], operators[start:], ranks))
    return Chain(parts, joints)


def _word_of(child: Word | Name) -> Word:
    return child.word if isinstance(child, Name) else child


def _saved(children: Children) -> Register:
    word = _word_of(children[0])
    if not word.text:
        raise Problem("`uses` takes registers")
    return known_register(word)


def _call_target(children: Children) -> Operand:
    target = children[-1]
    return Place(BARE, target) if isinstance(target, Name) else known_register(target)


def build_call(node: str, children: Children, intel: bool) -> nodes.Call:
    if not all(isinstance(child, Operand) for child in children):
        raise Problem("an argument takes no `*`, mask or rounding")
    if node != "call":
        return nodes.Call(None, children, intel)
    target = children[0]
    if intel and isinstance(target, Place):
        target = _intel_bare([target.value])
    return nodes.Call(target, children[1:], intel)


def _signature(children: Children) -> nodes.Signature:
    names = [child for child in children if isinstance(child, Name)]
    signature = nodes.Signature(names[-1], [name.word.key for name in names[:-1]])
    for child in children[len(names) :]:
        if isinstance(child, nodes.TypeName):
            signature.result = child
        else:
            signature.parameters = [part for part in child if isinstance(part, nodes.Parameter)]
            signature.variadic = len(signature.parameters) < len(child)
    return signature


def _function(children: Children) -> nodes.Signature:
    signature: nodes.Signature = children[1]
    if len(children) == 3:
        signature.uses = children[2]
    return signature


def _gas_directive(children: Children) -> nodes.Directive:
    arguments = children[1:]
    if len(arguments) == 1 and isinstance(arguments[0], nodes.Tag) and not arguments[0].key:
        arguments.pop()
    return nodes.Directive(arguments)


def _all(children: Children) -> object:
    return children


def _directive(children: Children) -> object:
    return nodes.Directive(children)


BUILDERS: Final[dict[str, Callable[[Children], object]]] = {
    "att_index": _all,
    "att_memory": _att_memory,
    "bare": lambda children: Place(BARE, children[0]),
    "builtin": lambda children: nodes.Builtin(children[0], children[1]),
    "c_parameter": lambda children: nodes.Parameter(children[-1], None),
    "call_target": _call_target,
    "decorated": lambda children: Decorated(children[0], children[1:]),
    "directive": _directive,
    "dollar": lambda children: Place(DOLLAR, children[0]),
    "dollar_name": lambda children: Name(children[0].slot, children[0].word, True),
    "entry": lambda children: nodes.Entry(children[0], children[1] if len(children) == 2 else None),
    "extern": lambda children: nodes.Externs(children),
    "function": _function,
    "gas_directive": _gas_directive,
    "here": lambda children: nodes.Here(),
    "indirect": lambda children: Decorated(children[1], children[:1]),
    "initial": _all,
    "intel_bare": _intel_bare,
    "intel_memory": _intel_memory,
    "intel_segment": lambda children: _word_of(children[0]),
    "local": lambda children: nodes.Locals(children),
    "modified": lambda children: nodes.Modified(children[0], children[1].key.upper()),
    "offset": _offset,
    "omitted": lambda children: nodes.Tag(""),
    "parameter": lambda children: nodes.Parameter(children[0], children[1]),
    "parameters": _all,
    "prefixed": lambda children: nodes.Prefixed(children[0].text, children[1]),
    "register": _register,
    "register_atom": lambda children: (
        nodes.RegisterAtom(children[0].register) if children[0].register else nodes.Tag(children[0].key)
    ),
    "saved": _saved,
    "segmented": _segmented,
    "signature": _signature,
    "sized": _sized,
    "stack_register": lambda children: nodes.RegisterAtom(_register([_word_of(children[0]), children[1]])),
    "strings": lambda children: Chain(children, ["+"] * (len(children) - 1)),
    "tag": lambda children: nodes.Tag(children[0].key),
    "type": lambda children: nodes.TypeName(children[0], children[1:]),
    "uses": _all,
}


def build(node: str, children: Children, start: i64) -> object:
    """`start` is an index into `tokens.STARTS`."""
    if start == _GAS_INTEL and (node == "dollar" or node == "dollar_name"):
        raise Problem("in Intel syntax, GNU as takes no `$` before a register or a number", "", "$")
    builder = BUILDERS.get(node)
    if builder is not None:
        return builder(children)
    if node == "instruction":
        return build_instruction(children, start & 1 == 1, start >= 2)
    if node == "sized_without_ptr":
        return _sized_without_ptr(children, start >= 2)
    if node == "chain":
        return build_chain(children, start >= 2)
    return build_call(node, children, start & 1 == 1)
