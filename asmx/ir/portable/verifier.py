"""What legal IR is. A fault here is a bug in asmx, never in the user's program."""

from collections.abc import Callable
from typing import Final

from asmx.ir.portable import ops
from asmx.ir.portable.dominators import Dominators
from asmx.ir.portable.model import INTERNAL, WIN64, Block, C, Data, Function, Module, Symbol, Value
from asmx.ir.portable.types import F64, I1, I32, I64, VOID, Type, integer_like, truth_of, vector


class InvalidIR(Exception):
    pass


def _bitwise(type: Type) -> bool:
    return not type.is_float and type is not VOID


def _integer(type: Type) -> bool:
    return not type.is_float and type.lane_bits >= 8


def _scalar(type: Type) -> bool:
    return _integer(type) and not type.is_vector


def _converts(source: Type, target: Type, floats: int) -> bool:
    return source.lanes == target.lanes and source.is_float + target.is_float == floats


def _callable(value: Value, args: list[Type]) -> bool:
    signature, callee = value.signature, value.args[0].symbol
    if (
        signature is None
        or args[0] is not I64
        or args[1 : len(signature.parameters) + 1] != signature.parameters
    ):
        return False
    if signature.convention == INTERNAL or _is_internal(callee):
        return isinstance(callee, Function) and callee.signature.key() == signature.key()
    results = signature.results
    types = args[1:] + results
    return (
        (signature.variadic or len(args) == len(signature.parameters) + 1)
        and (
            len(results) < 2
            or (signature.convention == C and len(results) == 2 and set(results) <= {I64, F64})
        )
        and not (signature.convention == WIN64 and any(type.is_vector for type in types))
        and all(type.bits == 128 if type.is_vector else type.bits >= 32 for type in types)
    )


def _is_internal(symbol: Symbol | None) -> bool:
    return isinstance(symbol, Function) and symbol.signature.convention == INTERNAL


def _is_result(value: Value) -> bool:
    signature = value.args[0].signature
    return signature is not None and signature.results[value.number] is value.type


# Whether a value `v` of type `t` may have args of the types `a`.
_FORMS: Final[dict[str, Callable[[Value, Type, list[Type]], bool]]] = {
    "integer": lambda v, t, a: _integer(t) and a == [t, t],
    "bitwise": lambda v, t, a: _bitwise(t) and a == [t, t],
    "division": lambda v, t, a: _scalar(t) and a == [t, t],
    "wide_division": lambda v, t, a: t is I64 and a == [t, t, t],
    "saturating": lambda v, t, a: t.lane_bits in (8, 16) and a == [t, t],
    "count": lambda v, t, a: _scalar(t) and a == [t],
    "swap": lambda v, t, a: _scalar(t) and t.bits > 8 and a == [t],
    "float_unary": lambda v, t, a: t.is_float and a == [t],
    "float": lambda v, t, a: t.is_float and a == [t, t],
    "float_ternary": lambda v, t, a: t.is_float and a == [t, t, t],
    "bitwise_compare": lambda v, t, a: _bitwise(a[0]) and a == [a[0], a[0]] and t is truth_of(a[0]),
    "integer_compare": lambda v, t, a: _integer(a[0]) and a == [a[0], a[0]] and t is truth_of(a[0]),
    "float_compare": lambda v, t, a: a[0].is_float and a == [a[0], a[0]] and t is truth_of(a[0]),
    "widen": lambda v, t, a: _converts(a[0], t, 0) and 0 < a[0].bits < t.bits,
    "narrow": lambda v, t, a: _converts(a[0], t, 0) and a[0].bits > t.bits,
    "int_to_float": lambda v, t, a: _converts(a[0], t, 1) and t.is_float and a[0].lane_bits >= 32,
    "float_to_int": lambda v, t, a: _converts(a[0], t, 1) and a[0].is_float and t.lane_bits >= 32,
    "float_resize": lambda v, t, a: _converts(a[0], t, 2) and a[0] is not t,
    "bitcast": lambda v, t, a: a[0].bits == t.bits and a[0] is not t,
    "select": lambda v, t, a: a[1:] == [t, t] and a[0] in (I1, truth_of(t)),
    "phi": lambda v, t, a: t is not VOID and a == [t] * len(a),
    "splat": lambda v, t, a: t.is_vector and a == [t.lane],
    "extract": lambda v, t, a: a[0].is_vector and t is a[0].lane and 0 <= v.number < a[0].lanes,
    "insert": lambda v, t, a: t.is_vector and a == [t, t.lane] and 0 <= v.number < t.lanes,
    "shuffle": lambda v, t, a: (
        a == [a[0], a[0]]
        and a[0].is_vector
        and t is vector(a[0].lane, len(v.numbers))
        and all(0 <= lane < 2 * a[0].lanes for lane in v.numbers)
    ),
    "permute": lambda v, t, a: t.is_vector and a == [t, integer_like(t)],
    "sign_mask": lambda v, t, a: t is I32 and a[0].is_vector and _integer(a[0]),
    "compound": lambda v, t, a: (
        _integer(t) and t.bits >= 128 and t.lane_bits in ops.COMPOUND_LANE_BITS[v.op] and a == [t, t]
    ),
    "float_choice": lambda v, t, a: t.is_float and t.bits >= 128 and a == [t, t],
    "load": lambda v, t, a: t.bits >= 8 and a == [I64],
    "store": lambda v, t, a: a == [I64, a[1]] and a[1].bits >= 8,
    "atomic": lambda v, t, a: _scalar(t) and a == [I64, t],
    "compare_swap": lambda v, t, a: (_scalar(t) or t is vector(I64, 2)) and a == [I64, t, t],
    "nothing": lambda v, t, a: not a,
    "call": lambda v, t, a: _callable(v, a),
    "result": lambda v, t, a: _is_result(v),
    "stack_arguments": lambda v, t, a: t is I64 and not a,
    "syscall": lambda v, t, a: 1 <= len(a) <= 7 and a == [I64] * len(a),
    "condition": lambda v, t, a: a == [I1],
    "switch": lambda v, t, a: _scalar(a[0]) and len(set(v.numbers)) == len(v.numbers),
    "return": lambda v, t, a: True,
}
_SUCCESSORS: Final = {ops.JUMP: 1, ops.BRANCH: 2, ops.SWITCH: 1}


def verify(module: Module) -> None:
    symbols = set(module.symbols())
    exported = [symbol.name for symbol in symbols if symbol.exported]
    _require(len(set(exported)) == len(exported), "two exports have one name")
    for data in module.data:
        _check_data(data, symbols)
    for alias in module.aliases:
        _require(alias.target in symbols and _addressable(alias.target), f"{alias.name} has a bad target")
        _require(isinstance(alias.target, Data | Function), f"{alias.name} names no data or function")
    for function in module.functions:
        try:
            _FunctionCheck(function, symbols).run()
        except InvalidIR as fault:
            raise InvalidIR(f"in {function.name}: {fault}") from None


def _require(condition: bool, fault: str) -> None:
    if not condition:
        raise InvalidIR(fault)


def _addressable(symbol: Symbol) -> bool:
    return not _is_internal(symbol.origin()[0])


def _check_data(data: Data, symbols: set[Symbol]) -> None:
    _require(len(data.contents) <= data.size, f"{data.name} is smaller than its contents")
    end = 0
    for relocation in sorted(data.relocations, key=lambda relocation: relocation.offset):
        place = f"the relocation at {data.name}+{relocation.offset}"
        _require(end <= relocation.offset <= data.size - relocation.size, f"{place} does not fit")
        _require(
            relocation.target in symbols and _addressable(relocation.target), f"{place} has a bad target"
        )
        _require(
            relocation.size == 8 or (relocation.size == 4 and relocation.base in symbols), f"{place}: size"
        )
        end = relocation.offset + relocation.size


class _FunctionCheck:
    def __init__(self, function: Function, symbols: set[Symbol]) -> None:
        self.function = function
        self.symbols = symbols
        self.homes: dict[Value, Block] = {}
        self.own_leaves = {*function.parameters, *function.slots, function.on_aarch64}

    def run(self) -> None:
        function = self.function
        _require(not function.exported or not _is_internal(function), "it is exported, but INTERNAL")
        self._check_edges()
        dominators = Dominators(function)
        for block in function.blocks:
            previous = None
            for value in block.phis + block.instructions:
                self._check_value(value, block, previous)
                if value.op is not ops.PHI:
                    for index in range(len(value.args)):
                        self._check_use(value, index, block, dominators)
                _require(value not in self.homes, f"{value} is there twice")
                self.homes[value] = block
                previous = value
        for block in function.blocks:
            for phi in block.phis:
                _require(len(phi.args) == len(block.predecessors), f"{phi} needs an arg for each predecessor")
                for index, source in enumerate(block.predecessors):
                    self._check_use(phi, index, source, dominators)

    def _check_edges(self) -> None:
        blocks = self.function.blocks
        _require(len(blocks) > 0 and not blocks[0].predecessors, "it has no proper entry block")
        forward = {(block, target) for block in blocks for target in block.successors}
        backward = [(source, block) for block in blocks for source in block.predecessors]
        _require(len(forward) == len(backward) and forward == set(backward), "the edges do not match")
        for index, block in enumerate(blocks):
            in_order = index == 0 or any(source.id < index for source in block.predecessors)
            _require(block.id == index and in_order, f"{block} is out of order or unreachable")
            _require(len(block.instructions) > 0, f"{block} is empty")
            last = block.instructions[-1]
            count = _SUCCESSORS.get(last.op, 0) + len(last.numbers)
            _require(len(block.successors) == count, f"{block} has the wrong number of successors")

    def _check_value(self, value: Value, block: Block, previous: Value | None) -> None:
        op, types, signature = value.op, [arg.type for arg in value.args], self.function.signature
        if op.kind == ops.LEAF or not _FORMS[op.form](value, value.type, types):
            raise InvalidIR(f"{value} cannot take {value.args}")
        if (op.kind == ops.TERMINATOR) != (value is block.instructions[-1]):
            raise InvalidIR(f"{block} must end with its only terminator, and has {value}")
        if op is ops.RESULT:
            call = previous.args[0] if previous is not None and previous.op is op else previous
            _require(call is value.args[0], f"{value} does not follow its call")
        elif op is ops.RETURN:
            _require(types == signature.results, f"it returns {types}")
        elif op is ops.TAIL_CALL and value.signature is not None:
            _require(value.signature.results == signature.results, "a tail call has other results")
        elif op is ops.STACK_ARGUMENTS:
            _require(signature.variadic, "it reads stack arguments, but is not variadic")

    def _check_use(self, user: Value, index: int, block: Block, dominators: Dominators) -> None:
        arg = user.args[index]
        if arg.symbol is not None:
            called = index == 0 and user.signature is not None
            valid = arg.symbol in self.symbols and (called or _addressable(arg.symbol))
        elif arg.op is ops.CONST:
            valid = 0 <= arg.number <= arg.type.ones
        elif arg.op.kind == ops.LEAF:
            valid = arg in self.own_leaves
        else:
            valid = arg in self.homes and dominators.dominates(self.homes[arg], block)
        if not valid:
            raise InvalidIR(f"{user} in {block} cannot see {arg}")
