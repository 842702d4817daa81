;; A jump to a function releases the frame, so ten million of them need no stack.
@include "include/print.asmx"

@fn is_even(n: u64) -> u64 uses(%rbx) {
  @local scratch: u64[4]
  @mov %rdi, %rbx
  @mov $1, %eax
  @sub $1, %rdi
  @jnc is_odd
}

@fn is_odd(n: u64) -> u64 {
  @test %rdi, %rdi
  @jnz more
  @return 0
more:
  @dec %rdi
  @jmp is_even
}

@fn apply(function: ptr, n: u64) -> u64 {
  @mov %rsi, %rdi
  @jmp *function
}

@fn main {
  @mov $1234, %ebx
  @call is_even(10_000_000)
  @call print_number(%rax, ' ')
  @call apply(&is_odd, 10_000_000)
  @call print_number(%rax, ' ')
  @call print_number(%rbx, '\n')
}
