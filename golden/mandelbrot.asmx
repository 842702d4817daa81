;; The Mandelbrot set in double precision.

@const COLUMNS = 64
@const ROWS = 21

@section rodata {
  shades: str(" .:-=+*%#@")
  left: f64(-2.1), top: f64(-1.1), step_x: f64(0.045), step_y: f64(0.11), bound: f64(4.0)
}

@fn escape_time(x: f64, y: f64) -> u32 {
  @xorpd %xmm0, %xmm0
  @xorpd %xmm1, %xmm1
  @xor %eax, %eax
iterate:
  @movapd %xmm0, %xmm2
  @mulsd %xmm2, %xmm2
  @movapd %xmm1, %xmm3
  @mulsd %xmm3, %xmm3
  @movapd %xmm2, %xmm4
  @addsd %xmm3, %xmm4
  @ucomisd $bound, %xmm4
  @ja escaped
  @mulsd %xmm0, %xmm1
  @addsd %xmm1, %xmm1
  @addsd $y, %xmm1
  @subsd %xmm3, %xmm2
  @addsd $x, %xmm2
  @movapd %xmm2, %xmm0
  @inc %eax
  @cmp $4 * (len(shades) - 1), %eax
  @jb iterate
escaped:
}

@fn main {
  @local line: u8[COLUMNS + 1]
  @mov &shades, %r13
  @xor %r12d, %r12d
row:
  @xor %ebx, %ebx
column:
  @cvtsi2sd %ebx, %xmm1
  @mulsd $step_x, %xmm1
  @addsd $left, %xmm1
  @cvtsi2sd %r12d, %xmm0
  @mulsd $step_y, %xmm0
  @addsd $top, %xmm0
  @call escape_time(%xmm1, %xmm0)
  @shr $2, %eax
  @mov (%r13, %rax), %al
  @mov %al, line(%rbx)
  @inc %ebx
  @cmp $COLUMNS, %ebx
  @jb column
  @movb $'\n', line + COLUMNS
  @syscall(1, 1, &line, len(line))
  @inc %r12d
  @cmp $ROWS, %r12d
  @jb row
}
