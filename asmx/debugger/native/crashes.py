"""Why a program crashed, in words."""

import signal
from typing import Final

from asmx.debugger.native.anatomy import Anatomy
from asmx.debugger.native.code_map import CodeMap, Row
from asmx.debugger.native.ptrace import SI_KERNEL, SignalInfo
from asmx.debugger.native.regions import PAGE, PROGRAM, region_at, short_name
from asmx.debugger.native.registers import general_value
from asmx.debugger.native.unwinding import Stopped
from asmx.isa.registers import Register

_FPE_INTDIV: Final = 1
_STACK_GUARD: Final = 1 << 20
_PRIVILEGED: Final = ("hlt", "cli", "sti", "in", "out", "rdmsr", "wrmsr", "lgdt", "lidt", "int", "wbinvd")
_PLAIN_REASONS: Final = {
    signal.SIGILL: "the instruction is undefined, or this processor does not have it",
    signal.SIGFPE: "a floating-point exception that is not masked",
    signal.SIGTRAP: "a breakpoint instruction, or the trap flag",
}


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def explain(code_map: CodeMap, process: Stopped, info: SignalInfo) -> str:
    number, code, address = info
    at = process.registers["rip"]
    row = code_map.row_at(at)
    region = region_at(process.regions, at)
    file = short_name(region) if region and region.name.startswith("/") else PROGRAM
    inside = "" if file == PROGRAM or address == at else f" inside {file}"
    if code <= 0:
        reason = "the program was aborted" if number == signal.SIGABRT else "the signal was sent by a process"
    elif number == signal.SIGFPE and code == _FPE_INTDIV:
        reason = _division(process, row)
    elif number in _PLAIN_REASONS:
        reason = _PLAIN_REASONS[signal.Signals(number)]
    elif code == SI_KERNEL:
        reason = _protection_fault(process, row)
    elif number == signal.SIGBUS:
        reason = f"the address {address:#x} is past the end of a mapped file, or is misaligned"
    else:
        reason = _page_fault(code_map, process, address)
    return f"{signal_name(number)}{inside}: {reason}"


def _division(process: Stopped, row: Row | None) -> str:
    divisor: int | None = None
    if row is not None and (instruction := row.instruction) is not None:
        anatomy = _anatomy(process, row)
        address = anatomy.address(process.registers, row.address + row.size)
        if address is None and isinstance(operand := instruction.operands[0], Register):
            divisor = general_value(process.registers, operand)
        elif address is not None and (data := process.read(address, anatomy.integer_size)):
            divisor = int.from_bytes(data, "little")
    if divisor is None:
        return "division by zero, or a quotient too large for its register"
    if divisor == 0:
        return "division by zero"
    return "the quotient is too large for its register; %rdx is the top half of the dividend, so set it first"


def _anatomy(process: Stopped, row: Row) -> Anatomy:
    return Anatomy(process.read(row.address, row.size))


def _is_canonical(address: int) -> bool:
    return address >> 47 in (0, (1 << 17) - 1)


def _protection_fault(process: Stopped, row: Row | None) -> str:
    if row is None:
        return "an address is not valid, or the stack was not 16-byte aligned at the call"
    anatomy, instruction = _anatomy(process, row), row.instruction
    address = anatomy.address(process.registers, row.address + row.size)
    if address is not None and not _is_canonical(address):
        return f"{address:#x} is not an address: its top 17 bits must be equal"
    if anatomy.is_return:
        target = process.word(process.registers["rsp"])
        return f"the return address, {target:#x}, is not an address: the stack is overwritten or unbalanced"
    mnemonic = instruction.mnemonic if instruction else "the instruction"
    if mnemonic in _PRIVILEGED or mnemonic[:-1] in _PRIVILEGED:
        return f"only the kernel may use `{mnemonic}`"
    if address is not None and address % 64 and not mnemonic.startswith(("call", "jmp")):
        return f"`{mnemonic}` needs its address aligned to the size of its operand, and {address:#x} is not"
    return f"`{mnemonic}` uses a value that is not an address, or is for the kernel only"


def _page_fault(code_map: CodeMap, process: Stopped, address: int) -> str:
    region = region_at(process.regions, address)
    name = code_map.name_at(address) or (short_name(region) if region else "")
    place = f"{address:#x} ({name})" if name else f"{address:#x}"
    if address == process.registers["rip"]:
        return f"a jump, call or return went to {place}, where there is no code"
    stack = next((each for each in process.regions if each.name == "[stack]"), None)
    below_stack = stack is not None and 0 < stack.start - address <= _STACK_GUARD
    if below_stack or (abs(address - process.registers["rsp"]) <= PAGE < address and region is not None):
        return f"stack overflow at {address:#x}: the recursion is too deep, or the locals too large"
    if region is not None and region.permissions.startswith("r"):
        return f"a write to {place}, which is read-only"
    if region is not None:
        return f"{place} may not be read or written"
    if address < PAGE:
        return f"nothing is at the address {place}: a null pointer, or a number used as one"
    before = region_at(process.regions, address - PAGE)
    if before is not None:
        last = code_map.regions[-1].name if short_name(before) == PROGRAM else short_name(before)
        return f"nothing is at the address {place}, past the end of {last}"
    return f"nothing is at the address {place}"
