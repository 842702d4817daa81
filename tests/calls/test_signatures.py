"""Random signatures, called from AsmX into gcc's code and back. The C side judges every value."""

import random

import pytest

import asmx
from tests.support.linking import tool

TYPES = {f"{sign}{bits}": f"{'u' * (sign == 'u')}int{bits}_t" for sign in "iu" for bits in (8, 16, 32, 64)}
TYPES |= {"f32": "float", "f64": "double"}
LEGACY = ["ax", "bx", "cx", "dx", "si", "di"]
REGISTERS = [
    *({8: n.rstrip("x") + "l", 16: n, 32: "e" + n, 64: "r" + n} for n in LEGACY),
    *({8: f"r{n}b", 16: f"r{n}w", 32: f"r{n}d", 64: f"r{n}"} for n in range(8, 13)),
]
HEADER = """#include <stdint.h>
#include <stdarg.h>
#include <stdio.h>
#define CHECK(x) if (!(x)) printf("%s: %s\\n", __func__, #x);
"""


def random_value(rng, type):
    if type[0] == "f":
        return rng.choice([0, rng.randrange(-4000, 4000)]) / 8
    bits = int(type[1:])
    low = -(1 << bits - 1) if type[0] == "i" else 0
    return rng.choice([low, low + (1 << bits) - 1, 0, low + rng.getrandbits(bits)])


def in_c(type, value):
    return f"({TYPES[type]}){value if type[0] == 'f' else str(value) + 'ULL'}"


def place_arguments(rng, name, types, values, fixed):
    """The lines that put each value somewhere, and the operand that names each."""
    registers, vectors = rng.sample(REGISTERS[:6], 4) + REGISTERS[6:9], rng.sample(range(8), 5)
    rng.shuffle(registers)
    stores, loads, operands = [], [], []
    for at, (type, value) in enumerate(zip(types, values, strict=True)):
        variable = f"{name}_{at}"
        way = rng.choice(["constant", "variable", "register", "register", "pointer", "stack"])
        if at >= fixed and type not in ("i64", "u64") and (type != "f64" or way == "stack"):
            way = "variable"  # only that gives it a type
        if way == "register" and type[0] == "f" and vectors:
            operands.append(f"%xmm{vectors.pop()}")
            loads.append(f"@{'movss' if type == 'f32' else 'movsd'} ${variable}, {operands[-1]}")
        elif way in ("register", "pointer") and registers and type[0] != "f":
            register = registers.pop()
            operands.append(f"(%{register[64]})" if way == "pointer" else f"%{register[int(type[1:])]}")
            loads.append(f"@{'lea' if way == 'pointer' else 'movq'} {variable}(%rip), %{register[64]}")
        elif way == "stack":
            operands.append(f"{rng.choice([-1, 1]) * 8 * (at + 1)}(%rsp)")
            stores.append(f"@movq {variable}(%rip), %rax\n@mov %rax, {operands[-1]}")
        else:
            operands.append(str(value) if way == "constant" else f"${variable}")
    return "\n".join(stores + loads), operands


def random_case(rng, name):
    """AsmX and C in which `test_NAME` makes a call each way."""
    win64, variadic = rng.random() < 0.5, rng.random() < 0.3
    types = rng.choices(list(TYPES), [1] * 8 + [rng.choice([1, 8])] * 2, k=rng.randrange(1, 17))
    values = [random_value(rng, type) for type in types]
    fixed = 1 if variadic else len(types)
    types[0], values[0] = ("i64", 1) if variadic else (types[0], values[0])
    result = rng.choice(list(TYPES))
    answer = random_value(rng, result)
    setup, operands = place_arguments(rng, name, types, values, fixed)
    ours = [f"a{at}: {type}" for at, type in enumerate(types)]
    theirs = [f"{TYPES[type]} a{at}" for at, type in enumerate(types)]
    word, attribute, ms = ("win64", "__attribute__((ms_abi))", "ms_") if win64 else ("", "", "")
    more = ", ..." * variadic
    entries = [f"{name}_{at}: {type}({values[at]}), {name}_gap{at}: i8(-86)" for at, type in enumerate(types)]
    depth = rng.choice(
        ["", "@push %rax", "@mov $8, %eax\n@sub %rax, %rsp", "@xor %eax, %eax\n@sub %rax, %rsp"]
    )
    assembly = f"""
        @section data {{ {", ".join(entries)} }}
        @extern {word} c_{name}({", ".join(ours[:fixed])}{more}) -> {result}
        @fn pub out_{name} uses(%rbx, %r12) {{
          @sub $160, %rsp
          {depth}
          {setup}
          @mov %rsp, %r12
          @call c_{name}({", ".join(operands)})
          @cmp %rsp, %r12
          @je kept
          @ud2
        kept:
        }}
        @fn pub {word} in_{name}({", ".join(ours)}) -> {result} {{
          @local result: {result}
          @call c_{name}({", ".join(f"$a{at}" for at in range(len(types)))})
          @movq {"%xmm0" if result[0] == "f" else "%rax"}, %r11
          @mov %r11{ {"8": "b", "16": "w", "32": "d", "64": ""}[result[1:]] }, $result
          @return $result
        }}
    """
    checks = [f"CHECK(a{at} == {in_c(types[at], values[at])})" for at in range(fixed)]
    if variadic:
        checks.append(f"__builtin_{ms}va_list rest; __builtin_{ms}va_start(rest, a0);")
    for type, value in list(zip(types, values, strict=True))[fixed:]:
        promoted = "double" if type[0] == "f" else TYPES[type] if type[1:] in ("32", "64") else "int"
        checks.append(f"CHECK(va_arg(rest, {promoted}) == {in_c(type, value)})")
    c = f"""
        {attribute} {TYPES[result]} c_{name}({", ".join(theirs[:fixed])}{more}) {{
          CHECK((uintptr_t)__builtin_frame_address(0) % 16 == 0)
          {" ".join(checks)}
          return {in_c(result, answer)};
        }}
        {TYPES[result]} out_{name}(void);
        {attribute} {TYPES[result]} in_{name}({", ".join(theirs)});
        void test_{name}(void) {{
          CHECK(out_{name}() == {in_c(result, answer)})
          CHECK(in_{name}({", ".join(map(in_c, types, values))}) == {in_c(result, answer)})
        }}
    """
    return assembly, c


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("compiler", [("gcc", "-O0"), ("clang", "-O1")], ids=str)
def test_random_signatures(compiler, tmp_path):
    rng = random.Random(compiler[0])
    names = [f"case{number}" for number in range(150)]
    assembly, c = zip(*[random_case(rng, name) for name in names], strict=True)
    (tmp_path / "ours.o").write_bytes(asmx.compile("".join(assembly), "obj"))
    main = f'int main(void) {{ {" ".join(f"test_{name}();" for name in names)} puts("done"); }}'
    text = HEADER + "".join(c) + main
    tool(*compiler, tmp_path / "ours.o", "-x", "c", "-", "-o", tmp_path / "program", text=text)
    assert tool(tmp_path / "program") == "done\n"
