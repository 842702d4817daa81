;; A library's data: `stdout`, flushed so that its text and a system call's come in order.
@include libc

@fn main {
  @call fputs("through stdout\n", $libc::stdout)
  @call fileno($stdout)
  @call fprintf($libc::stdout, "descriptor %d\n", %eax)
  @call fflush($stdout)
  @syscall(1, 1, "direct\n", 7)
  @mov $stdout, %rsi
  @mov $'\n', %edi
  @call fputc
}
