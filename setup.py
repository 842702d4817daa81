"""Compiles the hot modules with mypyc. Where there is no C compiler, the same files run as they are."""

import os
import shlex
import subprocess
import sysconfig

from setuptools import Extension, setup

# The modules of each library, by folder. Every other module is cold, or gains too little for the time
# that it takes to compile. The libraries are built side by side; one module is inlined only in its own.
COMPILED = {
    "readers": {
        "asmx": "snippets",
        "asmx/frontend/gas": "assignments blocks commons data debugging distances macro_arguments macro_text "
        "macros reader register_names sections symbols unit",
        "asmx/frontend/language": "arguments bodies data definitions effects finishing flow frames model "
        "moves names outline preprocessor reader variables warnings",
    },
    "layout": {
        "asmx/backends/x86_64": "chains contents debugging flat layout listing object_symbols offsets "
        "padding patterns recent references relaxation relocations rows terms values",
        "asmx/elf/dwarf": "frames leb128 lines output",
    },
    "syntax": {
        "asmx/frontend": "evaluation files lowering macros operands repeats scope unit",
        "asmx/frontend/syntax": "building characters known_operands lexer literals nodes parser places "
        "recent_lines scanner shapes token_runs tokens",
    },
    "machine": {
        "asmx/backends/x86_64": "encoder encoding",
        "asmx/ir": "arithmetic names program sources symbols types",
        "asmx/isa": "checks conventions forms instruction matcher prefixes ranges registers "
        "selection spellings table",
    },
    "portable": {
        "asmx/ir/portable": "bits builder expressions graph model naming narrowing ops passes rewriting "
        "simplify simplify_lanes types variables",
    },
    "lifter": {
        "asmx/lift": "actions contents decoding effects flags flow liveness locations machine routines runs "
        "state tracing translation",
        "asmx/lift/meanings": "step",
        "asmx/backends/c": "schedule variables",
        "asmx/backends/codegen": "allocator assignment coalescing liveness machine",
    },
    "linker": {
        "asmx/vvm": "machine memory",
        "asmx/elf": "archives debug_strings format model needs object_reader objects output_sections parsing "
        "relocation resolution shared_objects symbol_tables unwinding writer",
        "asmx/elf/targets": "description",
    },
}
# These have no loop that gains from more than the quickest optimisation.
LUKEWARM = ("readers", "portable", "lifter", "linker")


def can_compile() -> bool:
    compiler = shlex.split(os.environ.get("CC") or sysconfig.get_config_var("CC"))
    command = [*compiler, "-I", sysconfig.get_path("include"), "-fsyntax-only", "-x", "c", "-"]
    try:
        return subprocess.run(command, input=b"#include <Python.h>\n", capture_output=True).returncode == 0
    except OSError:
        return False


def extensions() -> list[Extension]:
    from mypyc.build import mypycify

    groups = [
        (
            [f"{folder}/{name}.py" for folder, names in folders.items() for name in names.split()],
            f"asmx.{library}",
        )
        for library, folders in COMPILED.items()
    ]
    # The modules that are not compiled are checked in CI, which has their dependencies.
    checks = ["--config-file=", "--follow-imports=silent", "--ignore-missing-imports"]
    paths = [path for members, _ in groups for path in members]
    made = mypycify([*checks, *paths], opt_level="2", debug_level="0", separate=groups)
    for extension in made:
        is_lukewarm = extension.name.removeprefix("asmx.").removesuffix("__mypyc") in LUKEWARM
        # Without the first flag the compiler may not inline one of our functions into another.
        flags = ["-fno-semantic-interposition", "-fno-plt", "-O1" if is_lukewarm else "-O3"]
        extension.extra_compile_args = [*extension.extra_compile_args, *flags]
    return sorted(made, key=lambda extension: not extension.name.endswith("__mypyc"))


setup(ext_modules=extensions() if can_compile() else [], options={"build_ext": {"parallel": os.cpu_count()}})
