;; Copies standard input to standard output, through a buffer smaller than the input.

@section bss {
  buffer: u8[256]
}

@fn main {
refill:
  @syscall(0, 0, &buffer, sizeof(buffer))
  @test %rax, %rax
  @js failed
  @jz finished
  @mov &buffer, %rbx
  @mov %rax, %r12
drain:
  @syscall(1, 1, %rbx, %r12)
  @test %rax, %rax
  @js failed
  @add %rax, %rbx
  @sub %rax, %r12
  @jnz drain
  @jmp refill
failed:
  @return 1
finished:
}
