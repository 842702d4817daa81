;; printf with 12 mixed arguments after an odd number of pushes, and with more floats than registers.
@include libc

@section data {
  small: i8(-5), medium: u16(65535), word: i32(-70000), third: f32(0.25), big: f64(1e10)
  name: str("asmx")
}

@fn main {
  @push $11; @push $22; @push $33
  @mov $-1, %rdi
  @mov $7, %ecx
  @cvtsi2sd %ecx, %xmm3
  @call libc::printf("%d %.2f %s %u %ld %g %c %d %.1f %ld %s %lx\n",
                     $small, $third, $name, $medium, %rdi, $big, 'x', $word, %xmm3, 8(%rsp),
                     "text", 0x1234_5678_9abc)
  @call printf("%g %g %g %g %g %g %g %g %g %d %g\n", 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5, 0.0, $third, 9, -1.0)
  @pop %rsi; @pop %rdx; @pop %rcx
  @call printf("%ld %ld %ld\n", %rsi, %rdx, %rcx)
}
