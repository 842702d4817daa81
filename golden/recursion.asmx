;; Recursion with locals: Fibonacci numbers, Ackermann's function and the towers of Hanoi.
@include libc

@fn fibonacci(n: i32) -> i64 {
  @local first: i64
  @cmp $2, %edi
  @jge split
  @return $n
split:
  @dec $n
  @call fibonacci($n)
  @mov %rax, $first
  @dec $n
  @call fibonacci($n)
  @add $first, %rax
}

@fn ackermann(m: u64, n: u64) -> u64 {
  @lea 1(%rsi), %rax
  @sub $1, $m
  @jc done
  @mov $1, %eax
  @sub $1, %rsi
  @jc outer
  @call ackermann(%rdi, %rsi)
outer:
  @call ackermann($m, %rax)
done:
}

@fn hanoi(discs: u8, from: u8, to: u8, spare: u8) {
  @local line: u8[16]
  @dec $discs
  @js done
  @call snprintf(&line, sizeof(line), "%d: %c to %c", $discs, $from, $to)
  @call hanoi($discs, $from, $spare, $to)
  @call puts(&line)
  @call hanoi($discs, $spare, $to, $from)
done:
}

@fn main {
  @call fibonacci(24)
  @mov %rax, %rbx
  @call ackermann(3, 4)
  @call printf("%ld %ld\n", %rbx, %rax)
  @call hanoi(3, 'A', 'C', 'B')
}
