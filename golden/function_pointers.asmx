;; Calls through a table, a register, a parameter and a pointer into libc.
@include libc

@section rodata {
  operations: ptr(&plus, &times, &larger)
  numbers: i64(3, -1, 4, 15, -9, 2)
}

@section data {
  report: ptr(&printf)
}

@fn plus(a: i64, b: i64) -> i64 { @lea (%rdi, %rsi), %rax }

@fn times(a: i64, b: i64) -> i64 {
  @imul %rsi, %rdi
  @return %rdi
}

@fn larger(a: i64, b: i64) -> i64 {
  @cmp %rsi, %rdi
  @cmovl %rsi, %rdi
  @return %rdi
}

@fn fold(operation: ptr, items: ptr, count: u64) -> i64 uses(%rbx) {
  @mov %rsi, %rbx
  @mov (%rbx), %rax
next:
  @dec $count
  @jz done
  @add $8, %rbx
  @call operation(%rax, (%rbx))
  @jmp next
done:
}

@fn main {
  @mov &operations, %r12
  @xor %ebx, %ebx
next:
  @call fold((%r12, %rbx, 8), &numbers, len(numbers))
  @call report("%ld\n", %rax)
  @inc %ebx
  @cmp $len(operations), %ebx
  @jb next
  @mov $6, %edi
  @mov $-7, %rsi
  @call *8(%r12)
  @mov &labs, %rdi
  @call *%rdi(%rax)
  @call printf("%ld\n", %rax)
}
