;; libc calls back: qsort with a comparison that itself jumps into libc, and an exit handler.
@include libc

@section data {
  numbers: i32(31, -4, 15, 9, -26, 5, 2147483647, -2147483648, 0)
}

@fn by_value(a: ptr, b: ptr) -> i32 {
  @mov (%rdi), %ecx
  @cmp (%rsi), %ecx
  @setg %al
  @setl %cl
  @sub %cl, %al
  @movsbl %al, %eax
}

@fn by_text(a: ptr, b: ptr) -> i32 {
  @mov (%rdi), %rdi
  @mov (%rsi), %rsi
  @jmp strcmp
}

@fn farewell {
  @call puts("sorted")
}

@fn main(argc: i32, argv: ptr) {
  @call atexit(&farewell)
  @call qsort(&numbers, len(numbers), 4, &by_value)
  @repeat i, len(numbers) {
    @call printf("%d\n", numbers + 4*i)
  }
  @mov $argv, %rbx
  @add $8, %rbx
  @dec $argc
  @call qsort(%rbx, $argc, 8, &by_text)
next:
  @call puts((%rbx))
  @add $8, %rbx
  @dec $argc
  @jnz next
}
