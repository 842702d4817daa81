;; Printing without libc. These functions keep to the System V convention.

@const SYS_READ = 0
@const SYS_WRITE = 1

@fn print_byte(byte: u8) {
  @syscall(SYS_WRITE, 1, &byte, 1)
}

;; Prints `value` in `base`, with at least `width` digits, and then the byte `end` unless it is 0.
@fn print_digits(value: u64, base: u64, width: i64, end: u8) {
  @local text: u8[72]
  @lea text+71, %rsi
  @mov %cl, (%rsi)
  @mov $value, %rax
digit:
  @xor %edx, %edx
  @div $base
  @lea '0'(%rdx), %ecx
  @lea 'a'-10(%rdx), %edi
  @cmp $10, %edx
  @cmovae %edi, %ecx
  @dec %rsi
  @mov %cl, (%rsi)
  @dec $width
  @jg digit
  @test %rax, %rax
  @jnz digit
  @lea text+72, %rdx
  @cmp $1, $end
  @sbb %rsi, %rdx
  @syscall(SYS_WRITE, 1, %rsi, %rdx)
}

@fn print_number(value: i64, end: u8) {
  @test %rdi, %rdi
  @jns positive
  @call print_byte('-')
  @neg $value
positive:
  @call print_digits($value, 10, 1, $end)
}
