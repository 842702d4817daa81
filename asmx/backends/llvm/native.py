"""From LLVM IR to machine code, as an object for our linker."""

import threading
from typing import Any, Final

from llvmlite import binding

from asmx.backends.llvm.file import render_for_object
from asmx.backends.llvm.unit import TRIPLES
from asmx.ir.portable.model import Module

_LOCK: Final = threading.Lock()


def _target_machine(machine: str) -> Any:
    with _LOCK:
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
    target = binding.Target.from_triple(TRIPLES[machine])
    return target.create_target_machine(opt=2, reloc="pic", codemodel="small")


def _optimized(module: Module, machine: str, target: Any) -> Any:
    parsed = binding.parse_assembly(render_for_object(module, machine), binding.create_context())
    parsed.data_layout = str(target.target_data)
    # LLVM ends the process if it is given bad IR, so a bug of ours has to be caught here.
    parsed.verify()
    passes = binding.create_pass_builder(target, binding.create_pipeline_tuning_options(speed_level=2))
    passes.getModulePassManager().run(parsed, passes)
    return parsed


def compile_object(module: Module, machine: str) -> bytes:
    """A position-independent ELF object. It may need libc and libm."""
    target = _target_machine(machine)
    return bytes(target.emit_object(_optimized(module, machine, target)))
