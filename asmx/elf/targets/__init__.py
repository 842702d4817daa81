"""What the linker knows about each machine, as data."""

from asmx.elf.targets.description import Target


def target_for(machine: str) -> Target:
    if machine == "aarch64":
        from asmx.elf.targets.aarch64 import AARCH64

        return AARCH64
    from asmx.elf.targets.x86_64 import X86_64

    return X86_64
