;; Prints the SHA-256 of its standard input. Macros unroll all 64 rounds: see them with `--emit listing`.

@include libc

@section rodata {
  k: u32(
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2)
}
@section data {
  state: u32(
    0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19)
}
@section bss { block: u8[64], w: u32[64] }

;; %eax = x rotated by a, xor x rotated by b, xor x moved by c with the instruction `last`.
@macro mix(x, a, b, last, c) {
  @mov x, %eax; @ror $a, %eax
  @mov x, %ecx; @ror $b, %ecx; @xor %ecx, %eax
  @mov x, %ecx; @last $c, %ecx; @xor %ecx, %eax
}

;; The eight values stay where they are, and each round names them one place further on.
@macro round(i, a, b, c, d, e, f, g, h) {
  @if i < 16 {
    @mov block + 4 * i, %eax
    @bswap %eax
  } @else {
    @mix w + 4 * (i - 15), 7, 18, shr, 3
    @mov %eax, %edx
    @mix w + 4 * (i - 2), 17, 19, shr, 10
    @add %edx, %eax; @add w + 4 * (i - 16), %eax; @add w + 4 * (i - 7), %eax
  }
  @mov %eax, w + 4 * i
  @add %eax, h; @add k + 4 * i, h
  @mix e, 6, 11, ror, 25
  @add %eax, h
  @mov f, %eax; @xor g, %eax; @and e, %eax; @xor g, %eax; @add %eax, h
  @add h, d
  @mix a, 2, 13, ror, 22
  @add %eax, h
  @mov a, %eax; @or b, %eax; @and c, %eax
  @mov a, %ecx; @and b, %ecx; @or %ecx, %eax; @add %eax, h
}

@macro each(step) {
  @step 0, %r8d; @step 1, %r9d; @step 2, %r10d; @step 3, %r11d
  @step 4, %r12d; @step 5, %r13d; @step 6, %r14d; @step 7, %r15d
}
@macro fetch(i, register) { @mov state + 4 * i, register }
@macro accumulate(i, register) { @add register, state + 4 * i }

@fn compress uses(%r12, %r13, %r14, %r15) {
  @each fetch
  @repeat eight, 8 {
    @round 8 * eight + 0, %r8d, %r9d, %r10d, %r11d, %r12d, %r13d, %r14d, %r15d
    @round 8 * eight + 1, %r15d, %r8d, %r9d, %r10d, %r11d, %r12d, %r13d, %r14d
    @round 8 * eight + 2, %r14d, %r15d, %r8d, %r9d, %r10d, %r11d, %r12d, %r13d
    @round 8 * eight + 3, %r13d, %r14d, %r15d, %r8d, %r9d, %r10d, %r11d, %r12d
    @round 8 * eight + 4, %r12d, %r13d, %r14d, %r15d, %r8d, %r9d, %r10d, %r11d
    @round 8 * eight + 5, %r11d, %r12d, %r13d, %r14d, %r15d, %r8d, %r9d, %r10d
    @round 8 * eight + 6, %r10d, %r11d, %r12d, %r13d, %r14d, %r15d, %r8d, %r9d
    @round 8 * eight + 7, %r9d, %r10d, %r11d, %r12d, %r13d, %r14d, %r15d, %r8d
  }
  @each accumulate
}

@fn main {
  @xor %ebx, %ebx                  ; the length in bits
more:
  @call memset(&block, 0, 64)
  @call fread(&block, 1, 64, $stdin)
  @lea (%rbx, %rax, 8), %rbx
  @cmp $64, %rax
  @jb pad
  @call compress
  @jmp more
pad:
  @mov &block, %rdx
  @movb $0x80, (%rdx, %rax)
  @cmp $56, %rax
  @jb last
  @call compress
  @call memset(&block, 0, 64)
last:
  @bswap %rbx
  @mov %rbx, block + 56
  @call compress
  @repeat i, 8 { @call printf("%08x", (state + 4 * i)(%rip)) }
  @call putchar('\n')
}
