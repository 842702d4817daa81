;; Prints, with their numbers, the lines of standard input that hold its argument. The status counts them.
@include libc

@fn main(argc: i32, argv: ptr) -> i32 {
  @local line: u8[256], number: u32, found: u32
  @cmp $2, $argc
  @je start
  @call fputs("usage: grep TEXT\n", $stderr)
  @return 255
start:
  @mov $0, $number
  @mov $0, $found
next:
  @call fgets(&line, len(line), $stdin)
  @test %rax, %rax
  @jz done
  @inc $number
  @mov $argv, %rax
  @call strstr(&line, 8(%rax))
  @test %rax, %rax
  @jz next
  @inc $found
  @call printf("%u:%s", $number, &line)
  @jmp next
done:
  @return $found
}
