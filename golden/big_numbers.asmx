;; 100! and the 1000th Fibonacci number, in 64-bit limbs.
@include "include/print.asmx"

@const LIMBS = 12

@section data {
  product: u64[LIMBS](1)
  older: u64[LIMBS]
  newer: u64[LIMBS](1)
}

@fn multiply(number: ptr, factor: u64) {
  @xor %r8d, %r8d
  @mov $LIMBS, %ecx
limb:
  @mov (%rdi), %rax
  @mul %rsi
  @add %r8, %rax
  @adc $0, %rdx
  @stosq
  @mov %rdx, %r8
  @loop limb
}

;; The carry flag lives across the turns of the loop, which `inc` and `dec` leave alone.
@fn accumulate(sum: ptr, addend: ptr) {
  @mov $LIMBS, %ecx
  @xor %edx, %edx
limb:
  @mov (%rsi, %rdx, 8), %rax
  @adc %rax, (%rdi, %rdx, 8)
  @inc %edx
  @dec %ecx
  @jnz limb
}

;; Prints a number 19 digits at a time, and leaves it zero.
@fn print_big(number: ptr) {
  @local remainder: u64
  @mov $10_000_000_000_000_000_000, %r8
  @xor %edx, %edx
  @xor %esi, %esi
  @mov $LIMBS, %ecx
limb:
  @mov -8(%rdi, %rcx, 8), %rax
  @div %r8
  @mov %rax, -8(%rdi, %rcx, 8)
  @or %rax, %rsi
  @loop limb
  @test %rsi, %rsi
  @jnz more
  @call print_digits(%rdx, 10, 1, 0)
  @ret
more:
  @mov %rdx, $remainder
  @call print_big($number)
  @call print_digits($remainder, 10, 19, 0)
}

@fn main {
  @mov $100, %ebx
factor:
  @call multiply(&product, %rbx)
  @dec %ebx
  @jnz factor
  @call print_big(&product)
  @call print_byte('\n')
  @mov $500, %ebx
step:
  @call accumulate(&older, &newer)
  @call accumulate(&newer, &older)
  @dec %ebx
  @jnz step
  @call print_big(&older)
  @call print_byte('\n')
}
