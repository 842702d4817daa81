"""An AVX2 kernel, called on NumPy arrays."""

import numpy as np

import asmx

kernels = asmx.jit("""
@fn pub dot(a: ptr, b: ptr, count: u64) -> i32 {
  @vpxor %ymm0, %ymm0, %ymm0
  @jmp test
eight:
  @vmovdqu (%rdi, %rdx, 4), %ymm1
  @vpmulld (%rsi, %rdx, 4), %ymm1, %ymm1
  @vpaddd %ymm1, %ymm0, %ymm0
test:
  @sub $8, %rdx
  @jae eight
  @vextracti128 $1, %ymm0, %xmm1
  @vpaddd %xmm1, %xmm0, %xmm0
  @repeat 2 { @vphaddd %xmm0, %xmm0, %xmm0 }
  @vmovd %xmm0, %eax
  @vzeroupper
  @add $8, %rdx               ; fewer than eight are left
  @jz done
one:
  @mov -4(%rdi, %rdx, 4), %ecx
  @imul -4(%rsi, %rdx, 4), %ecx
  @add %ecx, %eax
  @dec %rdx
  @jnz one
done:
}
""")

a, b = np.random.default_rng(1).integers(-100, 100, (2, 10_003), np.int32)
print("asmx: ", kernels.dot(a, b, len(a)))
print("NumPy:", a @ b)
