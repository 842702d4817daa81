"""Seeded random modules of portable IR, each with the bytes that its `main` must write.

A program is made as trees and statements of our own, which are both run here and given to the builder,
so the builder's folding and SSA construction are under test too.
"""

import random
from typing import NamedTuple

from asmx.ir.portable import Builder, Module, Signature, ops
from asmx.ir.portable.model import C
from asmx.ir.portable.system import system_call
from asmx.ir.portable.types import F32, F64, I1, I8, I16, I32, I64, integer_like, truth_of
from tests.support import ir_reference as reference

STORABLE = [type for lane in (I8, I16, I32, I64, F32, F64) for type in lane.by_lanes.values()]
SCRATCH = 96


def _forms():
    """Every pure op with every choice of types: (op, result type, arg types)."""
    by_form = {}
    for op in ops.ALL:
        by_form.setdefault(op.form, []).append(op)
    for t in [I1, *STORABLE]:
        integer, scalar = not t.is_float and t is not I1, not t.is_vector
        shapes = [
            ("integer", integer, t, [t, t]),
            ("bitwise", not t.is_float, t, [t, t]),
            ("division", integer and scalar, t, [t, t]),
            ("wide_division", t is I64, t, [t, t, t]),
            ("saturating", t.lane_bits in (8, 16), t, [t, t]),
            ("count", integer and scalar, t, [t]),
            ("swap", integer and scalar and t is not I8, t, [t]),
            ("float_unary", t.is_float, t, [t]),
            ("float", t.is_float, t, [t, t]),
            ("float_ternary", t.is_float, t, [t, t, t]),
            ("bitwise_compare", not t.is_float, truth_of(t), [t, t]),
            ("integer_compare", integer, truth_of(t), [t, t]),
            ("float_compare", t.is_float, truth_of(t), [t, t]),
            ("select", True, t, [I1, t, t]),
            ("select", not scalar, t, [truth_of(t), t, t]),
            ("splat", not scalar, t, [t.lane]),
            ("extract", not scalar, t.lane, [t]),
            ("insert", not scalar, t, [t, t.lane]),
            ("permute", not scalar, t, [t, integer_like(t)]),
            ("float_choice", t.is_float and t.bits >= 128, t, [t, t]),
            ("sign_mask", integer and not scalar, I32, [t]),
        ]
        for s in [I1, *STORABLE]:
            kinds = (s.is_float, t.is_float) if s.lanes == t.lanes else None
            wide = min(s.lane_bits, t.lane_bits) >= 32
            shapes += [
                ("widen", kinds == (False, False) and s.bits < t.bits, t, [s]),
                ("narrow", kinds == (False, False) and s.bits > t.bits, t, [s]),
                ("int_to_float", kinds == (False, True) and wide, t, [s]),
                ("float_to_int", kinds == (True, False) and wide, t, [s]),
                ("float_resize", kinds == (True, True) and s is not t, t, [s]),
                ("bitcast", s.bits == t.bits and s is not t, t, [s]),
                ("shuffle", s.lane is t.lane and s.is_vector and t.is_vector, t, [s, s]),
            ]
        yield from ((op, result, args) for form, fits, result, args in shapes if fits for op in by_form[form])
        if integer and t.bits >= 128:
            yield from ((op, t, [t, t]) for op, bits in ops.COMPOUND_LANE_BITS.items() if t.lane_bits in bits)


FORMS = list(_forms())
SCALAR_FORMS = [form for form in FORMS if not any(type.is_vector for type in [form[1], *form[2]])]
_SPECIAL_FLOATS = [0.0, 0.5, 1.0, 1.5, 2.5, 2.0**23, 2.0**31, 2.0**52, 2.0**63, 3e38, 1e-45, float("inf")]
_MAKES_NANS = ("float", "float_unary", "float_ternary", "float_resize")
# The ops that most rules of the simplifier are about.
_COMMON = ("bitwise", "widen", "narrow", "bitwise_compare", "integer_compare", "select", "extract", "insert")


def random_lane(rng, type):
    width = type.lane_bits
    if rng.random() < 0.25 or type is I1:
        return rng.getrandbits(width)
    if type.is_float:
        near = reference.from_float(rng.choice([*_SPECIAL_FLOATS, rng.uniform(0, 99)]), width)
        return (near + rng.choice([0, 0, 1, -1]) ^ rng.getrandbits(1) << width - 1) % 2**width
    edge = rng.choice([0, 0, width, 2 ** (width - 1), 2 ** rng.randrange(width), 256, -256, 65536])
    return (edge + rng.choice([0, 0, -1, -1, 1])) % 2**width


def random_bits(rng, type):
    if rng.random() < 0.3:
        return reference.join(type, [random_lane(rng, type)] * type.lanes)
    return reference.join(type, [random_lane(rng, type) for _ in range(type.lanes)])


class Tree(NamedTuple):
    """An op on trees, or a leaf: "const" with its bits, or "variable" with its index."""

    op: object
    type: object
    args: tuple = ()
    detail: object = None

    def run(self, variables, memory):
        values = [arg.run(variables, memory) for arg in self.args]
        if self.op == "const":
            return self.detail
        if self.op == "variable":
            return variables[self.detail]
        if self.op is ops.LOAD:
            return int.from_bytes(memory[values[0] :][: self.type.size], "little")
        return reference.evaluate(self.op, self.type, [arg.type for arg in self.args], values, self.detail)

    def build(self, b, variables, memory):
        args = [arg.build(b, variables, memory) for arg in self.args]
        if self.op == "const":
            return b.function.constant(self.type, self.detail)
        if self.op == "variable":
            return b.get(variables[self.detail])
        if self.op is ops.LOAD:
            return b.load(self.type, b.add(memory, args[0]))
        if self.op is ops.SHUFFLE:
            return b.shuffle(*args, self.detail)
        value = b.pure(self.op, self.type, args, self.detail or 0)
        if self.op.form in _MAKES_NANS:
            return b.select(b.binary(ops.UNORDERED, value, value), b.const(self.type, 0), value)
        return value


def constant(type, bits):
    return Tree("const", type, (), bits)


def apply(rng, form, args):
    """A form on the given trees, kept away from what the IR leaves undefined."""
    op, type, types = form
    detail = None
    if op is ops.SHUFFLE:
        start, limit = rng.randrange(2) * type.lanes, types[0].lanes * rng.choice([1, 2])
        in_order = rng.random() < 0.4
        detail = [(start + lane) % limit if in_order else rng.randrange(limit) for lane in range(type.lanes)]
    elif op in (ops.EXTRACT, ops.INSERT):
        detail = rng.choice([0, rng.randrange(types[0].lanes)])
    elif op.form == "division":
        low = 2 if op in (ops.SDIV, ops.SREM) else 1
        unsafe = Tree(
            ops.ULT, I1, (Tree(ops.ADD, type, (args[1], constant(type, low - 1))), constant(type, low))
        )
        args = [args[0], Tree(ops.SELECT, type, (unsafe, constant(type, 3), args[1]))]
    elif op is ops.UDIV_WIDE:
        divisor = Tree(ops.UMAX, type, (args[2], constant(type, 1)))
        args = [Tree(ops.UREM, type, (args[0], divisor)), args[1], divisor]
    return Tree(op, type, tuple(args), detail)


def storable(tree):
    return Tree(ops.ZEXT, I8, (tree,)) if tree.type is I1 else tree


class Case:
    """`module` writes `expected` to standard output. It needs no library."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.module = Module(f"random {seed}")
        self.expected = bytearray()
        self._labels = []
        self.output = self.module.add_data("output", 0)
        self.main = Builder(self.module.add_function("main", Signature([], [I32], C), exported=True))

    def check(self, output):
        for start, end, label in self._labels:
            got, wanted = output[start:end], self.expected[start:end]
            assert got == wanted, (
                f"{self.module.name}, {label}: got {got[::-1].hex()}, not {wanted[::-1].hex()}"
            )
        assert len(output) == len(self.expected)

    def expect(self, type, bits, label):
        """Gives the offset in the output at which the module must put this value."""
        start = len(self.expected)
        self.expected += bits.to_bytes(type.size, "little")
        self._labels.append((start, len(self.expected), label))
        return start

    def finish(self):
        b, self.output.size = self.main, len(self.expected)
        system_call(b, "write", [1, b.address(self.output), len(self.expected)])
        b.return_([b.const(I32, 0)])
        b.finish()
        return self

    def opaque(self, type, bits):
        """A value in `main` that no compiler can know."""
        stored = I8 if type is I1 else type
        data = self.module.add_data("input", stored.size, bits.to_bytes(stored.size, "little"))
        return self.main.trunc(self.main.load(stored, self.main.address(data), volatile=True), type)

    def add_form(self, form, rows):
        """A loop that tries one form on rows of boundary values. Some of its args may be constants."""
        rng, (op, type, types) = self.rng, form
        offsets = [sum(arg.size for arg in types[:index]) for index in range(len(types) + 1)]
        args = [
            Tree(ops.LOAD, I8 if t is I1 else t, (constant(I64, offsets[i]),)) for i, t in enumerate(types)
        ]
        args = [Tree(ops.TRUNC, I1, (arg,)) if t is I1 else arg for arg, t in zip(args, types, strict=True)]
        trees = [apply(rng, form, args)]
        for chosen in [*range(len(args)), None]:
            mixed = [
                constant(a.type, random_bits(rng, a.type)) if chosen in (i, None) else a
                for i, a in enumerate(args)
            ]
            trees.append(apply(rng, form, mixed))
        trees = [storable(tree) for tree in trees]
        table, start = b"", len(self.expected)
        for _ in range(rows):
            values = [random_bits(rng, arg) for arg in types]
            if len(types) > 1 and types[0] is types[1] and rng.random() < 0.2:
                values[1] = values[0]
            row = b"".join(bits.to_bytes(arg.size, "little") for bits, arg in zip(values, types, strict=True))
            table += row
            for tree in trees:
                self.expect(tree.type, tree.run([], row), f"{tree} on {[hex(bits) for bits in values]}")

        b = Builder(self.module.add_function(f"{op}_{type}", Signature([I64], [], C), exported=True))
        b.function.name += f"_{len(self.module.functions)}"
        source, target, loop, done = (
            b.variable(I64, "row"),
            b.variable(I64, "out"),
            b.new_block(),
            b.new_block(),
        )
        b.set(source, b.function.parameters[0])
        b.set(target, b.address(self.output, start))
        b.jump(loop)
        b.switch_to(loop)
        for tree in trees:
            b.store(b.get(target), tree.build(b, [], b.get(source)))
            b.set(target, b.add(b.get(target), tree.type.size))
        b.set(source, b.add(b.get(source), offsets[-1]))
        b.branch(b.ult(b.get(target), b.address(self.output, len(self.expected))), loop, done)
        b.switch_to(done)
        b.return_([])
        b.finish()
        self.main.call(b.function, [self.main.address(self.module.add_data("rows", len(table), table))])

    def add_program(self, program):
        """Calls a RandomFunction, and writes out its results and its memory."""
        b, rng = self.main, self.rng
        memory = bytearray(rng.randbytes(SCRATCH))
        scratch = b.address(self.module.add_data("scratch", SCRATCH, bytes(memory)))
        values = [random_bits(rng, type) for type in program.types]
        args = [self.opaque(type, bits) for type, bits in zip(program.types, values, strict=True)]
        results = b.call(program.build(self.module), [scratch, *args])
        name = f"function {len(self.module.functions)}"
        program.run(values, memory)
        for index, result in enumerate(results):
            result = b.zext(result, I8) if result.type is I1 else result
            b.store(
                b.address(self.output, self.expect(result.type, values[index], f"{name}, {index}")), result
            )
        for at in range(0, SCRATCH, 8):
            place = self.expect(I64, int.from_bytes(memory[at : at + 8], "little"), f"{name}, memory {at}")
            b.store(b.address(self.output, place), b.load(I64, b.add(scratch, at)))


class RandomFunction:
    """Variables, memory and any graph of blocks, irreducible loops included. Jumps backwards use up fuel."""

    def __init__(self, rng, blocks, forms):
        self.rng = rng
        extra = rng.sample(sorted({form[1] for form in forms}, key=str), 2)
        self.types = [I64, I64, I64, I32, I32, I8, I1, *extra]
        self.makers = {}
        for form in forms:
            if all(type in self.types or not type.is_vector or rng.random() < 0.2 for type in form[2]):
                common = form[0].form in _COMMON or form[0] in (
                    ops.ADD,
                    ops.SUB,
                    ops.SHL,
                    ops.LSHR,
                    ops.SHUFFLE,
                )
                self.makers.setdefault(form[1], []).extend([form] * (4 if common else 1))
        self.blocks = [self._block(index, blocks) for index in range(blocks)]

    def _block(self, index, count):
        rng = self.rng
        statements = []
        for _ in range(rng.choice([0, 1, 2, 4])):
            variable = rng.randrange(len(self.types))
            tree = self.tree(self.types[variable], rng.randrange(4))
            if variable == 0:
                tree = Tree(ops.ZEXT, I64, (self.tree(I32, 2),))
            statements.append((variable, tree) if rng.random() < 0.7 else (self.offset(), storable(tree)))
        ways = rng.choice([1, 2, 2, 2, 4])
        targets = [
            min(count, max(0, index + rng.choice([1, 1, 1, 2, 2, 3, 5, 0, -1, -3]))) for _ in range(ways)
        ]
        chooser = Tree(ops.AND, I32, (self.tree(I32, 1), constant(I32, 3))) if ways > 2 else self.tree(I1, 2)
        return statements, chooser, targets

    def offset(self):
        if self.rng.random() < 0.7:
            return constant(I64, self.rng.choice([0, 1, 8, 8, 16, 40]))
        return Tree(ops.AND, I64, (self.tree(I64, 0), constant(I64, 63)))

    def tree(self, type, depth):
        rng = self.rng
        if depth and type in self.makers:
            form = rng.choice(self.makers[type])
            args = [self.tree(arg, rng.randrange(depth)) for arg in form[2]]
            if form[2][0] is form[2][-1] and rng.random() < 0.05:
                args[-1] = args[0]
            return apply(rng, form, args)
        variables = [index for index, other in enumerate(self.types) if other is type]
        if variables and rng.random() < 0.65:
            return Tree("variable", type, (), rng.choice(variables))
        if type is not I1 and rng.random() < 0.4:
            return Tree(ops.LOAD, type, (self.offset(),))
        return constant(type, random_bits(rng, type))

    def run(self, variables, memory):
        index, fuel = 0, len(self.blocks)
        variables[0] = variables[3]  # Variable 0 is like a register that only 32-bit instructions write.
        while index < len(self.blocks):
            statements, chooser, targets = self.blocks[index]
            for place, tree in statements:
                bits = tree.run(variables, memory)
                if isinstance(place, Tree):
                    at = place.run(variables, memory)
                    memory[at : at + tree.type.size] = bits.to_bytes(tree.type.size, "little")
                else:
                    variables[place] = bits
            target = targets[chooser.run(variables, memory) % len(targets)]
            fuel -= target <= index
            index = target if target > index or fuel > 0 else index + 1

    def build(self, module):
        b = Builder(module.add_function("random", Signature([I64, *self.types], self.types)))
        memory, *parameters = b.function.parameters
        variables = [b.variable(type, self.rng.choice(["a", "b", "c", ""])) for type in self.types]
        fuel = b.variable(I32, "fuel")
        for variable, value in zip(
            [fuel, *variables], [b.const(I32, len(self.blocks)), *parameters], strict=True
        ):
            b.set(variable, value)
        b.set(variables[0], b.zext(parameters[3], I64))
        blocks = [b.new_block(cold=self.rng.random() < 0.1) for _ in range(len(self.blocks) + 1)]
        b.jump(blocks[0])
        for index, (statements, chooser, targets) in enumerate(self.blocks):
            b.switch_to(blocks[index])
            for place, tree in statements:
                value = tree.build(b, variables, memory)
                if isinstance(place, Tree):
                    b.store(b.add(memory, place.build(b, variables, memory)), value)
                else:
                    b.set(variables[place], value)
            ways = [blocks[target] if target > index else b.new_block() for target in targets]
            if len(ways) > 2:
                b.switch(chooser.build(b, variables, memory), dict(enumerate(ways[:-1])), ways[-1])
            else:
                b.branch(chooser.build(b, variables, memory), ways[-1], ways[0])
            for way, target in zip(ways, targets, strict=True):
                if target <= index:
                    b.switch_to(way, sealed=True)
                    b.set(fuel, b.sub(b.get(fuel), 1))
                    b.branch(b.sle(b.get(fuel), 0), blocks[index + 1], blocks[target])
        b.switch_to(blocks[-1])
        b.return_([b.get(variable) for variable in variables])
        b.finish()
        return b.function


def sample_forms(seed, each):
    """For every op, `each` of its forms."""
    rng, by_op = random.Random(seed), {}
    for form in FORMS:
        by_op.setdefault(form[0], []).append(form)
    return [form for forms in by_op.values() for form in rng.sample(forms, min(each, len(forms)))]


def operations_case(seed, forms, rows=12):
    """Each of the given FORMS alone, on boundary values."""
    case = Case(seed)
    for form in forms:
        case.add_form(form, rows)
    return case.finish()


def programs_case(seed, functions=10, blocks=10, forms=FORMS):
    """Functions of many blocks, which mix the given FORMS."""
    case = Case(seed)
    for _ in range(functions):
        case.add_program(RandomFunction(case.rng, blocks, forms))
    return case.finish()
