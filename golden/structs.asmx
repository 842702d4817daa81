;; Structs, macros and conditions: a search tree of the squares modulo 31, walked in order.
@include "include/print.asmx"

@const MODULUS = 31

@struct Node { key: u8, left: ptr, count: u16, right: ptr }

@section bss {
  pool: Node[MODULUS]
  used: u64
  root: ptr
}

@macro reduce(value, modulus) {
again:
  @sub $modulus, value
  @jns again
  @add $modulus, value
}

@macro show(value) {
  @if value < 0 { @call print_byte('?') } @else { @call print_number(value, '\n') }
}

@fn insert(link: ptr, key: u8) {
descend:
  @mov (%rdi), %rax
  @test %rax, %rax
  @jz create
  @lea Node.left(%rax), %rdi
  @lea Node.right(%rax), %rcx
  @cmp Node.key(%rax), %sil
  @cmova %rcx, %rdi
  @jne descend
  @jmp found
create:
  @imul $sizeof(Node), $used, %rax
  @inc $used
  @add &pool, %rax
  @mov %rax, (%rdi)
  @mov %sil, Node.key(%rax)
found:
  @incw Node.count(%rax)
}

@fn walk(node: ptr) uses(%rbx) {
  @mov %rdi, %rbx
  @test %rbx, %rbx
  @jz done
  @call walk(Node.left(%rbx))
  @movzbl Node.key(%rbx), %eax
  @call print_number(%rax, ':')
  @movzwl Node.count(%rbx), %eax
  @call print_number(%rax, '\n')
  @call walk(Node.right(%rbx))
done:
}

@fn main {
  @show sizeof(Node)
  @show Node.count
  @mov $50, %ebx
next:
  @mov %ebx, %esi
  @reduce %esi, MODULUS
  @imul %esi, %esi
  @reduce %esi, MODULUS
  @call insert(&root, %sil)
  @dec %ebx
  @jnz next
  @call walk($root)
}
