;; Only the newer of libc's two versions of realpath allocates its result.
@include libc

@fn main {
  @local path: ptr
  @call realpath("/dev/../dev/./null", 0)
  @mov %rax, $path
  @call puts($path)
  @call free($path)
  @call realpath("/dev/null/nothing", 0)
  @mov %rax, %rbx
  @call __errno_location()
  @call printf("%ld %d\n", %rbx, (%rax))
}
