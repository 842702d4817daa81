# Macros in the syntax of .altmacro, and comments that span lines.
        .altmacro
        .macro count_down register, turns=3
        LOCAL again, done
        mov $turns, register    /* a comment that
                                   goes on */ again: dec register
        jz done
        jmp again
done:   .ascii "again"
        .endm

        count_down <%ecx>
        count_down <%edx>, %2 * 4
        nop /* this ends
               a statement */ ret
