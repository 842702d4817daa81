;; Starts a program through the C library, which runs constructors and flushes its buffers at the end.

@extern main, exit, __libc_start_main

@fn pub naked _start {
  @xor %ebp, %ebp
  @mov %rdx, %r9            ; the loader's exit handler
  @pop %rsi
  @mov %rsp, %rdx
  @and $-16, %rsp
  @push %rax
  @push %rsp
  @xor %r8d, %r8d
  @xor %ecx, %ecx
  @mov &run_main, %rdi
  @call __libc_start_main
}

;; `main` may change any register, so it must not return into the library.
@fn naked run_main {
  @push %rax
  @call main
  @mov %eax, %edi
  @call exit
}
