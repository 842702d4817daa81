@section rodata {
  greeting: str("Hello World\n")
}

@fn pub main {
  @syscall(1, 1, &greeting, len(greeting))   ; write
}
