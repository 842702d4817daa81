;; A stack machine that dispatches through a table of labels. It computes (7 * 6 - 100) squared,
;; that divided by -5, and then counts down from 3.
@include "include/print.asmx"

@const HALT = 0
@const PUSH = 1
@const SUBTRACT = 2
@const MULTIPLY = 3
@const DIVIDE = 4
@const COPY = 5
@const PRINT = 6
@const BACK_UNLESS_ZERO = 7

@section rodata {
  handlers: ptr(&run.halt, &run.push, &run.subtract, &run.multiply,
                &run.divide, &run.copy, &run.print, &run.back)
  code: i8(PUSH, 7, PUSH, 6, MULTIPLY, PUSH, 100, SUBTRACT, PRINT, COPY, MULTIPLY, PRINT,
           PUSH, -5, DIVIDE, PRINT,
           PUSH, 3, PRINT, PUSH, 1, SUBTRACT, BACK_UNLESS_ZERO, 6,
           PUSH, 9, HALT)
}

@fn run(start: ptr) -> i64 uses(%rbx, %r12) {
  @mov %rdi, %rbx
  @mov &handlers, %r12
dispatch:
  @movzbl (%rbx), %eax
  @inc %rbx
  @jmp *(%r12, %rax, 8)
push:
  @movsbq (%rbx), %rax
  @inc %rbx
  @push %rax
  @jmp dispatch
subtract:
  @pop %rax
  @sub %rax, (%rsp)
  @jmp dispatch
multiply:
  @pop %rax
  @imul (%rsp), %rax
  @mov %rax, (%rsp)
  @jmp dispatch
divide:
  @pop %rcx
  @pop %rax
  @cqto
  @idiv %rcx
  @push %rax
  @jmp dispatch
copy:
  @pushq (%rsp)
  @jmp dispatch
print:
  @call print_number((%rsp), '\n')
  @jmp dispatch
back:
  @movzbl (%rbx), %eax
  @inc %rbx
  @cmpq $0, (%rsp)
  @je dispatch
  @sub %rax, %rbx
  @jmp dispatch
halt:
  @pop %rax
}

@fn main {
  @call run(&code)
  @ret
}
