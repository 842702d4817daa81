;; Control falls from one naked function into the next.
@include "include/print.asmx"

@fn naked times_eight { @add %rax, %rax }
@fn naked times_four { @add %rax, %rax }
@fn naked times_two {
  @add %rax, %rax
  @ret
}

;; Calls what follows, and then falls into it.
@fn naked show_twice { @call show }
@fn naked show {
  @inc %rbx
  @call print_number(%rbx, '\n')
  @ret
}

@fn main {
  @mov $3, %eax
  @call times_eight
  @call times_two
  @call times_four
  @mov %rax, %rbx
  @call show_twice
  @call show
}
