"""Calls between our code and gcc's, and between our own functions."""

import random
import struct

import pytest

from asmx.elf.writer import write_object
from asmx.ir.portable import Builder, Module, Signature, ops
from asmx.ir.portable.model import INTERNAL, WIN64, C
from asmx.ir.portable.types import F32, F64, I1, I8, I16, I32, I64, vector
from tests.support.linking import MACHINES, compiled, tool
from tests.support.own_backend import RUNNERS, finish, new_main, own_object, run, write_out

on_both = pytest.mark.parametrize("machine", MACHINES)

C_TYPES = {I32: "int", I64: "long", F32: "float", F64: "double", vector(I32, 4): "quad"}
RESULTS = [[type] for type in C_TYPES] + [[first, second] for first in (I64, F64) for second in (I64, F64)]


def random_value(rng, type):
    """Its bits, and its spelling in C."""
    if type.is_vector:
        lanes = [rng.getrandbits(31) for _ in range(4)]
        return int.from_bytes(struct.pack("<4i", *lanes), "little"), "(quad){{{}, {}, {}, {}}}".format(*lanes)
    if type.is_float:
        number = rng.randrange(-9999, 9999) / 8
        return int.from_bytes(struct.pack("<f" if type is F32 else "<d", number), "little"), str(number)
    bits = rng.getrandbits(type.bits - 1)
    return bits, f"{bits}L"


def add_relay(rng, module, number, machine):
    """C calls our function, which calls C with the same arguments backwards and hands back its results."""
    convention = rng.choice([C, C, WIN64])
    choices = list(C_TYPES)[: 4 if convention == WIN64 else 5]
    types = [rng.choice(choices) for _ in range(rng.choice([1, 3, 9, 24]))]
    results = rng.choice(RESULTS[:4] if convention == WIN64 else RESULTS)
    b = Builder(module.add_function(f"relay{number}", Signature(types, results, convention), exported=True))
    call = (module.imported(f"far{number}"), b.function.parameters[::-1], Signature(types[::-1], results, C))
    if rng.random() < 0.4:
        b.tail_call(*call)
        b.finish()
    else:
        finish(b, *b.call(*call))

    values, answers = [[random_value(rng, type)[1] for type in each] for each in (types, results)]
    members = "".join(f"{C_TYPES[type]} m{at};" for at, type in enumerate(results))
    parameters = [f"{C_TYPES[type]} p{at}" for at, type in enumerate(types)]
    checks = "".join(f"SAME(p{at}, ({value}));" for at, value in enumerate(values))
    attribute = "__attribute__((ms_abi))" if (convention, machine) == (WIN64, "x86_64") else ""
    returned = f"struct r{number}" if len(results) > 1 else C_TYPES[results[0]]
    body = ", ".join(answers) if len(results) == 1 else "{" + ", ".join(answers) + "}"
    text = f"""
        struct r{number} {{ {members} }};
        {attribute} {returned} relay{number}({", ".join(parameters)});
        {returned} far{number}({", ".join(parameters[::-1])}) {{
            {checks} {returned} r = {body};
            return r;
        }}
        static inline void try{number}(void) {{
            struct r{number} r;
            *({returned} *)&r = relay{number}({", ".join(values)});
            {"".join(f"SAME(r.m{at}, ({answer}));" for at, answer in enumerate(answers))}
        }}
    """
    return text, len(types) + len(results)


@on_both
def test_random_signatures_agree_with_gcc(machine, tmp_path):
    rng, module = random.Random(5), Module("relays")
    texts, counts = zip(*[add_relay(rng, module, number, machine) for number in range(30)], strict=True)
    source = f"""
        typedef int quad __attribute__((vector_size(16)));
        int printf(const char *, ...), memcmp(const void *, const void *, unsigned long), same;
        #define SAME(a, b) {{ typeof(a) x = a, y = b; same += !memcmp(&x, &y, sizeof x); }}
        {"".join(texts)}
        int main(void) {{ {"".join(f"try{number}();" for number in range(30))} printf("%d", same); }}
    """
    others = [compiled(source, "-O0", "-fno-strict-aliasing", machine=machine)]
    done = run(module, machine, tmp_path, others=others, libc=True)
    assert (done.returncode, done.stdout) == (0, b"%d" % sum(counts))


@on_both
def test_a_variadic_call_with_more_arguments_than_registers(machine, tmp_path):
    module, b = new_main()
    numbers = [number / 4 if number % 2 else -number for number in range(24)]
    text = b"%ld %.2f " * 12
    format = b.address(module.add_data("format", len(text) + 1, text))
    values = [b.const_float(F64, each) if isinstance(each, float) else b.const(I64, each) for each in numbers]
    b.call(module.imported("printf"), [format, *values], Signature([I64], [I32], C, variadic=True))
    finish(b, b.const(I32, 0))
    assert run(module, machine, tmp_path, libc=True).stdout == text % tuple(numbers)


@on_both
def test_many_values_of_all_types_cross_calls(machine, tmp_path):
    """The callee turns its many arguments round, and the caller keeps the first ones too."""
    rng = random.Random(6)
    types = [I1, I8, I16, I32, I64, F32, F64, vector(I8, 2), vector(I16, 8), vector(F32, 8)] * 6
    module, b = new_main()
    callee = Builder(module.add_function("turn", Signature(types, types[::-1], INTERNAL)))
    finish(callee, *callee.function.parameters[::-1])
    contents = [rng.getrandbits(type.bits).to_bytes(type.size, "little") for type in types]
    values = [
        b.trunc(b.load(I8 if type is I1 else type, b.address(module.add_data("in", len(data), data))), type)
        for type, data in zip(types, contents, strict=True)
    ]
    write_out(module, b, b.call(callee.function, values) + values)
    assert run(module, machine, tmp_path).stdout == b"".join(contents[::-1] + contents)


@on_both
@pytest.mark.parametrize("indirect", [False, True])
def test_tail_calls_use_no_stack(machine, indirect, tmp_path):
    module, b = new_main()
    signature = Signature([I64, I64], [I64], C if indirect else INTERNAL)
    functions = [module.add_function(name, signature) for name in ("ping", "pong")]
    for function, other in zip(functions, functions[::-1], strict=True):
        f = Builder(function)
        count, total = function.parameters
        again, stop = f.new_block(), f.new_block()
        f.store(cell := f.slot(64), f.address(other) if indirect else count, volatile=True)
        f.branch(f.eq(count, 0), stop, again)
        f.switch_to(again)
        callee = f.load(I64, cell, volatile=True) if indirect else other
        f.tail_call(callee, [f.sub(count, 1), f.add(total, count)], signature)
        f.switch_to(stop)
        finish(f, total)
    write_out(module, b, b.call(functions[0], [b.const(I64, 1_000_000), b.const(I64, 0)]))
    assert run(module, machine, tmp_path).stdout == struct.pack("<q", sum(range(1_000_001)))


@on_both
def test_values_outlive_a_second_return(machine, tmp_path):
    """Each value's last use before the jump is one that could overwrite it."""
    module, b = new_main()
    buffer = b.slot(1024)
    seed = b.zext(b.function.parameters[0], I64)
    kept = [b.mul(seed, 1000 + number) for number in range(40)]
    first, second = b.new_block(), b.new_block()
    twice = Signature([I64], [I32], C, returns_twice=True)
    b.branch(b.eq(b.call(module.imported("_setjmp"), [buffer], twice)[0], 0), first, second)
    b.switch_to(first)
    changed = [b.xor(value, -1) for value in kept]
    b.call(module.imported("getpid"), [], Signature([], [], C))
    for value in changed:
        b.store(b.add(buffer, 1000), value, volatile=True)
    b.call(module.imported("longjmp"), [buffer, b.const(I32, 1)], Signature([I64, I32], [], C))
    b.unreachable()
    b.switch_to(second)
    write_out(module, b, kept)
    assert run(module, machine, tmp_path, libc=True).stdout == struct.pack("<40q", *range(1000, 1040))


@on_both
def test_atomics_lose_no_update_between_threads(machine, tmp_path):
    module, b = new_main()
    counters, rounds, pair = module.add_data("counters", 32), 20_000, vector(I64, 2)
    f = Builder(module.add_function("work", Signature([I64], [I64], C)))
    left = f.variable(I64)
    f.set(left, f.const(I64, rounds))
    f.jump(again := f.new_block())
    f.switch_to(again)
    f.atomic(ops.ATOMIC_ADD, f.address(counters, 24), f.const(I16, 1))
    for type, offset in [(pair, 0), (I64, 16)]:
        f.jump(retry := f.new_block())
        f.switch_to(retry)
        seen = f.load(type, f.address(counters, offset), volatile=True)
        differs = f.xor(f.compare_swap(f.address(counters, offset), seen, f.add(seen, 1)), seen)
        differs = f.or_(f.extract(differs, 0), f.extract(differs, 1)) if type is pair else differs
        f.branch(f.ne(differs, 0), retry, stored := f.new_block())
        f.switch_to(stored)
    f.set(left, f.sub(f.get(left), 1))
    f.branch(f.ne(f.get(left), 0), again, done := f.new_block())
    f.switch_to(done)
    finish(f, f.const(I64, 0))

    thread, none = b.slot(8), b.const(I64, 0)
    b.call(
        module.imported("pthread_create"),
        [thread, none, b.address(f.function), none],
        Signature([I64] * 4, [], C),
    )
    b.call(f.function, [none])
    b.call(module.imported("pthread_join"), [b.load(I64, thread), none], Signature([I64] * 2, [], C))
    write_out(module, b, [b.load(I64, b.address(counters, offset)) for offset in range(0, 32, 8)])
    assert run(module, machine, tmp_path, libc=True).stdout == struct.pack("<q", 2 * rounds) * 4


def test_an_unwinder_passes_through_aarch64_frames_and_restores_registers(tmp_path):
    """`pthread_exit` unwinds to a clean-up in C, whose values are in registers that we saved and used."""
    module = Module("middle")
    b = Builder(module.add_function("middle", Signature([I64], [I64], C), exported=True))
    cell = b.slot(100)
    values = [b.load(I64, b.add(cell, 8 * index), volatile=True) for index in range(12)]
    b.call(module.imported("pthread_exit"), [b.const(I64, 0)], Signature([I64], [], C))
    for value in values:
        b.store(cell, value, volatile=True)
    finish(b, values[0])
    source = """
        long middle(long); int printf(const char *, ...);
        static void show(long *n) { printf("%ld ", *n); }
        int main(int count, char **arguments) {
            __attribute__((cleanup(show))) long first = count * 11, second = count * 22;
            return middle(0);
        }
    """
    (tmp_path / "middle.o").write_bytes(write_object(own_object(module, "aarch64")))
    program = tmp_path / "program"
    tool(
        "aarch64-linux-gnu-gcc",
        "-O2",
        "-fexceptions",
        tmp_path / "middle.o",
        "-xc",
        "-",
        "-o",
        program,
        text=source,
    )
    assert tool(*RUNNERS["aarch64"], program) == "22 11 "
