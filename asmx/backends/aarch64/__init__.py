"""AArch64: the encoder, and the code generator."""
