;; Microsoft's convention: arguments by position, shadow space, and %rsi, %rdi and %xmm6 kept by the callee.
@include libc

@fn win64 weigh(a: i32, x: f64, b: i8, y: f32, c: i64, z: f64) -> f64 {
  @call printf("%d %g %d %g %ld %g\n", $a, $x, $b, $y, $c, $z)
  @cvtsi2sdl $a, %xmm0
  @mulsd $x, %xmm0
  @addsd $z, %xmm0
}

;; Keeps its arguments in the space that its caller left.
@fn naked win64 difference(a: i64, b: i64) -> i64 {
  @mov %rcx, 8(%rsp)
  @mov %rdx, 32(%rsp)
  @mov 8(%rsp), %rax
  @sub 32(%rsp), %rax
  @ret
}

@fn main {
  @mov $111, %esi
  @mov $222, %edi
  @cvtsi2sd %esi, %xmm6
  @push $77
  @call weigh(3, 1.5, -2, 0.25, 5_000_000_000, 100.0)
  @call difference(%rdi, (%rsp))
  @pop %rcx
  @call printf("%g %ld %ld %ld %ld %g\n", %xmm0, %rax, %rcx, %rsi, %rdi, %xmm6)
}
