"""Generated programs. Each function takes a size, in lines unless it says otherwise, and gives the text."""

import random
from collections.abc import Iterator
from itertools import islice, product

_REGISTERS = ["rax", "rbx", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r12", "r13", "r14", "r15"]
_FUNCTION_LINES = 100
_LABEL_EVERY = 10
_VARIABLES = 200
# In AT&T and in Intel syntax, with a weight: roughly the mix that a C compiler writes.
_INSTRUCTIONS = [
    ("mov %{a}, %{b}", "mov {b}, {a}", 18),
    ("mov {offset}(%{a}), %{b}", "mov {b}, [{a} + {offset}]", 16),
    ("mov %{a}, {offset}(%{b})", "mov [{b} + {offset}], {a}", 10),
    ("mov ${number}, %{a}", "mov {a}, {number}", 7),
    ("lea {offset}(%{a}, %{b}, 8), %{a}", "lea {a}, [{a} + {b}*8 + {offset}]", 4),
    ("lea {variable}(%rip), %{a}", "lea {a}, [rip + {variable}]", 4),
    ("movzbq {offset}(%{a}), %{b}", "movzx {b}, byte ptr [{a} + {offset}]", 2),
    ("add ${number}, %{a}", "add {a}, {number}", 5),
    ("xor %{a}, %{b}", "xor {b}, {a}", 4),
    ("shl $3, %{a}", "shl {a}, 3", 2),
    ("cmp %{a}, %{b}\njl {label}", "cmp {b}, {a}\njl {label}", 5),
    ("test %{a}, %{a}\nje {label}", "test {a}, {a}\nje {label}", 6),
    ("call {function}", "call {function}", 7),
    ("movups {offset}(%{a}), %xmm0", "movups xmm0, [{a} + {offset}]", 2),
]


def _functions(lines: int, intel: bool) -> Iterator[tuple[str, list[str]]]:
    rng = random.Random(1)
    count = max(lines // _FUNCTION_LINES, 1)
    forms, weights = [each[intel] for each in _INSTRUCTIONS], [each[2] for each in _INSTRUCTIONS]
    for function in range(count):
        body = []
        blocks = _FUNCTION_LINES // _LABEL_EVERY
        for block in range(blocks):
            body.append(f"L{function}_{block}:")
            for form in rng.choices(forms, weights, k=_LABEL_EVERY - 2):
                body += form.format(
                    a=rng.choice(_REGISTERS),
                    b=rng.choice(_REGISTERS),
                    offset=8 * rng.getrandbits(5),
                    number=rng.getrandbits(rng.choice([4, 12])),
                    variable=f"v{rng.randrange(_VARIABLES)}",
                    label=f"L{function}_{rng.randrange(blocks)}",
                    function=f"f{rng.randrange(count)}",
                ).split("\n")
        yield f"f{function}", [*body, "ret"]


def ordinary(lines: int, intel: bool = False) -> str:
    """Many small functions that call each other. `main` does nothing, so the program also runs."""
    parts = ["@section data {", *(f"  v{n}: u64(0)" for n in range(_VARIABLES)), "}", "@fn main {}"]
    for name, body in _functions(lines, intel):
        parts.append(f"{'@function' if intel else '@fn'} pub naked {name} {{")
        parts += [line if line.endswith(":") else "  @" + line for line in body]
        parts.append("}")
    return "\n".join(parts) + "\n"


def ordinary_gas(lines: int, intel: bool = False) -> str:
    """The twin of `ordinary`, for GNU as."""
    parts = [".intel_syntax noprefix"] * intel + [".data", *(f"v{n}: .quad 0" for n in range(_VARIABLES))]
    parts.append(".text")
    for name, body in _functions(lines, intel):
        parts += [f".globl {name}", f"{name}:", *body]
    return "\n".join(parts) + "\n"


def _function(body: str) -> str:
    return f"@fn pub naked f {{\n{body}@ret\n}}\n"


def repeated(lines: int) -> str:
    return _function(f"@repeat i, {lines // 2} {{\n@add $i, %eax\n@mov %eax, i*4(%rdi)\n}}\n")


def written_out(lines: int) -> str:
    """What `repeated` expands to."""
    return _function("".join(f"@add ${i}, %eax\n@mov %eax, {i * 4}(%rdi)\n" for i in range(lines // 2)))


def macro_uses(lines: int) -> str:
    macro = "@macro clamp(value, most) {\n@cmp most, value\n@jle done\n@mov most, value\ndone:\n}\n"
    return macro + _function("".join(f"@clamp %{_REGISTERS[n % 12]}, ${n}\n" for n in range(lines // 4)))


def gas_macro_uses(lines: int) -> str:
    macro = ".macro clamp value, most\ncmp \\most, \\value\njle 1f\nmov \\most, \\value\n1:\n.endm\n"
    return macro + "".join(f"clamp %{_REGISTERS[n % 12]}, ${n}\n" for n in range(lines // 4))


def calls(lines: int) -> str:
    function = "@fn pub f{0}(a: i64, b: ptr) -> i64 {{\n@local c: u64\n@call f{1}($c, %rdi)\n@return $a\n}}\n"
    return "".join(function.format(n, n // 2) for n in range(lines // 5))


def data(lines: int) -> str:
    entries = (f'a{n}: u32({n}, {n * 3}, {n * 5}, 7)\ns{n}: str("text {n}\\n")\n' for n in range(lines // 2))
    return f"@section data {{\n{''.join(entries)}}}\n"


def gas_data(lines: int) -> str:
    entries = (f'.long {n}, {n * 3}, {n * 5}, 7\n.string "text {n}\\n"\n' for n in range(lines // 2))
    return ".data\n" + "".join(entries)


def huge_function(lines: int) -> str:
    step = "a{0}:\n@mov {1}(%rdi), %eax\n@add %eax, %edx\n@cmp %esi, %edx\n@jl a{2}\n@mov %edx, {1}(%rdi)\n"
    steps = lines // 6
    return _function("".join(step.format(n, n % 512 * 4, n + 1) for n in range(steps)) + f"a{steps}:\n")


def labels(count: int) -> str:
    return _function("".join(f"label{n}:\n@nop\n" for n in range(count)))


def gas_jump_chain(jumps: int) -> str:
    """Each jump just reaches its target until the next one grows, and the last is too far."""
    links = "".join(f"jmp .L{n + 1}\n.L{n}:\n.skip 124\n" for n in range(jumps))
    return f"{links}.skip 200\n.L{jumps}:\n"


def gas_distinct_shapes(lines: int) -> str:
    """No two lines are alike once their numbers are blanked."""
    mnemonics = [
        "add",
        "sub",
        "and",
        "or",
        "xor",
        "cmp",
        "adc",
        "sbb",
        "mov",
        "lea",
        "imul",
        "cmove",
        "cmovl",
    ]
    choices = list(product(mnemonics, ["", "8"], _REGISTERS, _REGISTERS, _REGISTERS, "1248"))
    random.Random(1).shuffle(choices)
    return "".join(f"{m} {d}(%{a}, %{b}, {s}), %{c}\n" for m, d, a, b, c, s in islice(choices, lines))


def brainfuck(loops: int) -> str:
    return "".join(f",[->{'+' * (n % 7 + 1)}<]>[.-]<" for n in range(loops))
