;; Three vector kernels over standard input: the sum of its bytes (SSE2), the number of
;; spaces (AVX2), and its first 64 bytes in capitals (AVX2).
@include "include/print.asmx"

@section bss {
  @align 32
  text: u8[8192]
}

@macro splat(byte, xmm, ymm) {
  @mov $byte, %eax
  @vmovd %eax, xmm
  @vpbroadcastb xmm, ymm
}

@fn sum_bytes(data: ptr, size: u64) -> u64 {
  @pxor %xmm0, %xmm0
  @pxor %xmm2, %xmm2
next:
  @movdqa -16(%rdi, %rsi), %xmm1
  @psadbw %xmm2, %xmm1
  @paddq %xmm1, %xmm0
  @sub $16, %rsi
  @jnz next
  @pshufd $0b1110, %xmm0, %xmm1
  @paddq %xmm1, %xmm0
  @movq %xmm0, %rax
}

@fn count_spaces(data: ptr, size: u64) -> u64 {
  @splat ' ', %xmm1, %ymm1
  @xor %eax, %eax
next:
  @vpcmpeqb -32(%rdi, %rsi), %ymm1, %ymm0
  @vpmovmskb %ymm0, %ecx
  @popcnt %ecx, %ecx
  @add %rcx, %rax
  @sub $32, %rsi
  @jnz next
  @vzeroupper
}

@fn capitalise(data: ptr) {
  @splat 'a' - 1, %xmm1, %ymm1
  @splat 'z', %xmm2, %ymm2
  @splat 'a' - 'A', %xmm3, %ymm3
  @repeat i, 2 {
    @vmovdqa 32*i(%rdi), %ymm0
    @vpcmpgtb %ymm1, %ymm0, %ymm4
    @vpcmpgtb %ymm2, %ymm0, %ymm5
    @vpandn %ymm4, %ymm5, %ymm4
    @vpand %ymm3, %ymm4, %ymm4
    @vpsubb %ymm4, %ymm0, %ymm0
    @vmovdqa %ymm0, 32*i(%rdi)
  }
  @vzeroupper
}

@fn main {
  @mov &text, %rbx
refill:
  @lea text+len(text), %rdx
  @sub %rbx, %rdx
  @syscall(SYS_READ, 0, %rbx, %rdx)
  @add %rax, %rbx
  @test %rax, %rax
  @jg refill
  @call sum_bytes(&text, len(text))
  @call print_number(%rax, '\n')
  @call count_spaces(&text, len(text))
  @call print_number(%rax, '\n')
  @call capitalise(&text)
  @syscall(SYS_WRITE, 1, &text, 64)
}
