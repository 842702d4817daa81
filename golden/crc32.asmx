;; The CRC-32 of standard input, as zlib computes it.
@include "include/print.asmx"

@const POLYNOMIAL = 0xedb8_8320

@section bss {
  table: u32[256]
  buffer: u8[1024]
}

@fn fill_table {
  @mov &table, %rdi
  @xor %ecx, %ecx
entry:
  @mov %ecx, %eax
  @repeat bit, 8 {
    @shr %eax
    @sbb %edx, %edx
    @and $POLYNOMIAL, %edx
    @xor %edx, %eax
  }
  @stosl
  @inc %cl
  @jnz entry
}

@fn update(crc: u32, data: ptr, size: u64) -> u32 {
  @mov &table, %r8
  @add %rsi, %rdx
  @not %edi
byte:
  @movzbl (%rsi), %eax
  @xor %dil, %al
  @shr $8, %edi
  @xor (%r8, %rax, 4), %edi
  @inc %rsi
  @cmp %rdx, %rsi
  @jne byte
  @not %edi
  @return %edi
}

@fn main {
  @call fill_table
  @xor %ebx, %ebx
refill:
  @syscall(SYS_READ, 0, &buffer, len(buffer))
  @test %rax, %rax
  @jle report
  @call update(%ebx, &buffer, %rax)
  @mov %eax, %ebx
  @jmp refill
report:
  @call print_digits(%ebx, 16, 8, '\n')
}
