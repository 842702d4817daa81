"""One function for each node of the grammars, from its children to what `nodes.py` defines."""

from collections.abc import Callable
from typing import Final

from mypy_extensions import i64

from asmx.diagnostics import Problem
from asmx.frontend.syntax import nodes, places
from asmx.frontend.syntax.nodes import BARE, DOLLAR, Chain, Expression, Name, Place
from asmx.frontend.syntax.places import Children
from asmx.frontend.syntax.tokens import GAS_INTEL, WORD_OPERATORS, Word
from asmx.isa.registers import MASK, REGISTERS, Operand, Register


def _ranked(*ranks: str) -> dict[str, int]:
    return {operator: rank for rank, operators in enumerate(ranks) for operator in operators.split()}


_C_RANKS: Final = _ranked("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %")
_GAS_RANKS: Final = _ranked("||", "&&", "== != <> < <= > >=", "+ -", "| & ^ !", "* / % << >>")
_ROUNDINGS: Final = ("rn-sae", "rd-sae", "ru-sae", "rz-sae", "sae")
_MAX_PREFIXES: Final = 14
_STARTING_WITH_A_NAME: Final = (
    ".globl", ".global", ".weak", ".local", ".hidden", ".protected", ".internal", ".extern", ".type", ".size",
    ".comm", ".lcomm", ".set", ".equ", ".section", ".pushsection", ".addrsig_sym", ".ifdef", ".ifndef",
)  # fmt: skip
_BRANCH_HINTS: Final = {"pt": "ht", "pn": "hnt"}


class Decorated:
    def __init__(self, operand: Operand, marks: list[Word]) -> None:
        self.operand = operand
        self.marks = marks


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
        else:
            assert isinstance(child, Word)
            if operation.operands or (words and child.key in _ROUNDINGS):
                _decorate(operation, None, child)
                continue
            if words > _MAX_PREFIXES:
                raise Problem(f"an instruction cannot have more than {_MAX_PREFIXES} prefixes")
            if words:
                operation.prefixes += (operation.mnemonic,)
            operation.mnemonic = child.text.lower() if child.text.startswith("{") else child.key
            words += 1
    if intel:
        places.check_intel_values(operation, gas)
    if "," in operation.mnemonic:
        operation.mnemonic, _, hint = operation.mnemonic.partition(",")
        operation.prefixes += (_BRANCH_HINTS[hint],)
    if operation.mask is not None or operation.zeroing:
        destination = children[words] if intel else children[-1]
        for child in children:
            marks = child.marks if isinstance(child, Decorated) and child is not destination else []
            if any(mark.key.lstrip("$")[0] in "kz" for mark in marks):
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


def _operator(child: Word | Name) -> str:
    return WORD_OPERATORS[child.word.key] if isinstance(child, Name) else child.text


def build_chain(children: Children, gas: bool) -> Expression:
    ranks = _GAS_RANKS if gas else _C_RANKS
    operators = [_operator(child) for child in children[1::2]]
    for at, operator in enumerate(operators):
        if operator not in ranks:
            raise Problem(f"`{operator}` is not an operator between two values", "", operator)
        right = children[2 * at + 2]
        if operator == "!" and isinstance(right, nodes.Prefixed) and right.operator == "!":
            raise Problem("between two values, GNU as reads `!!` as `^`", "write that", "!")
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
    return places.known_register(word)


def _call_target(children: Children) -> Operand:
    target = children[-1]
    return Place(BARE, target) if isinstance(target, Name) else places.known_register(target)


def build_call(node: str, children: Children, intel: bool) -> nodes.Call:
    if not all(isinstance(child, Operand) for child in children):
        raise Problem("an argument takes no `*`, mask or rounding")
    if node != "call":
        return nodes.Call(None, children, intel)
    target = children[0]
    if intel and isinstance(target, Place):
        target = places.intel_bare([target.value])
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


def _gas_directive(children: Children, intel: bool) -> nodes.Directive:
    arguments = children[1:]
    if intel:
        for argument in arguments[children[0].key in _STARTING_WITH_A_NAME :]:
            places.refuse_reserved_words(argument)
    if len(arguments) == 1 and isinstance(arguments[0], nodes.Tag) and not arguments[0].key:
        arguments.pop()
    return nodes.Directive(arguments)


def _all(children: Children) -> object:
    return children


def _directive(children: Children) -> object:
    return nodes.Directive(children)


BUILDERS: Final[dict[str, Callable[[Children], object]]] = {
    "att_index": _all,
    "att_memory": places.att_memory,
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
    "here": lambda children: nodes.Here(),
    "indirect": lambda children: Decorated(children[1], children[:1]),
    "initial": _all,
    "intel_bare": places.intel_bare,
    "intel_memory": places.intel_memory,
    "intel_segment": lambda children: _word_of(children[0]),
    "local": lambda children: nodes.Locals(children),
    "modified": lambda children: nodes.Modified(children[0], children[1].key.upper()),
    "offset": places.offset,
    "omitted": lambda children: nodes.Tag(""),
    "parameter": lambda children: nodes.Parameter(children[0], children[1]),
    "parameters": _all,
    "prefixed": lambda children: nodes.Prefixed(_operator(children[0]), children[1]),
    "register": places.plain_register,
    "register_atom": lambda children: (
        nodes.RegisterAtom(children[0].register) if children[0].register else nodes.Tag(children[0].key)
    ),
    "saved": _saved,
    "segmented": places.segmented,
    "signature": _signature,
    "sized": places.sized,
    "stack_register": lambda children: nodes.RegisterAtom(
        places.plain_register([_word_of(children[0]), children[1]])
    ),
    "strings": lambda children: Chain(children, ["+"] * (len(children) - 1)),
    "tag": lambda children: nodes.Tag(children[0].key),
    "type": lambda children: nodes.TypeName(children[0], children[1:]),
    "uses": _all,
}


def build(node: str, children: Children, start: i64) -> object:
    """`start` is an index into `tokens.STARTS`."""
    if start == GAS_INTEL and (node == "dollar" or node == "dollar_name"):
        raise Problem("in Intel syntax, GNU as takes no `$` before a register or a number", "", "$")
    builder = BUILDERS.get(node)
    if builder is not None:
        return builder(children)
    if node == "instruction":
        return build_instruction(children, start & 1 == 1, start >= 2)
    if node == "sized_without_ptr":
        return places.sized_without_ptr(children, start >= 2)
    if node == "gas_directive":
        return _gas_directive(children, start == GAS_INTEL)
    if node == "assignment":
        if start == GAS_INTEL:
            places.refuse_reserved_words(children[1])
        return nodes.Directive(children)
    if node == "chain":
        return build_chain(children, start >= 2)
    return build_call(node, children, start & 1 == 1)
