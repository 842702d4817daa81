"""The types, macros and helpers at the top of the file. Asking for one is what puts it there."""

from typing import Final

from asmx.backends.c import helpers
from asmx.backends.hosts import X86_FEATURES
from asmx.ir.portable.model import WIN64, Signature
from asmx.ir.portable.ops import Op
from asmx.ir.portable.types import I1, I8, I64, Type, integer_like

_FIXED: Final = {
    "COLD": "#define COLD __attribute__((__cold__, __noinline__))",
    "IN_ORDER": (
        "#ifdef __clang__\n#define IN_ORDER\n#else\n#define IN_ORDER __attribute__((__no_reorder__))\n#endif"
    ),
    "ON_AARCH64": "#ifdef __aarch64__\n#define ON_AARCH64 1\n#else\n#define ON_AARCH64 0\n#endif",
    "OPAQUE": (
        "/* clang takes a choice by `x < constant` for a minimum, and then mixes up zeros and NaNs. */\n"
        "#ifdef __clang__\n"
        '__attribute__((__weak__, __visibility__("hidden"))) float asmx_float_zero = 0;\n'
        "#define OPAQUE(number) ((number) + asmx_float_zero)\n"
        "#else\n#define OPAQUE(number) (number)\n#endif"
    ),
    "UNOPTIMIZED": (
        "#ifdef __clang__\n#define UNOPTIMIZED __attribute__((__optnone__))\n"
        '#else\n#define UNOPTIMIZED __attribute__((__optimize__("O0")))\n#endif'
    ),
    "UNUSED": "#define UNUSED __attribute__((__unused__))",
    "VOLATILE": "#define VOLATILE(place) (*(volatile __typeof__(place) *)&(place))",
    "WIN64": "#ifdef __x86_64__\n#define WIN64 __attribute__((__ms_abi__))\n#else\n#define WIN64\n#endif",
    "unlikely": "#define unlikely(condition) __builtin_expect(condition, 0)",
    "asmx_callee": "static inline u64 asmx_callee(u64 address) { return address; } /* hides its type */",
    "asmx_zero": (
        "/* Keeps the compiler from judging an address by the size of a section's first piece. */\n"
        "#ifndef __clang__ /* which sees through a weak constant */\nconst\n#endif\n"
        'u64 asmx_zero __attribute__((__weak__, __visibility__("hidden"))) = 0;'
    ),
}
# These speak of what the program does, or of C's headers, which it never saw.
_CLANG_WARNINGS: Final = [
    "unknown-warning-option", "incompatible-library-redeclaration", "builtin-requires-header",
    "incomplete-setjmp-declaration", "infinite-recursion", "psabi", "tautological-compare",
    "division-by-zero",
]  # fmt: skip
_GCC_WARNINGS: Final = [
    "pragmas", "builtin-declaration-mismatch", "array-bounds", "stringop-overflow", "uninitialized",
    "maybe-uninitialized", "infinite-recursion", "psabi", "tautological-compare", "type-limits",
    "bool-compare", "bool-operation", "int-in-bool-context", "div-by-zero",
    "sign-compare",  # gcc turns `byte ^ 0xff` into `~byte`, and then warns of that
]  # fmt: skip
_TUNED_X86: Final = "defined __x86_64__ && !defined ASMX_BASELINE"


class Prelude:
    def __init__(self) -> None:
        self._definitions: dict[str, str] = {}
        self._types: dict[Type, str] = {I1: "_Bool"}
        self._results: dict[tuple[Type, ...], str] = {}
        self.type(I64)

    def lines(self) -> list[str]:
        texts = list(self._definitions.values())
        return sorted(texts, key=lambda text: (not text.startswith("typedef"), "#define" not in text))

    def fixed(self, name: str) -> str:
        self._definitions[name] = _FIXED[name]
        return name

    def type(self, type: Type) -> str:
        if type not in self._types:
            self._types[type] = self._define_type(type, "f" if type.is_float else "u")
        return self._types[type]

    def signed(self, type: Type) -> str:
        return self._define_type(integer_like(type), "i")

    def _define_type(self, type: Type, letter: str) -> str:
        name = letter + type.name[1:]
        if name not in self._definitions:
            if type.is_vector:
                lane = self._define_type(type.lane, letter)
                text = f"{lane} {name} __attribute__((__vector_size__({type.size})))"
            elif type.is_float:
                text = f"{'float' if type.bits == 32 else 'double'} {name}"
            else:
                text = f"__{'U' if letter == 'u' else ''}INT{type.bits}_TYPE__ {name}"
            self._definitions[name] = f"typedef {text};"
        return name

    def memory(self, type: Type) -> str:
        """The macro for the value at an address."""
        name = self.type(type)
        macro = name[0].upper() + name[1:]
        if macro not in self._definitions:
            if type is not I8:
                attributes = "__attribute__((__may_alias__, __aligned__(1)))"
                self._definitions[f"any_{name}"] = f"typedef {name} any_{name} {attributes};"
                name = f"any_{name}"
            self._definitions[macro] = f"#define {macro}(address) (*({name} *)(address))"
        return macro

    def helper(self, op: Op, type: Type, args: list[Type]) -> str:
        source = args[0] if op.form in ("bitcast", "float_to_int", "sign_mask") else type
        name = f"{op.name}_{self.type(source)}" + (f"_to_{self.type(type)}" if source is not type else "")
        if name not in self._definitions:
            self._definitions[name] = helpers.define(self, name, op, type, args)
        return name

    def any_sign(self, type: Type) -> str:
        name = f"any_sign_{self.type(type)}"
        if name not in self._definitions:
            self._definitions[name] = helpers.define_any_sign(self, name, type)
        return name

    def results(self, types: list[Type]) -> str:
        if len(types) < 2:
            return self.type(types[0]) if types else "void"
        key = tuple(types)
        if key not in self._results:
            name = self._results[key] = f"results_{len(self._results) + 1}"
            members = " ".join([f"{self.type(type)} _{index};" for index, type in enumerate(types)])
            self._definitions[name] = f"typedef struct {{ {members} }} {name};"
        return self._results[key]

    def declaration(self, signature: Signature, name: str, parameters: list[str] | None = None) -> str:
        listed = parameters or [self.type(type) for type in signature.parameters]
        if signature.variadic:
            listed = [*listed, "..."]
        convention = self.fixed("WIN64") + " " if signature.convention == WIN64 else ""
        declarator = f"({convention}*)" if name == "*" else convention + name
        return f"{self.results(signature.results)} {declarator}({', '.join(listed) or 'void'})"


def opening(x86_level: int, hide_library: bool) -> list[str]:
    """The pragmas. `hide_library` stops compilers from calling library functions of their own accord."""
    clang = ["#pragma STDC FP_CONTRACT OFF"]
    gcc = ['#pragma GCC optimize("fp-contract=off", "no-math-errno", "no-trapping-math")']
    clang += [f'#pragma clang diagnostic ignored "-W{name}"' for name in _CLANG_WARNINGS]
    gcc += [f'#pragma GCC diagnostic ignored "-W{name}"' for name in _GCC_WARNINGS]
    if hide_library:
        clang.append("#define NO_LIBRARY __attribute__((__no_builtin__))")
        gcc += ["#define NO_LIBRARY", '#pragma GCC optimize("no-tree-loop-distribute-patterns")']
    lines = ["#ifdef __clang__", *clang, "#else", *gcc, "#endif"]
    if x86_level > 1:
        target = f'target("{",".join(X86_FEATURES[x86_level])}")'
        lines += [
            "/* The program uses these on x86-64. Define ASMX_BASELINE to build it for older processors. */",
            f"#if {_TUNED_X86} && defined __clang__",
            f"#pragma clang attribute push(__attribute__(({target})), apply_to = function)",
            f"#elif {_TUNED_X86}",
            f"#pragma GCC {target}",
            "#endif",
        ]
    return lines


def closing(x86_level: int) -> list[str]:
    lines = [f"#if {_TUNED_X86} && defined __clang__", "#pragma clang attribute pop", "#endif"]
    return lines if x86_level > 1 else []
