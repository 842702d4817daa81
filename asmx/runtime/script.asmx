;; What the script forms become. Each macro and helper keeps the registers and flags that are not its result.
;; Pushed text is its offset in `script.texts`, under a tag; there its length comes before it.

@const script.TAG = 0x7e87a5c3
@const script.DEPTH = 1 << 24

@section rodata {
  script.too_deep: str("error: `@label` blocks are nested deeper than the limit of 16,777,216\n")
  script.nothing: str("error: `@system` has nothing pushed to print\n")
  script.by_zero: str("error: `@div` divides by zero\n")
  script.digits: str("0123456789abcdef")
  script.newline: str("\n")
}

@section bss {
  script.depth: u64
  script.target: ptr
  @if script.has_blocks { script.returns: ptr[script.DEPTH] }
}

@macro script.push_halves(low, high) {
  @push low
  @mov dword [$rsp + 4], high
}

@macro script.push_narrow(load, value) {
  @mov [$rsp - 16], $rax
  @load $eax, value
  @push $rax
  @mov $rax, [$rsp - 8]
}

@macro script.pop_narrow(register) {
  @mov register, [$rsp]
  @lea $rsp, [$rsp + 8]
}

@macro script.fail(message) {
  @syscall(1, 2, &message, len(message))
  @syscall(231, 1)
  @ud2
}

;; Arithmetic works on the two values pushed last, and leaves one.
@macro script.fold(operation) {
  @pushfq
  @mov $rax, [$rsp + 16]
  @operation $rax, [$rsp + 8]
  @mov [$rsp + 16], $rax
  @popfq
  @lea $rsp, [$rsp + 8]
}

@macro script.divide {
  @pushfq
  @cmp qword [$rsp + 8], 0
  @jne divisible
  @script.fail script.by_zero
divisible:
  @mov $rax, [$rsp + 16]
  @xor $edx, $edx
  @div qword [$rsp + 8]
  @mov [$rsp + 16], $rax
  @popfq
  @lea $rsp, [$rsp + 8]
}

@macro script.split {
  @mov $eax, [$rsp]
  @mov $edx, [$rsp + 4]
  @lea $rsp, [$rsp + 8]
}

@macro script.each_register(step) {
  @step $rcx, 0; @step $rdx, 1; @step $rsi, 2; @step $rdi, 3
  @step $r8, 4; @step $r9, 5; @step $r10, 6; @step $r11, 7
}
@macro script.each_vector(step) {
  @step $xmm0, 0; @step $xmm1, 1; @step $xmm2, 2; @step $xmm3, 3
  @step $xmm4, 4; @step $xmm5, 5; @step $xmm6, 6; @step $xmm7, 7
  @step $xmm8, 8; @step $xmm9, 9; @step $xmm10, 10; @step $xmm11, 11
  @step $xmm12, 12; @step $xmm13, 13; @step $xmm14, 14; @step $xmm15, 15
}
@macro script.save(register, slot) { @mov [$rsp + 8 * slot], register }
@macro script.restore(register, slot) { @mov register, [$rsp + 8 * slot] }
@macro script.clear(register, slot) { @xor register, register }
@macro script.save_vector(register, slot) { @movups [$rsp + 64 + 16 * slot], register }
@macro script.restore_vector(register, slot) { @movups register, [$rsp + 64 + 16 * slot] }
@macro script.clear_vector(register, slot) { @pxor register, register }

;; These two go around code that may change whatever C may. It leaves its result in $rax.
@macro script.keep {
  @pushfq
  @sub $rsp, 320
  @script.each_register script.save
  @if script.has_libc { @script.each_vector script.save_vector }
}
@macro script.kept {
  @script.each_register script.restore
  @if script.has_libc { @script.each_vector script.restore_vector }
  @add $rsp, 320
  @popfq
}

@macro script.start {
  @script.each_register script.clear
  @script.each_vector script.clear_vector
  @xor $eax, $eax; @xor $ebx, $ebx; @xor $r12d, $r12d; @xor $r13d, $r13d; @xor $r14d, $r14d; @xor $r15d, $r15d
  @cmp $eax, -1                               ; no comparison has found equality yet
  @repeat 2 { @script.push_halves -1, script.TAG }  ; the bottom of the stack
}

@macro script.exit {
  @if script.has_libc { @call libc::exit(0) } @else { @syscall(231, 0) }
  @ud2
}

@macro script.print(base) {
  @mov [$rsp - 8], $rax
  @mov $rax, [$rsp]
  @mov [$rsp - 16], $rax
  @mov $rax, [$rsp - 8]
  @mov [$rsp], $rax
  @mov $rax, [$rsp - 16]
  @script.keep
  @call script.show($rax, base)
  @script.kept
  @pop $rax
}

@macro script.seconds {
  @script.keep
  @sub $rsp, 16
  @syscall(228, 0, $rsp)                      ; clock_gettime
  @pop $rax
  @pop $rcx
  @xor $edx, $edx
  @mov $ecx, 60
  @div $rcx
  @mov $eax, $edx
  @script.kept
}

;; Return points have a stack of their own, so that a block shares its caller's pushed values.
@macro script.run(block) {
  @push $rax
  @lea $rax, [back]
  @call script.remember
  @pop $rax
  @jmp block
back:
}

;; A function's own jump puts a zero under its return point, for a block that leaves the function.
@macro script.run_first(block) {
  @push $rax
  @mov $eax, 0
  @call script.remember
  @pop $rax
  @script.run block
  @call script.recall
}

@macro script.come_back {
  @call script.recall
  @jmp qword [script.target]
}

@macro script.leave_blocks {
  @push $rcx
again:
  @call script.recall
  @mov $rcx, [script.target]
  @jrcxz done
  @jmp again
done:
  @pop $rcx
}

@if script.has_blocks {
  @function naked script.remember {
    @push $rcx
    @push $rdx
    @mov $rcx, [script.depth]
    @lea $rcx, [$rcx - script.DEPTH]
    @jrcxz full
    @lea $rcx, [$rcx + script.DEPTH + 1]
    @mov [script.depth], $rcx
    @lea $rdx, [script.returns]
    @mov [$rdx + $rcx*8 - 8], $rax
    @pop $rdx
    @pop $rcx
    @ret
  full:
    @script.fail script.too_deep
  }

  @function naked script.recall {
    @push $rcx
    @push $rdx
    @mov $rcx, [script.depth]
    @lea $rcx, [$rcx - 1]
    @mov [script.depth], $rcx
    @lea $rdx, [script.returns]
    @mov $rdx, [$rdx + $rcx*8]
    @mov [script.target], $rdx
    @pop $rdx
    @pop $rcx
    @ret
  }
}

@function script.write(start: ptr, count: u64) {
  @mov $rdx, $rsi
  @mov $rsi, $rdi
more:
  @syscall(1, 1, $rsi, $rdx)
  @cmp $rax, -4                               ; EINTR
  @je more
  @test $rax, $rax
  @jle done
  @add $rsi, $rax
  @sub $rdx, $rax
  @jnz more
done:
}

;; In base 16 it ends the line.
@function script.show(value: u64, base: u64) {
  @local line: u8[32]
  @if script.has_libc { @call libc::fflush(0) }
  @mov $rax, value
  @mov $rdx, $rax
  @shr $rdx, 32
  @cmp $edx, script.TAG
  @jne number
  @cmp $eax, -1
  @je empty
  @cmp $eax, sizeof(script.texts)
  @jae number
  @mov $eax, $eax
  @lea $rdi, [script.texts]
  @mov $esi, [$rdi + $rax]
  @lea $rdi, [$rdi + $rax + 4]
  @call script.write($rdi, $rsi)
  @cmp base, 16
  @jne done
  @call script.write(&script.newline, 1)
  @jmp done
empty:
  @script.fail script.nothing
number:
  @lea $rsi, [line + 31]
  @mov byte [$rsi], '\n'
  @mov $rdi, $rsi
  @lea $rcx, [script.digits]
digit:
  @xor $edx, $edx
  @div base
  @mov $dl, [$rcx + $rdx]
  @dec $rdi
  @mov [$rdi], $dl
  @test $rax, $rax
  @jnz digit
  @cmp base, 16
  @jne write
  @lea $rdx, [$rdi + 8]
  @cmp $rdx, $rsi
  @ja digit
  @sub $rdi, 2
  @mov word [$rdi], '0' | 'x' << 8
  @inc $rsi
write:
  @sub $rsi, $rdi
  @call script.write($rdi, $rsi)
done:
}
