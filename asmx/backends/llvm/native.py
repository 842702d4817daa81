"""From LLVM IR to machine code, as an object for our linker."""

import threading
from typing import Final

from llvmlite import binding

from asmx.backends.hosts import is_too_deep_to_optimize
from asmx.backends.llvm.file import render_for_object
from asmx.backends.llvm.unit import TRIPLES
from asmx.ir.portable.model import Module

_LOCK: Final = threading.Lock()


def compile_object(module: Module, machine: str) -> bytes:
    """A position-independent ELF object. It may need libc and libm."""
    level = 0 if any(map(is_too_deep_to_optimize, module.functions)) else 2
    with _LOCK:
        binding.initialize_all_targets()
        binding.initialize_all_asmprinters()
    triple = binding.Target.from_triple(TRIPLES[machine])
    target = triple.create_target_machine(opt=level, reloc="pic", codemodel="small")
    parsed = binding.parse_assembly(render_for_object(module, machine), binding.create_context())
    parsed.data_layout = str(target.target_data)
    # LLVM ends the process if it is given bad IR, so a bug of ours has to be caught here.
    parsed.verify()
    passes = binding.create_pass_builder(target, binding.create_pipeline_tuning_options(speed_level=level))
    passes.getModulePassManager().run(parsed, passes)
    return bytes(target.emit_object(parsed))
