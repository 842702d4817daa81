"""From either IR to machine code, LLVM IR or C."""
