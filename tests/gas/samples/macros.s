        .macro save first, second=%rbx, rest:vararg
        push \first
        push \second
        .ifnb \rest
        save \rest
        .endif
        .endm
        .macro spin count:req
        mov $\count, %ecx
.Lspin\@: loop .Lspin\@
        .endm
        .macro down n
        .if \n == 0
        .exitm
        .endif
        .byte \n
        down (\n-1)
        .endm
        .macro sized op, suffix
        \op\()\suffix $1, 8(%rax,%rbx,4)
        .endm
        save %rax
        save %rax %rcx
        save second=%rsi, first=%rdi
        save %r8, %r9, %r10, %r11
        spin 5; spin count=2+3
        down 4
        sized add, q
        .irp register, rax, rbx r12
        pop %\register
        .endr
        .irpc digit, 0137
        pxor %xmm\digit, %xmm\digit
        .endr
        i = 0
        .rept 3
        .if i == 1
        .long i * 100
        .elseif i > 1
        add $i, %eax
        .else
        .ascii "none"
        .endif
        i = i + 1
        .endr
        .ifdef i
        .ifc a,a
        ret
        .endif
        .endif
