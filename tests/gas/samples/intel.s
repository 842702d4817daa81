        .intel_syntax noprefix
        .equ SIZE8, 8
        .data
count:  .long 5
table:  .quad 1, 2, 3
        .text
        .globl main
main:   mov eax, DWORD PTR count[rip]
        lea rsi, [rip + table]
        mov rdx, QWORD PTR table[0+rax*8]
        mov edi, OFFSET FLAT:count
        add rdx, [rsi + rcx*4 - SIZE8]
        sub rsp, SIZE8 * 2
        mov rax, QWORD PTR fs:40
        mov ecx, count
        movzx eax, byte ptr -1[rbp]
        fadd st, st(1)
        vaddps zmm0{k1}{z}, zmm1, DWORD PTR [rax]{1to16}
1:      rep stosb
        jne 1b
        call [QWORD PTR [rax+8]]
        call puts@PLT
        jmp rax
        .att_syntax
        ret $8
