;; The sieve of Eratosthenes in a bit set: how many primes are below LIMIT, their sum and the last.
@include "include/print.asmx"

@const LIMIT = 200_000

@section bss {
  composite: u64[(LIMIT + 63) / 64]
}

@fn main {
  @mov &composite, %rdi
  @xor %r12d, %r12d
  @xor %r13d, %r13d
  @mov $2, %ecx
candidate:
  @bt %rcx, (%rdi)
  @jc next
  @inc %r12
  @add %rcx, %r13
  @mov %rcx, %r14
  @mov %rcx, %rax
  @imul %rax, %rax
strike:
  @cmp $LIMIT, %rax
  @jae next
  @bts %rax, (%rdi)
  @add %rcx, %rax
  @jmp strike
next:
  @inc %ecx
  @cmp $LIMIT, %ecx
  @jb candidate
  @call print_number(%r12, '\n')
  @call print_number(%r13, '\n')
  @call print_number(%r14, '\n')
}
