;; Nothing here flushes, and the last line has no end. `main` leaves every saved register changed.
@include libc

@fn main {
  @mov $1, %ebx
next:
  @call printf("%d ", %ebx)
  @inc %ebx
  @cmp $1200, %ebx
  @jbe next
  @mov $-1, %r12; @mov $-1, %r13; @mov $-1, %r14; @mov $-1, %r15
  @return 3
}
