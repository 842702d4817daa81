;; Files through system calls: prints the size, the kind and the last line of the file that is named.
@include "include/print.asmx"

@const SYS_OPEN = 2
@const SYS_CLOSE = 3
@const SYS_FSTAT = 5
@const SYS_MMAP = 9
@const SYS_MUNMAP = 11
@const O_DIRECTORY = 0o200000
@const PROT_READ = 1
@const MAP_PRIVATE = 2

@struct Status {
  device: u64, inode: u64, links: u64, mode: u32, user: u32, group: u32, special: u64, size: i64
  rest: u64[11]
}

@fn main(argc: i32, argv: ptr) {
  @local status: Status, file: i32
  @mov 8(%rsi), %rbx
  @syscall(SYS_OPEN, %rbx, O_DIRECTORY)
  @call print_number(%rax, '\n')
  @syscall(SYS_OPEN, %rbx, 0)
  @mov %eax, $file
  @syscall(SYS_FSTAT, $file, &status)
  @call print_number($status.size, ' ')
  @shr $12, $status.mode
  @call print_number($status.mode, '\n')
  @syscall(SYS_MMAP, 0, $status.size, PROT_READ, MAP_PRIVATE, $file, 0)
  @mov %rax, %rbx
  @syscall(SYS_CLOSE, $file)
  @add $status.size, %rbx
  @mov $1, %edx
  @lea -1(%rbx), %rsi
back:
  @cmpb $'\n', -1(%rsi)
  @je found
  @dec %rsi
  @inc %rdx
  @jmp back
found:
  @syscall(SYS_WRITE, 1, %rsi, %rdx)
  @sub $status.size, %rbx
  @syscall(SYS_MUNMAP, %rbx, $status.size)
  @ret
}
