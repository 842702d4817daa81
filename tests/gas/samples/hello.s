# A first program, as tutorials write it.
        .equ SYS_WRITE, 1
        .set SYS_EXIT, 60
        .data
msg:    .ascii "Hello, world\n"
len = . - msg
        .lcomm buffer, 100
        .comm shared, 24, 8
        .text
        .globl _start
        .type _start, @function
_start: mov $3, %ebx
1:      mov $SYS_WRITE, %eax; mov $1, %edi  # three times
        lea msg(%rip), %rsi
        mov $len, %edx
        syscall
        dec %ebx; jnz 1b
        jmp 1f
        .byte 'a, 'b', '\n, -1
        .p2align 4,,10
1:      mov $SYS_EXIT, %eax  /* leave */
        movb $'#', buffer+1(%rip)
        mov $len - 6, %edi
        syscall
        .size _start, . - _start
