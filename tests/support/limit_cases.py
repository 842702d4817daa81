"""Programs on both sides of each limit of docs/limits.md. A file's name says what it tries."""

from collections.abc import Callable
from typing import NamedTuple


class Case(NamedTuple):
    """`refusal` is a part of the error's message, or empty if the program is sound."""

    text: Callable[[], str]
    refusal: str = ""


def main(body):
    return f"@fn main {{\n{body}\n}}\n"


def data(entries):
    return f"@section data {{\n{entries}\n}}\n"


def lines(pattern, count):
    """In the pattern, `#` is the line's number and `^` the next."""
    return "".join(pattern.replace("#", str(at)).replace("^", str(at + 1)) + "\n" for at in range(count))


def nested(opening, inside, closing, depth):
    return f"{opening}\n" * depth + f"{inside}\n" + f"{closing}\n" * depth


def doubled(times):
    return '@const S0 = "a"\n' + lines("@const S^ = S# + S#", times)


def recursion(steps, start):
    return f"@macro m(n) {{ @if n > 0 {{ {steps} }} @else {{ @nop }} }}\n" + main(f"@m {start}")


def gas_recursion(steps, start):
    return f".macro m n\n.if \\n > 0\n{steps}\n.else\nnop\n.endif\n.endm\nm {start}\n"


def shared_blocks(count):
    blocks = lines("@label b# { @goto b^ }", count) + f"@label b{count} {{}}\n"
    return blocks + lines("@function f# { @goto b0 }", count)


def gas_deep(inside):
    return nested(".if 1", inside, ".endif", 16)


# These take the tests little time.
QUICK = {
    "operators_below.asmx": Case(lambda: main(f"@mov ${'-' * 190}1, %eax")),
    "operators.asmx": Case(lambda: main(f"@mov ${'-' * 500}1, %eax"), "limit of 200"),
    "operators_below.s": Case(lambda: f".long {'1+(' * 190}1{')' * 190}"),
    "operators.s": Case(lambda: f".long {'1+(' * 500}1{')' * 500}", "limit of 200"),
    "shift_below.asmx": Case(lambda: main("@mov $1 << 4095 >> 4095, %eax")),
    "shift.asmx": Case(lambda: main("@mov $1 << (1 << 40), %eax"), "between 0 and 4096"),
    "shift.s": Case(lambda: ".quad 1 << (1 << 40)", "between 0 and 63"),
    "product.asmx": Case(lambda: main("@mov $(1 << 4000) * (1 << 4000), %eax"), "limit of 4096 bits"),
    "digits.asmx": Case(lambda: main(f"@mov ${'9' * 5000}, %eax"), "at most 4096 digits"),
    "blocks_below.asmx": Case(lambda: main(nested("@if 1 {", "@nop", "}", 1000))),
    "blocks.asmx": Case(lambda: main(nested("@if 1 {", "@nop", "}", 1001)), "limit of 1000"),
    "blocks.s": Case(lambda: nested(".if 1", "nop", ".endif", 5000), "limit of 1000"),
    "recursion_below.asmx": Case(lambda: "@const N = 499\n" + recursion("@m n - 1", "N")),
    "recursion.asmx": Case(lambda: "@macro m() { @m }\n" + main("@m"), "limit of 1000"),
    "recursion.s": Case(lambda: ".macro m\nm\n.endm\nm\n", "limit of 1000"),
    "tree.asmx": Case(lambda: recursion("@m n - 1; @m n - 1", 40), "growing toward"),
    "cubed.asmx": Case(lambda: main(nested("@repeat 1000 {", "@nop", "}", 3)), "limit of"),
    "empty_cubed.asmx": Case(lambda: main(nested("@repeat 1000 {", "@repeat 0 {}", "}", 3)), "limit of"),
    "doubling_macros.asmx": Case(
        lambda: "@macro m0() {}\n" + lines("@macro m^() { @m#; @m# }", 40) + main("@m40"), "limit of"
    ),
    "laughs.asmx": Case(
        lambda: "@macro m0() { @nop }\n" + lines(f"@macro m^() {{{' @m#;' * 10} }}", 9) + main("@m9"),
        "limit of",
    ),
    "uses.asmx": Case(lambda: "@macro m() { @nop }\n" + main("@repeat 1500000 { @m }"), "1,500,000 uses"),
    "wide_argument.asmx": Case(lambda: f"@macro m(a) {{ @m a{' + a' * 99} }}\n" + main("@m 1"), "256 KiB"),
    "count.asmx": Case(lambda: main("@repeat i, 1 << 40 { @nop }"), "10,000,000 statements"),
    "unused_nest.asmx": Case(lambda: main("@repeat 9 { @if 0 { @repeat i, 9000000 { @nop; @nop } } }")),
    "count.s": Case(lambda: ".rept 1 << 40\nnop\n.endr\n", "10,000,000 statements"),
    "long_body.asmx": Case(lambda: main(f"@repeat 9000000 {{{'@a;' * 9}}}"), "10,000,000 statements"),
    "long_body.s": Case(lambda: f".rept 9000000\n{'a;' * 13}\n.endr\n", "10,000,000 statements"),
    "empty_repeats.asmx": Case(lambda: main("@repeat 999 { @repeat 6000000 {} }")),
    "growing.s": Case(lambda: gas_deep(f".rept 9000\nnop /*{' ' * 1000}*/\n.endr"), "8 MiB"),
    "same_error.asmx": Case(lambda: main("@repeat 20000 { @mov $1 / 0, %eax }"), "division by zero"),
    "cycle.asmx": Case(lambda: "@const A = B\n@const B = A\n" + main("@mov $A, %eax"), "A -> B -> A"),
    "cycle.s": Case(lambda: "a = b\nb = a\n.long a\n", "depends on itself"),
    "cyclic_structs.asmx": Case(lambda: "@struct A { b: B[2] }\n@struct B { a: A }", "A -> B -> A"),
    "cyclic_size.asmx": Case(lambda: data("a: u8[sizeof(a)]"), "a -> a"),
    "cyclic_include.asmx": Case(lambda: '@include "cyclic_include.asmx"\n' + main("")),
    "cyclic_include.s": Case(lambda: '.include "cyclic_include.s"', "limit of 1000"),
    "string_below.asmx": Case(lambda: doubled(20) + data("s: str(S20)")),
    "string.asmx": Case(lambda: doubled(60) + data("s: str(S60)"), "limit of 1 MiB"),
    "doubling_structs.asmx": Case(
        lambda: "@struct S0 { a: u8 }\n" + lines("@struct S^ { a: S#, b: S# }", 40), "limit of 2 GiB"
    ),
    "doubling_empty_structs.asmx": Case(
        lambda: "@struct S0 {}\n" + lines("@struct S^ { a: S#, b: S# }", 60) + data("a: S60(1)"),
        "more values",
    ),
    "dimensions_below.asmx": Case(lambda: data(f"a: u8{'[1]' * 200}(7)")),
    "dimensions.asmx": Case(lambda: data(f"a: u8{'[1]' * 201}"), "limit of 200"),
    "variable_below.asmx": Case(lambda: "@section bss { a: u8[(1 << 31) - 1] }"),
    "variable.asmx": Case(lambda: "@section bss { a: u8[1 << 31] }", "limit of 2 GiB"),
    "locals_below.asmx": Case(lambda: main("@local a: u8[(1 << 30) - 16]")),
    "locals.asmx": Case(lambda: main("@local a: u8[1 << 30]"), "limit of 1 GiB"),
    "align_below.asmx": Case(lambda: main("@nop\n@align 1 << 21")),
    "align.asmx": Case(lambda: main("@align 1 << 22"), "up to 2097152"),
    "align_below.s": Case(lambda: ".bss\n.zero 1\n.p2align 30"),
    "align.s": Case(lambda: ".bss\n.zero 1\n.balign 1 << 31", "alignment"),
    "data.asmx": Case(lambda: data("s: u8[2000000000](1)"), "limit of 512 MiB"),
    "aligned_data.asmx": Case(lambda: main("@repeat 300 { @nop; @align 1 << 21 }"), "limit of 512 MiB"),
    "fill.s": Case(lambda: ".fill 1 << 40, 8, 1\n", "limit of 512 MiB"),
    "origin.s": Case(lambda: ".org 1 << 40\n", "limit of 512 MiB"),
    "zeros_below.s": Case(lambda: ".bss\n.zero (1 << 46) - 1"),
    "zeros.s": Case(lambda: ".bss\n.zero 1 << 45\n.zero 1 << 45\n.zero 1 << 45", "64 TiB"),
    "prefixes.s": Case(lambda: "rep " * 1000 + "ret", "more than 14 prefixes"),
    "loops.b": Case(lambda: "[" * 50_001, "limit of 50,000"),
    "source.b": Case(lambda: " " * ((16 << 20) + 1), "limit of 16 MiB"),
}

_MANY = 100_000
_LONG = 10_000_000

SLOW = {
    "parentheses.asmx": Case(lambda: main(f"@mov ${'(' * _MANY}1{')' * _MANY}, %eax")),
    "unclosed.asmx": Case(lambda: main(f"@mov ${'(' * _MANY}"), "expected"),
    "sum.asmx": Case(lambda: main(f"@mov $1{'+1' * _MANY}, %eax")),
    "sum_of_labels.s": Case(lambda: f"a: jmp b\nb: .long 0{'+(b-a)' * _MANY}"),
    "braces.asmx": Case(lambda: "@if 1 {" * _MANY, "never closed"),
    "many_blocks.asmx": Case(lambda: main(nested("@if 1 {", "@nop", "}", _MANY)), "limit of 1000"),
    "blocks_below.s": Case(lambda: nested(".if 1", "nop", ".endif", 1000)),
    "repeats_below.asmx": Case(lambda: main(nested("@repeat 1 {", "@nop", "}", 1000))),
    "error_in_repeats.asmx": Case(lambda: main(nested("@repeat 1 {", "@bad", "}", 1000)), "`bad`"),
    "repeats.asmx": Case(lambda: main(nested("@repeat 1 {", "@nop", "}", _MANY)), "limit of"),
    "repeats_below.s": Case(lambda: nested(".rept 1", "nop", ".endr", 1000)),
    "label_blocks.asmx": Case(
        lambda: (
            lines("@label b# { @goto b^; @nop", 2000) + "@label b2000 {}" + "}" * 2000 + "@function main {}"
        )
    ),
    "shared_blocks_below.asmx": Case(lambda: shared_blocks(340)),
    "shared_blocks.asmx": Case(lambda: shared_blocks(5000), "250,000 statements"),
    "included_often.s": Case(lambda: f'/*{" " * _LONG}*/ .include "included_often.s"', "limit of 1 GiB"),
    "included_lines.s": Case(lambda: '.include "included_lines.s"\n' + "nop\n" * _MANY, "limit of"),
    "count_below.asmx": Case(lambda: main("@repeat 10000000 { @nop }")),
    "count_below.s": Case(lambda: ".rept 10000000\nnop\n.endr\n"),
    "named_cubed.asmx": Case(
        lambda: "@const N = 1000\n" + main(nested("@repeat N {", "@nop", "}", 3)), "limit of"
    ),
    "cubed.s": Case(lambda: nested(".rept 1000", "nop", ".endr", 3), "limit of"),
    "empty_cubed.s": Case(lambda: nested(".rept 1000", ".rept 0\n.endr", ".endr", 3), "limit of"),
    "empty_repeats.s": Case(lambda: ".rept 999\n.rept 6000000\n.endr\n.endr"),
    "uses_below.asmx": Case(lambda: "@macro m() { @nop }\n" + main("@repeat 1499999 { @m }")),
    "uses.s": Case(lambda: ".macro m a\nnop\n.endm\n.rept 1500000\nm 1\n.endr", "1,500,000 uses"),
    "deep.s": Case(lambda: gas_deep(".rept 100001\n.rept 0\n.endr\n.endr"), "100,000 uses"),
    "tree_below.asmx": Case(lambda: recursion("@m n - 1; @m n - 1", 15)),
    "fibonacci_below.asmx": Case(lambda: recursion("@m n - 1; @m n - 2", 22)),
    "wide_tree_below.asmx": Case(lambda: recursion("@repeat 20 { @m n - 1 }", 4)),
    "pairs_below.asmx": Case(
        lambda: "@macro m(n, k) { @if k > 0 && n > 0 { @m n - 1, k; @m n - 1, k - 1 } }\n" + main("@m 200, 2")
    ),
    "low_tree.asmx": Case(lambda: recursion("@m n - 1; @m n - 1", 20), "limit of"),
    "fibonacci.asmx": Case(lambda: recursion("@m n - 1; @m n - 2", 60), "limit of"),
    "wide_tree.asmx": Case(lambda: recursion("@repeat 30 { @m n - 1 }", 7), "limit of"),
    "tree.s": Case(lambda: gas_recursion('m "(\\n-1)"\nm "(\\n-1)"', 40), "limit of"),
    "doubling_argument.asmx": Case(lambda: "@macro m(a) { @m a + a }\n" + main("@m 1"), "256 KiB"),
    "doubling_argument.s": Case(lambda: ".macro m a\nm \\a\\a\n.endm\nm 1", "256 KiB"),
    "many_same_errors.asmx": Case(lambda: main("@repeat 9000000 { @mov $1 / 0, %eax }"), "division by zero"),
    "many_same_errors.s": Case(lambda: ".rept 9000000\nbad\n.endr", "`bad`"),
    "constants.asmx": Case(lambda: lines("@const C# = C^", _MANY) + f"@const C{_MANY} = 1"),
    "long_cycle.asmx": Case(lambda: lines("@const C# = C^", _MANY) + f"@const C{_MANY} = C0", "itself"),
    "symbols.s": Case(lambda: lines("c# = c^ + 1", _MANY) + f"c{_MANY} = 1\n.long c0"),
    "long_cycle.s": Case(lambda: lines("c# = c^ + 1", _MANY) + f"c{_MANY} = c0\n.long c0", "itself"),
    "wide_constant.asmx": Case(
        lambda: f"@const A = 0{lines(' + C#', _MANY).replace(chr(10), '')}\n" + lines("@const C# = 1", _MANY)
    ),
    "wide_struct.asmx": Case(
        lambda: f"@struct A {{\n{lines('m#: u8[C#]', _MANY)}}}\n" + lines("@const C# = 1", _MANY)
    ),
    "nested_structs.asmx": Case(
        lambda: lines("@struct S# { a: S^ }", _MANY) + f"@struct S{_MANY} {{ a: u8 }}\n" + data("a: S0(1)")
    ),
    "many_dimensions.asmx": Case(lambda: data(f"a: u8{'[1]' * _MANY}"), "limit of 200"),
    "many_strings.asmx": Case(lambda: doubled(19) + lines('@const T# = S19 + "#"', 10_000), "limit of"),
    "copied_strings.asmx": Case(lambda: doubled(20) + data(lines("s#: str(S20)", 10_000)), "limit of"),
    "copied_file.asmx": Case(lambda: data(lines('s#: embed("copied_file.asmx")', 20_000)), "limit of"),
    "copied_file.s": Case(lambda: lines('.incbin "copied_file.s"', 20_000), "limit of"),
    "data_below.asmx": Case(lambda: data("s: u8[511 << 20](1)")),
    "arguments.asmx": Case(lambda: main(f"@call main(1{', %eax' * _MANY})")),
    "parameters.asmx": Case(lambda: f"@fn f({lines('p#: u8,', _MANY)} last: u8) {{}}"),
    "operands.asmx": Case(lambda: main(f"@add $1{', %eax' * _MANY}"), "operand"),
    "long_operand.asmx": Case(lambda: "@macro m(a) { @push a }\n" + main(f"@m $1{' + 1' * 5 * _MANY}")),
    "long_name.asmx": Case(lambda: main(f"{'a' * _LONG}: @jmp {'a' * _LONG}")),
    "long_typo.asmx": Case(lambda: main(f"{'ab' * _MANY}: @jmp {'ba' * _MANY}"), "not defined"),
    "long_mnemonic.s": Case(lambda: "a" * _LONG, "unknown"),
    "dotted_name.asmx": Case(lambda: main(f"@jmp main{'.a' * _LONG}"), "no label"),
    "many_typos.asmx": Case(
        lambda: main(lines("label#:", 2 * _MANY) + lines("@jmp lable#", 200)), "not defined"
    ),
    "long_string.asmx": Case(lambda: data(f's: str("{"ab" * _LONG}")')),
    "errors_in_long_line.asmx": Case(
        lambda: main(f"{'@mov $1 / 0, %eax; ' * 200};; {' x' * 2 * _LONG}"), "zero"
    ),
    "loops_below.b": Case(lambda: ",[>" * 50_000 + ".<]" * 50_000),
    "source_below.b": Case(lambda: "+>-<" * (4 << 20)),
    "unmatched.b": Case(lambda: "[]" * (4 << 20) + "]", "unmatched"),
    "code_below.vvmc": Case(lambda: "NOP\n" * 65_126),
    "code.vvmc": Case(lambda: "NOP\n" * 65_127, "65,128 bytes"),
    "operands.vvmc": Case(lambda: "ADD" + " 1" * 10 * _MANY, "unexpected"),
    "long_name.vvmc": Case(lambda: f"JMP {'a' * _LONG}\n{'a' * _LONG}:"),
    "many_typos.vvmc": Case(lambda: lines("label#:", _MANY) + lines("JMP lable#", 200), "no label"),
}
