;; The Intel dialect: the longest Collatz chain that starts below 10,000, and a greatest common divisor.
@include "include/print.asmx"

@section data {
  longest: u32(0)
  start: u32(0)
  pair: u64(1_234_567_890, 987_654_321)
}

@function chain_length(n: u64) -> u32 {
  @mov $eax, 1
step:
  @cmp $rdi, 1
  @je done
  @inc $eax
  @lea $rcx, [$rdi + $rdi*2 + 1]
  @shr $rdi, 1
  @cmovc $rdi, $rcx
  @jmp step
done:
}

@function gcd(a: u64, b: u64) -> u64 {
  @test rsi, rsi
  @jnz divide
  @return rdi
divide:
  @mov rax, [a]
  @xor edx, edx
  @div qword [b]
  @call gcd(rsi, rdx)
}

@function main {
  @mov $ebx, 1
next:
  @call chain_length($rbx)
  @cmp $eax, [longest]
  @jbe shorter
  @mov [longest], $eax
  @mov [start], $ebx
shorter:
  @add $ebx, 1
  @cmp $ebx, 10_000
  @jb next
  @call print_number([start], ' ')
  @call print_number([longest], '\n')
  @call gcd([pair], [pair + 8])
  @call print_number($rax, '\n')
}
