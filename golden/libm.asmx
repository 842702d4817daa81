;; libm, with arguments loaded for us and by hand.
@include libc
@include libm

@section rodata {
  format: str("%.6f %d\n")
}

@fn main {
  @local exponent: i32, sine: f64
  @call libm::pow(2.0, 0.5)
  @call printf("%.12f\n", %xmm0)
  @call sin(1.0)
  @movsd %xmm0, $sine
  @call cos(1.0)
  @call atan2($sine, %xmm0)
  @call printf("%.12f\n", %xmm0)
  @call hypotf(3.0, 4.0)
  @cvtss2sd %xmm0, %xmm0
  @call ldexp(%xmm0, 10)
  @call frexp(%xmm0, &exponent)
  @mov &format, %rdi
  @mov $exponent, %esi
  @mov $1, %eax
  @call printf
}
