;; Runs first under `asmx FILE`, and has a crash reported before the program dies of it.
;; elf/crash_handler.py fills in what lies at `tail`.

@const SIGNALS = 1 << 4 | 1 << 5 | 1 << 6 | 1 << 7 | 1 << 8 | 1 << 11   ; ILL TRAP ABRT BUS FPE SEGV
@const STACK_SIZE = 0x10000
@const ACTION_FLAGS = 0x8c000004    ; SA_RESETHAND, SA_ONSTACK, SA_RESTORER, SA_SIGINFO
@const PAGE = 4096
@const STACK_PAGES = 64
@const SAVED_REGISTERS = 40         ; offsets in ucontext_t
@const SAVED_RSP = 160
@const SAVED_RIP = 168

@fn naked crash_handler {
  @hlt                              ; for a program that runs off the end of its code

  ;; The entry. Registers, flags and the stack are left as the kernel or the loader made them.
  @pushf
  @push %rax; @push %rcx; @push %rdx; @push %rsi; @push %rdi
  @push %r8; @push %r9; @push %r10; @push %r11
  @mov $9, %eax                     ; mmap a stack, for the program's own may be the trouble
  @xor %edi, %edi
  @mov $STACK_SIZE, %esi
  @mov $3, %edx
  @mov $0x22, %r10d
  @or $-1, %r8
  @xor %r9d, %r9d
  @syscall
  @push %rsi; @push $0; @push %rax
  @mov $131, %eax                   ; sigaltstack
  @mov %rsp, %rdi
  @xor %esi, %esi
  @syscall
  @lea crashed(%rip), %rax
  @mov $ACTION_FLAGS, %ecx
  @push $-1; @push %rax; @push %rcx; @push %rax
  @mov $SIGNALS, %r8d
  @mov %rsp, %rsi
  @xor %edx, %edx
  @mov $8, %r10d
next_signal:
  @bsf %r8d, %edi
  @mov $13, %eax                    ; rt_sigaction
  @syscall
  @btr %edi, %r8d
  @test %r8d, %r8d
  @jnz next_signal
  @add $56, %rsp
  @pop %r11; @pop %r10; @pop %r9; @pop %r8
  @pop %rdi; @pop %rsi; @pop %rdx; @pop %rcx; @pop %rax
  @popf
  @repeat word, 17 {
    @movq $0, -8 - 8 * word(%rsp)
  }
  @jmp tail

  ;; The handler, with all signals blocked. A child reports the crash.
crashed:
  @mov %edi, %ebx
  @mov %rsi, %r12
  @mov %rdx, %r13
  @mov $57, %eax                    ; fork
  @syscall
  @test %eax, %eax
  @jz child
  @js die
  @mov %eax, %edi
  @mov $61, %eax                    ; wait4
  @xor %esi, %esi
  @xor %edx, %edx
  @xor %r10d, %r10d
  @syscall
die:
  @mov $186, %eax                   ; gettid
  @syscall
  @mov %eax, %edi
  @mov %ebx, %esi
  @mov $200, %eax                   ; tkill, with the signal's default action back
  @syscall
  @mov $15, %eax                    ; rt_sigreturn, so that a core dump shows the place of the crash
  @pop %rcx
  @syscall

  ;; Writes what the reporter needs to a file in memory, which becomes its standard input.
child:
  @mov $3, %eax                     ; close
  @xor %edi, %edi
  @syscall
  @mov $319, %eax                   ; memfd_create
  @push $0
  @mov %rsp, %rdi
  @xor %esi, %esi
  @syscall
  @xor %edi, %edi
  @mov %r12, %rsi
  @mov $128, %edx
  @xor %r10d, %r10d
  @call save
  @lea SAVED_REGISTERS(%r13), %rsi
  @mov %edx, %r10d
  @mov $256, %edx
  @call save
  @mov SAVED_RIP(%r13), %rsi
  @mov $16, %edx
  @mov $512, %r10d
  @call save
  @mov SAVED_RSP(%r13), %rsi
  @and $-PAGE, %rsi
  @mov $PAGE, %edx
  @mov %edx, %r10d
next_page:
  @call save
  @add %rdx, %rsi
  @add %edx, %r10d
  @cmp $STACK_PAGES * PAGE, %r10d
  @jbe next_page

  @lea tail + 13(%rip), %rdi        ; Python's path, after the jump, a length and "-Ic"
  @mov tail + 5(%rip), %eax
  @add %rdi, %rax
  @lea -4(%rdi), %rcx
  @mov %rsp, %rdx
  @push $0; @push %rax; @push %rcx; @push %rdi
  @mov %rsp, %rsi
  @mov $59, %eax                    ; execve
  @syscall
  @mov $231, %eax                   ; exit_group
  @syscall

save:
  @mov $18, %eax                    ; pwrite64
  @syscall
  @ret
tail:
}
