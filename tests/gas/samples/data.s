        .section .rodata.table, "a", @progbits
table:  .quad first, second + 8, 0xffffffffffffffff
        .long second - first, first - table, 1 + 2 * 3 | 4, 1 << 4 + 1, -7 / 2, ~5 & 0xff
        .short 010, 0b101, 3 > 2, end - table
        .balign 16, 0xcc
        .float 1.5, -0.1
        .double 1e100
        .asciz "a\tb\101\x41\\", "c"
        .fill 3, 2, 0x1234
        .skip 5, 1
        .uleb128 300, end - table
        .sleb128 -300
        .org 200
end:    .octa 0x0123456789abcdef0123456789abcdef
        .bss
        .align 8
zeros:  .zero 64
        .text
        .weak second
        .hidden first
first:  .cfi_startproc
        push %rbp
        .cfi_def_cfa_offset 16
        .cfi_offset %rbp, -16
        mov outside@GOTPCREL(%rip), %rax
        mov %fs:local@tpoff, %ecx
        .pushsection .data
        .quad .
        .popsection
        jmp *table(, %rax, 8)
second: call outside@PLT
        ret
        .cfi_endproc
