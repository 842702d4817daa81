"""Any bytes as bytecode, for the disassembler and for the machine under a limit of steps."""

from asmx.diagnostics import AsmxError
from asmx.vvm.assembler import assemble
from asmx.vvm.disassembler import decode, disassemble
from asmx.vvm.instructions import FORMS
from asmx.vvm.machine import FAILED, Machine
from asmx.vvm.screen import terminal_picture

SOURCES = [
    "MOV ECX EDI\nMOV [ECX] 4869\nADD EDI 2\nMEM EDI 24\nINT 21\nMOV FLAGS 4\nMOV STATE 2\n",
    "again:\nPUSH EAX\nPUSH 1234\nPOP [ESP]\nDEC AL\nCMP .0x00FF BL\nJNE again\nJE 7\nJMP [EAX]\n",
    "MOV ESP FFFF\nPOP EIP\nSUB [.FFFF] 100 ; wraps\nINC .0x18\nMOV INTERRUPTS CL\nNOP\nJMP .0x19\n",
]
_STEPS = 300


def seeds():
    return [assemble(text).code for text in SOURCES]


def mutate(random, data):
    opcode, form = random.choice(list(FORMS.items()))
    operands = random.choices([*range(0x20), *[0, 0, 0, 1, 2, 0xFF] * 8], k=form.size - 1)
    at = random.choice([0, *[each.address for each in decode(data, 0)]])
    if random.random() < 0.5:
        return data[:at] + bytes([opcode, *operands]) + data[at:]
    at = random.randrange(len(data) + 1)
    return data[:at] + random.choice([b"", b"\xff", random.randbytes(1)]) + data[at + 1 :]


def run(code):
    machine = Machine(code)
    machine.run(_STEPS)
    assert machine.steps <= _STEPS
    assert bool(machine.failure) == (machine.state == FAILED)
    assert terminal_picture(machine.memory.contents(machine.video))
    return "failed" if machine.failure else "ran"


def check(data):
    assert b"".join([each.code for each in decode(data)]) == data
    outcome = run(data)
    try:
        text = disassemble(data)
    except AsmxError:
        return "refused"
    assert assemble(text).code == data
    return outcome
