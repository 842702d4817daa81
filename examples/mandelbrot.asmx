;; Draws the Mandelbrot set in the terminal. Try `-D WIDTH=120`.

@if !defined(WIDTH) { @const WIDTH = 78 }
@const HEIGHT = WIDTH / 3

@section rodata {
  shades: str(" .,:;-=+*o%#@")
  across: f64(3.0 / WIDTH), down: f64(2.4 / HEIGHT)
  left: f64(-2.1), top: f64(-1.2), far: f64(4.0)
}

;; How many times z = z*z + c can be taken before z is far away.
@fn steps(x: f64, y: f64) -> u64 {
  @xor %eax, %eax
again:
  @movapd %xmm0, %xmm2; @mulsd %xmm2, %xmm2
  @movapd %xmm1, %xmm3; @mulsd %xmm3, %xmm3
  @movapd %xmm2, %xmm4; @addsd %xmm3, %xmm4
  @comisd far, %xmm4
  @ja done
  @mulsd %xmm0, %xmm1; @addsd %xmm1, %xmm1; @addsd y, %xmm1
  @movapd %xmm2, %xmm0; @subsd %xmm3, %xmm0; @addsd x, %xmm0
  @inc %eax
  @cmp $len(shades) - 1, %eax
  @jb again
done:
}

@macro coordinate(index, step, start, result) {
  @cvtsi2sd index, result
  @mulsd step, result
  @addsd start, result
}

@fn main {
  @local line: u8[WIDTH + 1]
  @xor %r12d, %r12d
row:
  @xor %ebx, %ebx
column:
  @coordinate %ebx, across, left, %xmm0
  @coordinate %r12d, down, top, %xmm1
  @call steps
  @mov &shades, %rdx
  @mov (%rdx, %rax), %al
  @mov %al, line(, %rbx)
  @inc %ebx
  @cmp $WIDTH, %ebx
  @jb column
  @movb $'\n', line(, %rbx)
  @syscall(1, 1, &line, len(line))
  @inc %r12d
  @cmp $HEIGHT, %r12d
  @jbe row
}
