;; Private conventions: flags and unusual registers go into calls and come out of them.
@include "include/print.asmx"

@section rodata {
  text: str("12, 345 and 6789.")
}

;; Turns %r11b into its value, and sets the carry flag if it is a digit.
@fn naked digit {
  @sub $'0', %r11b
  @cmp $10, %r11b
  @ret
}

;; Reads the number at %r15 into %r10. The zero flag says that the text has ended.
@fn number {
  @xor %r10d, %r10d
next:
  @movzbl (%r15), %r11d
  @inc %r15
  @call digit
  @jnc done
  @imul $10, %r10
  @add %r11, %r10
  @jmp next
done:
  @cmpb $0, (%r15)
}

;; Adds the caller's carry flag to %r14, and %r10 to %xmm9.
@fn naked tally {
  @adc $0, %r14
  @cvtsi2sd %r10, %xmm8
  @addsd %xmm8, %xmm9
  @ret
}

@fn main {
  @mov &text, %r15
  @xor %r14d, %r14d
  @xorps %xmm9, %xmm9
more:
  @call number
  @setz %bl
  @bt $0, %r10d
  @call tally
  @test %bl, %bl
  @jz more
  @cvttsd2si %xmm9, %rax
  @call print_number(%rax, ' ')
  @call print_number(%r14, '\n')
}
