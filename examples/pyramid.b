Prints a pyramid of stars
Every character but the eight commands is a comment

The cells: 0 rows left / 1 width / 2 counter / 3 spare / 4 space / 5 star / 6 newline

>>>++++++++++[>+++>++++>+<<<-]>++>++<<<<<    make 32 and 42 and 10
++++++++>+<                                  eight rows; the first is one wide
[
    -[->>+>+<<<]>>>[-<<<+>>>]                count the row and copy what is left
    <[->>.<<]                                print that many spaces
    <[->+>+<<]>>[-<<+>>]                     copy the width
    <[->>>.<<<]                              print that many stars
    >>>>.<<<<<++<                            end the line and widen the next
]
