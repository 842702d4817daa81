;; Counts the lines, words and bytes of standard input.
@include "include/print.asmx"

@section bss {
  buffer: u8[500]
  lines: u64, words: u64, bytes: u64
}

@fn main {
  @xor %ebx, %ebx                 ; 1 inside a word
refill:
  @syscall(SYS_READ, 0, &buffer, len(buffer))
  @test %rax, %rax
  @jle report
  @add %rax, $bytes
  @mov &buffer, %rsi
  @mov %rax, %rcx
next:
  @lodsb
  @cmp $'\n', %al
  @jne classify
  @inc $lines
classify:
  @cmp $' ', %al
  @setne %dl
  @sub $'\t', %al                 ; tab to carriage return are blank too
  @cmp $4, %al
  @seta %dh
  @and %dh, %dl
  @cmp %dl, %bl                   ; carries where a word starts
  @adc $0, $words
  @mov %dl, %bl
  @loop next
  @jmp refill
report:
  @call print_number($lines, ' ')
  @call print_number($words, ' ')
  @call print_number($bytes, '\n')
}
