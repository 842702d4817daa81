;; The string instructions: measuring, copying, filling, comparing, and moving backwards.
@include "include/print.asmx"

@section rodata {
  pangram: str("Sphinx of black quartz, judge my vow")
  variant: str("Sphinx of black quasars")
}

@section bss {
  line: u8[64]
}

@fn length_of(text: ptr) -> u64 {
  @xor %eax, %eax
  @mov $-1, %rcx
  @repne scasb
  @not %rcx
  @lea -1(%rcx), %rax
}

@fn print_line {
  @call length_of(&line)
  @syscall(SYS_WRITE, 1, &line, %rax)
  @call print_byte('\n')
}

@fn main {
  @call length_of(&pangram)
  @call print_number(%rax, '\n')

  @mov &pangram, %rsi             ; where the two first differ
  @mov &variant, %rdi
  @mov $len(variant), %ecx
  @repe cmpsb
  @seta %bl
  @mov $len(variant) - 1, %eax
  @sub %ecx, %eax
  @call print_number(%rax, ' ')
  @call print_number(%bl, '\n')

  @mov &pangram, %rsi
  @mov &line, %rdi
  @mov $len(pangram), %ecx
  @rep movsb
  @call print_line

  @mov &line + len(pangram) - 1, %rsi   ; make room for four stars
  @lea 4(%rsi), %rdi
  @mov $len(pangram), %ecx
  @std
  @rep movsb
  @mov $'*', %al
  @mov $4, %ecx
  @rep stosb
  @cld
  @call print_line

  @mov &line + 4, %rsi            ; a forward copy that overlaps repeats its start
  @lea 3(%rsi), %rdi
  @mov $12, %ecx
  @rep movsb
  @call print_line
}
