@section rodata {
  greeting: str("Hello, w\u00f6rld!\n")
}

@fn pub main {
  @mov $1, %eax
  @mov $1, %edi
  @mov &greeting, %rsi
  @mov $len(greeting), %edx
  @syscall
  @mov $42, %eax
  @ret
}
