;; Paints rings: `p`, then `canvas 16x16`, shows them.
@include libc

@section bss {
  canvas: u8[256]
  painted: u64
}

@fn colour(x: i64, y: i64) -> i64 {
  @lea -15(%rdi, %rdi), %rax
  @lea -15(%rsi, %rsi), %rcx
  @imul %rax, %rax
  @imul %rcx, %rcx
  @add %rcx, %rax
  @cvtsi2ss %eax, %xmm0
  @sqrtss %xmm0, %xmm1        ; from the centre
  @cvttss2si %xmm1, %eax
  @shr $1, %eax
  @and $7, %eax
}

@fn main {
  @local row: i64
  @local column: i64
  @mov $0, $row
next_row:
  @mov $0, $column
next_pixel:
  @call colour($column, $row)
  @mov $painted, %rdx
  @mov &canvas, %rbx
  @mov %al, (%rbx, %rdx)
  @inc $painted
  @inc $column
  @cmp $16, $column
  @jne next_pixel
  @call printf("row %ld is painted\n", $row)
  @inc $row
  @cmp $16, $row
  @jne next_row
}
