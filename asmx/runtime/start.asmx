;; Starts a program that uses no library.

@extern main

@fn pub naked _start {
  @mov (%rsp), %edi
  @lea 8(%rsp), %rsi
  @lea 8(%rsi, %rdi, 8), %rdx
  @call main
  @mov %eax, %edi
  @mov $231, %eax           ; exit_group
  @syscall
}
