"""What compilers emit, linked against the real libc."""

import io
import re

import pytest
from elftools.elf.elffile import ELFFile

from asmx import driver
from asmx.elf.reader import read_input, read_object
from asmx.options import Options
from tests.support.linking import MACHINES, checked, compiled, object_bytes, program, run, tool

FEATURES = r"""
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <execinfo.h>
    #include <math.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <unistd.h>

    int tentative[2];
    __attribute__((weak)) int replaced(void) { return 1; }
    extern int absent(void) __attribute__((weak));
    extern int grow(void);
    extern __thread int other;
    static __thread long counter = 40, spare = 2;
    __thread char block[100] __attribute__((aligned(64)));
    int (*const printer)(const char *) = puts;
    __attribute__((section("registry"), used)) static const int entry = 5;
    extern const int __start_registry[], __stop_registry[];
    extern char __ehdr_start[], etext[], end[];

    static int chosen(void) { return 7; }
    static int (*choose(void))(void) { return chosen; }
    int indirect(void) __attribute__((ifunc("choose")));
    int (*volatile indirect_pointer)(void) = indirect;

    __attribute__((constructor)) static void last(void) { puts("constructor"); }
    __attribute__((constructor(1000))) static void second(void) { puts("1000"); }
    __attribute__((destructor)) static void destructor(void) { puts("destructor"); }
    static void at_exit(void) { puts("atexit"); }
    static void cleanup(void *text) { puts(text); }
    static void before_fork(void) {}
    static void *thread(void *argument) {
        pthread_cleanup_push(cleanup, "cleanup");
        counter += 100, spare++, other++, block[99]++;
        pthread_exit((void *)(counter + other + (long)block % 64));
        pthread_cleanup_pop(0);
    }

    int main(int argc, char **argv) {
        pthread_t handle;
        void *result, *frames[9];
        volatile __int128 wide = (__int128)argc << 100;
        atexit(at_exit);
        at_quick_exit(at_exit);
        pthread_atfork(before_fork, 0, 0);
        pthread_create(&handle, 0, thread, 0);
        pthread_join(handle, &result);
        printf("tls %ld %ld %d %d\n", (long)result, counter + spare, other, block[99]);
        printf("symbols %d %d %d", replaced(), absent == 0, grow());
        printf(" %d\n", tentative[1]);
        printf("indirect %d %d %d\n", indirect(), indirect_pointer(), indirect_pointer == indirect);
        printf("equal %d %d\n", *(void *volatile *)&printer == puts, dlsym(RTLD_DEFAULT, "puts") == puts);
        setenv("ADDED", "yes", 1);
        for (char **each = environ; *each; each++)
            if (!strncmp(*each, "ADDED=", 6)) fprintf(stdout, "%s\n", *each);
        printf("versions %s\n", realpath("/.", 0));
        printf("helpers %.3f %d\n", cbrt(argc + 1), (int)(wide / (argc + 2) % 1000));
        printf("markers %d %.3s", (int)(__stop_registry - __start_registry), __ehdr_start + 1);
        printf(" %d\n", (char *)main < etext && (char *)tentative > etext && (char *)tentative < end);
        printf("unwinding %d\n", backtrace(frames, 9) > 2);
        return 3;
    }
"""
PARTNER = """
    int puts(const char *), tentative[100], after;
    __thread int other = 8;
    int replaced(void) { return 2; }
    int grow(void) { for (int i = 0; i < 100; i++) ((volatile int *)tentative)[i] = i; return after; }
    __attribute__((section("registry"), used)) static const int six = 6, seven = 7;
    __attribute__((constructor(200))) static void first(void) { puts("200"); }
"""
EXPECTED = """200
1000
constructor
cleanup
tls 149 42 8 0
symbols 2 1 0 1
indirect 7 7 1
equal 1 1
ADDED=yes
versions /
helpers 1.260 125
markers 3 ELF 1
unwinding 1
atexit
destructor
"""
BUILDS = [
    ("x86_64", "gcc", True, "-O0 -g -fstack-protector-all"),
    ("x86_64", "gcc", True, "-O2 -fPIC -fno-plt -fexceptions -ffunction-sections -fdata-sections -g -gz"),
    ("x86_64", "gcc", True, "-O1 -fPIC -mtls-dialect=gnu2"),
    ("x86_64", "gcc", True, "-O1 -fPIC -mcmodel=large"),
    ("x86_64", "gcc", False, "-O2 -fno-pic"),
    ("x86_64", "clang", True, "-O2 -fPIC -gdwarf-4"),
    ("aarch64", "gcc", True, "-O2 -g -fstack-protector-all"),
    ("aarch64", "gcc", True, "-O1 -fpic -mtls-dialect=trad"),
    ("aarch64", "gcc", False, "-O2 -fno-pic"),
    ("aarch64", "clang", True, "-O2 -fPIC -fexceptions"),
]


def objects(flags, **options):
    return [compiled(source, "-fcommon", *flags.split(), **options) for source in (FEATURES, PARTNER)]


@pytest.mark.parametrize(("machine", "compiler", "pie", "flags"), BUILDS)
def test_the_features_of_c(tmp_path, machine, compiler, pie, flags):
    image = program(objects(flags, machine=machine, compiler=compiler), machine, ("c", "m"), pie=pie)
    assert run(image, tmp_path, machine) == (3, EXPECTED)


def test_gnu_ld_gives_the_expected_output(tmp_path):
    for name, source in (("a.o", FEATURES), ("b.o", PARTNER)):
        (tmp_path / name).write_bytes(object_bytes(source, "-fcommon", "-fno-pic"))
    tool("gcc", tmp_path / "a.o", tmp_path / "b.o", "-lm", "-no-pie", "-o", tmp_path / "reference")
    assert run((tmp_path / "reference").read_bytes(), tmp_path) == (3, EXPECTED)


def test_the_got_is_protected_and_bound_at_start():
    file = ELFFile(io.BytesIO(program(objects(BUILDS[0][3]), libraries=("c", "m"))))
    (relro,) = file.iter_segments("PT_GNU_RELRO")
    assert all(relro.section_in_segment(file.get_section_by_name(name)) for name in (".got", ".init_array"))
    assert (relro["p_vaddr"] + relro["p_memsz"]) % 4096 == 0
    assert [tag["d_val"] for tag in file.get_section_by_name(".dynamic").iter_tags("DT_FLAGS")] == [8]


def test_debug_information_is_relocated(tmp_path):
    path = checked(program(objects(BUILDS[1][3]), libraries=("c", "m")), tmp_path / "program")
    address = next(line[:16] for line in tool("nm", path).splitlines() if line.endswith(" grow"))
    function, place = tool("addr2line", "-f", "-e", path, address).splitlines()
    assert (function, place.split(":")[1].split()[0]) == ("grow", "5")


@pytest.mark.parametrize(
    ("machine", "compiler"), [("x86_64", "gcc"), ("x86_64", "clang"), ("aarch64", "gcc")]
)
def test_debug_strings_and_macros_are_shared_as_by_gnu_ld(tmp_path, machine, compiler):
    common = "#include <stddef.h>\nstruct a_long_name { size_t a_long_name_too; };"
    sources = [
        common + "struct a_long_name one; int main(void) {}",
        common + "struct a_long_name second; void f() {}",
    ]
    paths = [tmp_path / "a.o", tmp_path / "b.o"]
    for path, text in zip(paths, sources, strict=True):
        path.write_bytes(object_bytes(text, "-g3", machine=machine, compiler=compiler))
    tool(f"{machine}-linux-gnu-gcc", *paths, "-o", tmp_path / "gccs")
    image = program([read_input(str(path)) for path in paths], machine)
    assert image.count(b"a_long_name_too") == 1
    views = []
    for path in (checked(image, tmp_path / "ours"), tmp_path / "gccs"):
        dump = tool("readelf", "--debug-dump=info,macro", path)
        views.append(re.findall(r"(?<=\): )(?!0x).*|DW_MACRO_.*", dump))
    assert views[0] == views[1]
    assert "second" in views[0]


@pytest.mark.parametrize("machine", MACHINES)
def test_comdat_groups_are_kept_once(tmp_path, machine):
    shared = "inline int next() { static int count; return ++count; }\n"
    sources = [
        shared + "int other(); int main() { next(); other(); return next(); }",
        shared + "int other() { return next(); }",
    ]
    inputs = [compiled(text, "-g", machine=machine, language="c++", compiler="clang") for text in sources]
    assert run(program(inputs, machine), tmp_path, machine)[0] == 3


def test_an_exception_crosses_objects(tmp_path):
    shared = 'extern "C" int puts(const char *); struct Guard { ~Guard() { puts("left"); } };'
    sources = [
        shared + "void fail(); int main() { try { Guard guard; fail(); } catch (int code) { return code; } }",
        shared + "void fail() { Guard guard; throw 5; }",
    ]
    inputs = [compiled(text, language="c++", compiler="clang") for text in sources]
    assert run(program(inputs, libraries=("stdc++", "c")), tmp_path) == (5, "left\nleft\n")


@pytest.mark.parametrize("machine", MACHINES)
def test_a_program_of_objects_alone(tmp_path, machine):
    files = [driver.File("main.o", object_bytes("int main(void) { return 4; }", machine=machine))]
    assert run(driver.build(files, Options(machine=machine)), tmp_path, machine)[0] == 4


def test_large_common_variables(tmp_path):
    source = "char large[100000]; int main(void) { return ++large[99999]; }"
    assert run(program([compiled(source, "-fcommon", "-mcmodel=medium")]), tmp_path)[0] == 1


def test_the_static_zlib(tmp_path):
    source = r"""
        #include <stdio.h>
        #include <zlib.h>
        int main(void) {
            Bytef packed[99], text[99];
            uLongf size = 99, length = 99;
            compress(packed, &size, (Bytef *)"123456789", 10);
            uncompress(text, &length, packed, size);
            printf("%s %lx\n", text, crc32(0, text, 9));
        }
    """
    archive = read_input(tool("gcc", "-print-file-name=libz.a").strip())
    assert run(program([archive, compiled(source)]), tmp_path) == (0, "123456789 cbf43926\n")
    assert "gzopen" not in tool("nm", tmp_path / "program")
    assert "libz" not in tool("readelf", "-d", tmp_path / "program")


@pytest.mark.parametrize("machine", MACHINES)
def test_objects_from_llvm(tmp_path, machine):
    from llvmlite import binding

    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    module = binding.parse_assembly("""
        @text = private constant [3 x i8] c"hi\\00"
        @table = internal global ptr @text
        @local = thread_local global i32 4
        @stdout = external global ptr
        declare i32 @fputs(ptr, ptr)
        define i32 @main() {
            %text = load volatile ptr, ptr @table
            %file = load ptr, ptr @stdout
            call i32 @fputs(ptr %text, ptr %file)
            %status = load volatile i32, ptr @local
            ret i32 %status
        }
    """)
    target = binding.Target.from_triple(f"{machine}-linux-gnu")
    data = target.create_target_machine(codemodel="small", reloc="pic").emit_object(module)
    assert run(program([read_object("llvm.o", data)], machine), tmp_path, machine) == (4, "hi")
