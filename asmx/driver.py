"""The pipeline: read, then assemble or lift and generate, then link. Each stage is imported when reached."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final, NamedTuple, NoReturn

from asmx.backends import GENERATORS, PRINTERS
from asmx.diagnostics import AsmxError, Diagnostic, problems_as_errors
from asmx.frontend.files import LargeFile, is_large, read_file
from asmx.options import HOST, Options
from asmx.resources import read_resource

if TYPE_CHECKING:
    from asmx.backends.x86_64.assembler import Assembly
    from asmx.elf.crash_handler import CrashHandler
    from asmx.elf.linker import Image
    from asmx.elf.objects import ObjectFile
    from asmx.elf.options import LinkOptions
    from asmx.elf.reader import Input
    from asmx.ir.portable.model import Module
    from asmx.ir.program import Program

ASSEMBLY: Final = "assembly"
BRAINFUCK: Final = "Brainfuck"
BYTECODE: Final = "bytecode"
LINKER_INPUT: Final = "linker input"
_KINDS: Final = {
    ".asmx": ASSEMBLY, ".s": ASSEMBLY, ".b": BRAINFUCK, ".bf": BRAINFUCK, ".vvmc": BYTECODE,
    ".o": LINKER_INPUT, ".a": LINKER_INPUT, ".so": LINKER_INPUT,
}  # fmt: skip
_FOREIGN_KINDS: Final = {
    ".asm": "name it .asmx if it is AsmX, or .s if it is for GNU as; NASM's and MASM's syntax are not read",
    ".c": "compile it with `cc -c` or `cc -S`, and pass the result",
}


class File(NamedTuple):
    name: str
    data: bytes | LargeFile

    def read(self) -> bytes:
        return self.data if isinstance(self.data, bytes) else self.data.text()


class Built(NamedTuple):
    """A linked program, and the assembled source that it was made of."""

    image: Image
    units: list[tuple[Program, Assembly]]


def kind_of(name: str) -> str:
    extension = os.path.splitext(name)[1].lower() or ".asmx"
    if extension in _KINDS:
        return _KINDS[extension]
    if ".so." in os.path.basename(name):
        return LINKER_INPUT
    hint = _FOREIGN_KINDS.get(extension, f"the extension picks the language: {', '.join(_KINDS)}")
    raise AsmxError(Diagnostic(f"cannot tell what kind of file `{name}` is", hint=hint))


def read_files(paths: Sequence[str], lazily: bool = False) -> list[File]:
    """With `lazily`, large assembly sources are in memory only while they are needed."""
    files = []
    with problems_as_errors():
        for path in paths:
            is_lazy = lazily and kind_of(path) == ASSEMBLY and is_large(path)
            files.append(File(path, LargeFile(path) if is_lazy else read_file(path)))
    return files


def build(files: Sequence[File], options: Options) -> bytes:
    """What `options.emit` asks for."""
    if options.emit == "listing":
        return _listing(files, options)
    if options.emit in PRINTERS:
        return _portable_text(files, options).encode()
    if options.backend == "c":
        return _build_through_c(files, options)
    if options.emit != "obj":
        return build_image(files, options).image.data
    from asmx.elf.writer import write_object

    inputs, _, _ = generate(files, options)
    options.on_stage("write")
    if len(files) > 1 or kind_of(files[0].name) == LINKER_INPUT:
        from asmx.elf.combine import combine

        return write_object(combine(inputs, options.machine))
    return write_object(_objects(inputs)[0])


def build_image(files: Sequence[File], options: Options, extra: Sequence[Input] = ()) -> Built:
    from asmx.elf.linker import link_image

    inputs, libraries, units = generate(files, options)
    options.on_stage("link")
    inputs += extra
    if options.emit != "shared" and _starts_at_main(inputs, files[0].name):
        # What was written for gcc expects libc, and any library needs it.
        if libraries or any(file.name.lower().endswith((".s", ".o", ".a")) for file in files):
            libraries.append("c")
        inputs.append(_start_object(bool(libraries), options))
    return Built(link_image(inputs, link_options(libraries, options)), units)


def _starts_at_main(inputs: Sequence[Input], name: str) -> bool:
    objects = _objects(inputs)
    if any(each.defines(b"_start") for each in objects):
        return False
    # An archive may have it.
    if len(objects) == len(inputs) and not any(each.defines(b"main") for each in objects):
        entry = "`@fn main { ... }`" if name.lower().endswith(".asmx") else "a `.globl` main or _start"
        hint = f"add {entry}, or make an object with `--emit obj`"
        raise AsmxError(Diagnostic(f"`{name}` has no `main` to start at", hint=hint))
    return True


def run(files: Sequence[File], options: Options, arguments: Sequence[str]) -> NoReturn:
    """Gives this process over to the program."""
    argv = [files[0].name, *arguments]
    if options.machine != HOST:
        message = f"a program for {options.machine} cannot run on this {HOST} machine"
        raise AsmxError(Diagnostic(message, hint="build it with --release, and run that there or under qemu"))
    if options.backend == "llvm" or (options.backend == "native" and HOST != "x86_64"):
        from asmx.backends.llvm.running import run as run_in_process

        module = _module(files, options, HOST)
        options.on_stage("run")
        run_in_process(
            module, argv, _linker_inputs(files, options), options.libraries, options.library_directories
        )
    from asmx.elf.execute import execute

    image = _with_crash_report(files, options) if options.backend == "native" else build(files, options)
    options.on_stage("run")
    execute(image, argv)


def crash_handler(script: str) -> CrashHandler:
    from asmx.backends.x86_64.flat import flat_bytes
    from asmx.elf.crash_handler import CrashHandler

    return CrashHandler(flat_bytes(_runtime("crash.asmx")), script)


def _with_crash_report(files: Sequence[File], options: Options) -> bytes:
    from asmx.elf.crash_handler import report_script

    handler = crash_handler(report_script([file.name for file in files], options))
    return handler.install(build_image(files, options, [handler.object]).image)


def generate(
    files: Sequence[File], options: Options
) -> tuple[list[Input], list[str], list[tuple[Program, Assembly]]]:
    """What the linker needs, the libraries that the sources name, and what was assembled."""
    has_source = any(kind_of(file.name) != LINKER_INPUT for file in files)
    if not has_source or (options.backend == "native" and options.machine == "x86_64"):
        inputs: list[Input] = []
        units = []
        for file in files:
            if kind_of(file.name) == LINKER_INPUT:
                inputs += _linker_inputs([file], options)
            else:
                from asmx.backends.x86_64.assembler import assemble

                program = _program(file, options)
                options.on_stage("assemble")
                units.append((program, assemble(program, options.debug)))
                inputs.append(units[-1][1].object)
        named = [name for program, _ in units for name in program.libraries]
        return inputs, [*named, *options.libraries], units
    if options.debug:
        raise AsmxError(Diagnostic("-g needs the native backend and x86_64, or `--backend c`"))
    module = _module(files, options, options.machine)
    options.on_stage("generate")
    generator = GENERATORS[options.backend]
    libraries = [*module.libraries, *options.libraries, *generator.libraries]
    return [generator.compile(module, options.machine), *_linker_inputs(files, options)], libraries, []


def link_options(libraries: Sequence[str], options: Options) -> LinkOptions:
    from asmx.elf.options import LinkOptions

    return LinkOptions(
        options.machine,
        shared=options.emit == "shared",
        pie=options.pie,
        libraries=list(dict.fromkeys(libraries)),
        optional_libraries=["c", "m"] if libraries else [],
        directories=options.library_directories,
    )


def _objects(inputs: Sequence[Input]) -> list[ObjectFile]:
    from asmx.elf.objects import ObjectFile

    return [each for each in inputs if isinstance(each, ObjectFile)]


def _linker_inputs(files: Sequence[File], options: Options) -> list[Input]:
    from asmx.elf.libraries import inputs_in

    with problems_as_errors():
        return [
            each
            for file in files
            if kind_of(file.name) == LINKER_INPUT
            for each in inputs_in(file.name, file.read(), options.library_directories, options.machine)
        ]


def _start_object(libc: bool, options: Options) -> ObjectFile:
    if options.machine == "aarch64":
        from asmx.backends.aarch64.start import start_object

        return start_object(libc)
    from asmx.backends.x86_64.assembler import assemble

    return assemble(_runtime("start_libc.asmx" if libc else "start.asmx")).object


def _runtime(name: str) -> Program:
    from asmx.frontend.load import load

    return load([(name, read_resource("runtime/" + name))])


def _load(files: Sequence[File], options: Options) -> Program:
    from asmx.frontend.load import load

    options.on_stage("read")
    program = load(files, options)
    options.dependencies += program.dependencies
    options.included_libraries += program.libraries
    for warning in program.warnings:
        options.on_warning(warning)
    return program


def _program(file: File, options: Options) -> Program:
    """The x86-64 instructions of one file."""
    if kind_of(file.name) == ASSEMBLY:
        return _load([file], options)
    from asmx.backends.codegen.x86_64 import select

    module = _module([file], options, "x86_64")
    options.on_stage("generate")
    return select(module)


def _module(files: Sequence[File], options: Options, machine: str = "") -> Module:
    """The optimised portable IR of all the sources; for one machine, or for any."""
    from asmx.ir.portable import optimize

    sources = [file for file in files if kind_of(file.name) != LINKER_INPUT]
    kinds = {kind_of(file.name) for file in sources}
    if kinds == {ASSEMBLY}:
        from asmx.backends.x86_64.assembler import assemble
        from asmx.lift import lift

        program = _load(sources, options)
        options.on_stage("lift")
        module = lift(program, assemble(program))
        if not machine:
            return module
    elif kinds == {BRAINFUCK} and len(sources) == 1:
        from asmx.frontend.brainfuck import translate

        options.on_stage("read")
        module = translate(sources[0].name, sources[0].read(), options.tape_size, options.eof)
    elif BYTECODE in kinds:
        raise AsmxError(Diagnostic("a .vvmc file is run, listed or debugged, by itself"))
    else:
        raise AsmxError(Diagnostic("this needs assembly sources, or one Brainfuck program"))
    options.on_stage("optimise")
    optimize(module, machine)
    return module


def _require_sources(files: Sequence[File], options: Options) -> None:
    for file in files:
        if kind_of(file.name) == LINKER_INPUT:
            message = f"`{file.name}` is not source, so `--emit {options.emit}` cannot show it"
            raise AsmxError(Diagnostic(message))


def _listing(files: Sequence[File], options: Options) -> bytes:
    if [kind_of(file.name) for file in files] == [BYTECODE]:
        from asmx.vvm.assembler import assemble_bytes
        from asmx.vvm.disassembler import listing

        return listing(assemble_bytes(files[0].name, files[0].read())).encode()
    from asmx.backends.x86_64.listing import render

    if options.machine != "x86_64" or options.backend != "native":
        hint = "pass `--march x86_64` and no backend; `objdump -d` shows the code of another"
        raise AsmxError(Diagnostic("a listing shows the bytes of the native x86-64 backend", hint=hint))
    _require_sources(files, options)
    programs = [_program(file, options) for file in files]
    options.on_stage("write")
    return "".join([render(program) for program in programs]).encode()


def _portable_text(files: Sequence[File], options: Options) -> str:
    _require_sources(files, options)
    printer = PRINTERS[options.emit]
    module = _module(files, options, options.machine if printer.for_one_machine else "")
    options.on_stage("write")
    return printer.render(module, options.machine)


def _build_through_c(files: Sequence[File], options: Options) -> bytes:
    from asmx.backends.c.build import build as build_c

    if options.machine != HOST and not os.environ.get("CC"):
        raise AsmxError(Diagnostic(f"`--backend c` for {options.machine} needs a cross compiler in $CC"))
    module = _module(files, options)
    options.on_stage("compile C")
    arguments = [os.path.abspath(name) for name, _ in files if kind_of(name) == LINKER_INPUT]
    arguments += ["-g"] * options.debug + ["-no-pie"] * (not options.pie and options.emit == "exe")
    for directory in map(os.path.abspath, options.library_directories):
        arguments += ["-L" + directory, "-Xlinker", "-rpath", "-Xlinker", directory]
    arguments += ["-l" + name for name in options.libraries if options.emit != "obj"]
    return build_c(module, options.emit, arguments)
