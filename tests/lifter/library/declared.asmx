@extern from_c

@fn pub many(a: i8, b: u16, c: i32, d: i64, e: i64, f: i64, g: i64, h: i32, i: i64) -> i64 {
  @movsbq $a, %rax
  @movzwl $b, %ecx
  @add %rcx, %rax
  @movslq $h, %rcx
  @imul $g, %rcx
  @add %rcx, %rax
  @imul $i, %rax
}

@fn pub scale(x: f32, n: i64, y: f64) -> f64 {
  @cvtss2sd $x, %xmm0
  @cvtsi2sdq $n, %xmm1
  @mulsd %xmm1, %xmm0
  @addsd $y, %xmm0
}

@fn pub win64 windows(a: i64, x: f64, b: i64, c: i64, d: i64, y: f64) -> i64 uses(%rsi) {
  @movsd $x, %xmm0
  @mulsd $y, %xmm0
  @cvttsd2si %xmm0, %rsi
  @add $a, %rsi
  @imul $d, %rsi
  @sub $c, %rsi
  @return %rsi
}

@fn pub back_to_c(n: i64) -> i64 {
  @push %rdi
  @call from_c(1, 2, 3, 4, 5, 6, 7, $n, 2.5)
  @pop %rcx
  @add %rcx, %rax
}
