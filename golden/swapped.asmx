;; Arguments are read as if at once, whatever registers they are in.
@include libc

@section rodata {
  cells: i64(10, 20, 30, 40)
}

@fn show(a: i64, b: i64, c: i64, d: i64, e: i64, f: i64) {
  @call printf("%ld %ld %ld %ld %ld %ld\n", %rdi, %rsi, %rdx, %rcx, %r8, %r9)
}

@fn show_floats(x: f64, y: f64, z: f64) {
  @call printf("%g %g %g\n", $x, $y, $z)
}

@macro number_registers {
  @mov $1, %edi; @mov $2, %esi; @mov $3, %edx; @mov $4, %ecx; @mov $5, %r8d; @mov $6, %r9d
}

@fn main {
  @number_registers
  @call show(%rsi, %rdi, %rcx, %rdx, %r9, %r8)
  @number_registers
  @call show(%r9, %rdi, %rsi, %rdx, %rcx, %r8)
  @number_registers
  @call show(%rsi, %rsi, %rdi, %rdi, %r8, %rdx)
  @number_registers
  @mov &cells, %rdx
  @call show((%rdx, %rsi, 8), (%rdx, %rdi, 8), %rdi, (%rdx), %rcx, 24(%rdx))
  @number_registers
  @cvtsi2sd %edi, %xmm0; @cvtsi2sd %esi, %xmm1; @cvtsi2sd %edx, %xmm2
  @call show_floats(%xmm1, %xmm2, %xmm0)
}
