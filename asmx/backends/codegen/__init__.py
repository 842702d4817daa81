"""The way from the portable IR to machine code that x86-64 and AArch64 share. `pipeline` names its steps."""
