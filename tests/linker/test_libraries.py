"""Finding, reading and making shared libraries and archives."""

import ctypes
import os
import subprocess

import pytest
from elftools.elf.elffile import ELFFile

from asmx import driver
from asmx.diagnostics import AsmxError, Problem
from asmx.elf.combine import combine
from asmx.elf.libraries import find_library
from asmx.elf.linker import LinkOptions, link
from asmx.elf.reader import read_input
from asmx.elf.writer import write_object
from asmx.options import Options
from tests.support.linking import MACHINES, assembled, checked, compiled, object_bytes, program, run, tool

LIBRARY = """
    #include <stdio.h>
    #include <stdlib.h>
    int shared = 5;
    __thread int own = 1;
    __thread int fast __attribute__((tls_model("initial-exec"))) = 2;
    static __thread int first = 3, second = 4;
    extern int callback(void);
    __attribute__((weak)) int hook(void) { return 0; }
    static void goodbye(void) { puts("goodbye"); }
    __attribute__((constructor)) static void hello(void) { puts("hello"); atexit(goodbye); }
    int sum(void) { return shared + own + fast + first++ + second++ + callback() + hook(); }
    int (*address(void))(void) { return sum; }
"""
USER = r"""
    #include <stdio.h>
    extern int shared, sum(void), (*address(void))(void);
    extern __thread int own;
    int callback(void) { return 1000; }
    int hook(void) { return 10000; }
    int main(void) { shared += 10; own += 100; printf("%d %d\n", sum(), address() == sum); }
"""
SEVEN = "int seven(void) { return 7; }"
CALLS_SEVEN = "int seven(void); int main(void) { return seven(); }"


def shared(inputs, machine="x86_64", **options):
    return link(inputs, LinkOptions(machine, shared=True, **options))


def archive(path, *sources, flags="rcs"):
    members = [path.with_name(f"a_member_with_a_long_name_{number}.o") for number in range(len(sources))]
    for member, source in zip(members, sources, strict=True):
        member.write_bytes(object_bytes(source))
    tool("ar", flags, path, *members)
    return str(path)


@pytest.mark.parametrize("machine", MACHINES)
def test_every_name_of_libc_is_what_pyelftools_reads(machine):
    library = find_library("c", (), machine)
    with open(library.files[0].name, "rb") as stream:
        file = ELFFile(stream)
        records = file.get_section_by_name(".gnu.version_d").iter_versions()
        versions = {record["vd_ndx"]: next(names).name for record, names in records}
        numbers = memoryview(file.get_section_by_name(".gnu.version").data()).cast("H")
        symbols = list(file.get_section_by_name(".dynsym").iter_symbols())
    expected = dict.fromkeys(symbol.name for symbol in symbols)
    for symbol, number in zip(symbols, numbers, strict=True):
        if symbol["st_shndx"] not in ("SHN_UNDEF", "SHN_ABS") and number in versions:
            is_function = symbol["st_info"]["type"] not in ("STT_OBJECT", "STT_TLS")
            expected[symbol.name] = is_function, symbol["st_size"], versions[number]
    for supplied in ("atexit", "at_quick_exit", "pthread_atfork"):
        expected[supplied] = expected.get(supplied) or (True, 0, "")
    assert len(expected) > 2000
    for name, facts in expected.items():
        export = library.lookup(name)
        assert (export and (export.is_function, export.size, export.version.decode())) == facts, name
    assert set(library.names()) == {name for name, facts in expected.items() if facts}


@pytest.mark.parametrize("machine", MACHINES)
@pytest.mark.parametrize("pie", [True, False])
def test_our_library_serves_our_program_and_gccs(tmp_path, machine, pie):
    library = shared([compiled(LIBRARY, "-O1", "-fPIC", machine=machine)], machine, libraries=["c"])
    checked(library, tmp_path / "libsum.so")
    flag = "-fPIE" if pie else "-fno-pic"
    expected = (0, "hello\n11125 1\ngoodbye\n")
    user = compiled(USER, flag, machine=machine)
    ours = program([user], machine, ("sum", "c"), directories=[str(tmp_path)], pie=pie)
    assert run(ours, tmp_path, machine) == expected
    (tmp_path / "user.o").write_bytes(object_bytes(USER, flag, machine=machine))
    inputs = [tmp_path / "user.o", tmp_path / "libsum.so", "-pie" if pie else "-no-pie"]
    tool(f"{machine}-linux-gnu-gcc", *inputs, "-o", tmp_path / "gccs")
    assert run((tmp_path / "gccs").read_bytes(), tmp_path, machine) == expected


def test_a_library_binds_to_its_own_symbols_under_ctypes(tmp_path):
    source = """
        .globl read, total, optind
        .text; read: incl optind(%rip); ret
        total: call read; mov optind(%rip), %eax; ret
        .data; optind: .long 40; .size optind, 4
    """
    library = ctypes.CDLL(str(checked(shared([assembled(source)]), tmp_path / "libown.so")))
    assert (library.total(), library.total()) == (41, 42)
    assert ctypes.c_int.in_dll(library, "optind").value == 42
    copier = compiled("extern int optind; int main(void) { return optind; }")
    with pytest.raises(AsmxError, match="`optind` must stay inside its shared library"):
        program([copier], libraries=("own", "c"), directories=[str(tmp_path)])


def test_the_loader_finds_each_of_many_exports(tmp_path):
    source = "\n".join(f".globl f{number}; f{number}: mov ${number}, %eax; ret" for number in range(1000))
    library = ctypes.CDLL(str(checked(shared([assembled(source)]), tmp_path / "libmany.so")))
    assert [library[f"f{number}"]() for number in range(1000)] == list(range(1000))


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_a_library_without_its_development_link(tmp_path, hash_style):
    flags = f"-Wl,-soname,libseven.so.10,--hash-style={hash_style}"
    tool("gcc", "-shared", flags, "-x", "c", "-", "-o", tmp_path / "libseven.so.10", text=SEVEN)
    (tmp_path / "libseven.so.9").write_text("an older version")
    image = program(
        [compiled(CALLS_SEVEN)], libraries=("seven", "c"), directories=[os.path.relpath(tmp_path)]
    )
    assert run(image, tmp_path)[0] == 7
    assert subprocess.run([tmp_path / "program"], cwd="/").returncode == 7


def test_scripts_archives_and_the_search_path(tmp_path, monkeypatch):
    archive(tmp_path / "libreal.a", SEVEN)
    (tmp_path / "libseven.so").write_text("/* GROUP ( not this ) */ GROUP ( libreal.a AS_NEEDED ( -lm ) )")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    assert find_library("seven").lookup("seven").is_function
    assert run(program([compiled(CALLS_SEVEN)], libraries=("seven", "c")), tmp_path)[0] == 7
    assert "libm" not in tool("readelf", "-d", tmp_path / "program")


def test_a_library_for_another_machine_is_passed_over(tmp_path):
    (tmp_path / "libseven.so").write_bytes(shared([compiled(SEVEN, machine="aarch64")], "aarch64"))
    with pytest.raises(Problem, match="cannot find `libseven` for x86_64"):
        find_library("seven", [str(tmp_path)])
    archive(tmp_path / "libseven.a", SEVEN)
    assert find_library("seven", [str(tmp_path)]).lookup("seven")


@pytest.mark.parametrize("flags", ["rcs", "rcS"])
def test_archives_give_only_what_is_needed_in_any_order(tmp_path, flags):
    members = [
        SEVEN,
        "int unused(void), missing(void); int unused(void) { return missing(); }",
        "int seven(void); int eight(void) { return seven() + 1; }",
    ]
    library = read_input(archive(tmp_path / "lib.a", *members, flags=flags))
    main = (
        "int eight(void), unused(void) __attribute__((weak)); int main(void) { return eight() + !!unused; }"
    )
    assert run(program([library, compiled(main)]), tmp_path)[0] == 8


def test_an_archive_gives_what_a_shared_library_leaves_undefined(tmp_path):
    source = "int seven(void), no(void) __attribute__((weak)); int eight(void) { return seven() + !no; }"
    checked(shared([compiled(source, "-fPIC")]), tmp_path / "libeight.so")
    archive(tmp_path / "libseven.a", SEVEN, "int no(void) { return 0; }")
    user = compiled("int eight(void); int main(void) { return eight(); }")
    assert (
        run(program([user], libraries=("eight", "seven", "c"), directories=[str(tmp_path)]), tmp_path)[0] == 8
    )


def test_an_optional_library_is_linked_only_if_used(tmp_path):
    free = program([compiled("int main(void) { return 0; }")], libraries=(), optional_libraries=["c", "m"])
    assert b"libc" not in free
    user = compiled("double cbrt(double); volatile double x = 8; int main(void) { return cbrt(x); }")
    assert run(program([user], optional_libraries=["z", "m"]), tmp_path)[0] == 2
    assert "libz" not in tool("readelf", "-d", tmp_path / "program")


def test_an_older_version_can_be_asked_for(tmp_path):
    source = """
        char *old(const char *, char *);
        __asm__(".symver old, realpath@GLIBC_2.2.5");
        int main(void) { return old("/", 0) == 0; }
    """
    assert run(program([compiled(source)]), tmp_path)[0] == 1


@pytest.mark.parametrize("form", ["object", "combined", "archive", "archive without index", "library"])
def test_a_name_means_the_definition_of_its_default_version(tmp_path, form):
    source = """
        int six(void) { return 6; } int newer(void) { return 7; }
        __asm__(".symver six, seven@OLD; .symver newer, seven@@NEW");
    """
    user, file = compiled(CALLS_SEVEN), compiled(source)
    if form == "combined":
        path = checked(write_object(combine([user, file])), tmp_path / "both.o")
        assert " T seven@@NEW" in tool("nm", path)
        inputs = [read_input(str(path))]
    elif form == "library":
        inputs = [user, read_input(str(checked(shared([file]), tmp_path / "libseven.so")))]
    elif form.startswith("archive"):
        flags = "rcs" if form == "archive" else "rcS"
        inputs = [user, read_input(archive(tmp_path / "lib.a", source, flags=flags))]
    else:
        inputs = [user, file]
    assert run(program(inputs), tmp_path)[0] == 7


def test_a_script_can_be_given_by_its_path(tmp_path):
    archive(tmp_path / "libreal.a", SEVEN)
    (tmp_path / "main.o").write_bytes(object_bytes(CALLS_SEVEN))
    (tmp_path / "libseven.so").write_text("GROUP ( libreal.a AS_NEEDED ( -lm ) )")
    files = driver.read_files([str(tmp_path / "main.o"), str(tmp_path / "libseven.so")])
    assert run(driver.build(files, Options()), tmp_path)[0] == 7
    assert "libm" not in tool("readelf", "-d", tmp_path / "program")


def test_a_script_reads_each_file_once(tmp_path):
    archive(tmp_path / "libreal.a", SEVEN)
    (tmp_path / "libseven.so").write_text("GROUP ( libreal.a ./libreal.a -lreal )")
    assert len(find_library("seven", [str(tmp_path)]).files) == 1


def test_libraries_that_cannot_be_found(tmp_path):
    with pytest.raises(Problem, match="cannot find the library `libpthraed`") as raised:
        find_library("pthraed")
    assert "`libpthread`" in raised.value.hint
    (tmp_path / "libloop.so").write_text("INPUT(-lloop)")
    with pytest.raises(Problem, match="leads to itself"):
        find_library("loop", [str(tmp_path)])
    assert find_library("pthread").lookup("pthread_create")
