;; Sorts numbers from a linear congruential generator, and prints every fiftieth.
@include "include/print.asmx"

@const COUNT = 1000

@section bss {
  numbers: i32[COUNT]
}

@fn sift(heap: ptr, root: u64, size: u64) {
  @mov (%rdi, %rsi, 4), %eax
descend:
  @lea 1(%rsi, %rsi), %rcx
  @cmp %rdx, %rcx
  @jae place
  @mov (%rdi, %rcx, 4), %r8d
  @lea 1(%rcx), %r9
  @cmp %rdx, %r9
  @jae chosen
  @cmp (%rdi, %r9, 4), %r8d
  @cmovl (%rdi, %r9, 4), %r8d
  @cmovl %r9, %rcx
chosen:
  @cmp %r8d, %eax
  @jge place
  @mov %r8d, (%rdi, %rsi, 4)
  @mov %rcx, %rsi
  @jmp descend
place:
  @mov %eax, (%rdi, %rsi, 4)
}

@fn sort(heap: ptr, size: u64) uses(%rbx) {
  @mov %rsi, %rbx
  @shr %rbx
build:
  @call sift($heap, %rbx, $size)
  @dec %rbx
  @jns build
  @mov $size, %rbx
extract:
  @dec %rbx
  @jz done
  @mov $heap, %rdi
  @mov (%rdi), %eax
  @xchg %eax, (%rdi, %rbx, 4)
  @mov %eax, (%rdi)
  @call sift(%rdi, 0, %rbx)
  @jmp extract
done:
}

@fn main {
  @mov &numbers, %rdi
  @mov $1, %eax
  @mov $COUNT, %ecx
fill:
  @imul $1664525, %eax
  @add $1013904223, %eax
  @stosl
  @loop fill
  @call sort(&numbers, len(numbers))
  @mov &numbers, %r12
  @xor %ebx, %ebx
show:
  @movslq (%r12, %rbx, 4), %rax
  @call print_number(%rax, '\n')
  @add $50, %ebx
  @cmp $COUNT, %ebx
  @jb show
}
