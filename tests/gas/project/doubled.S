#define FUNCTION(name) .globl name; .type name, @function; name:
#define FACTOR 2U

FUNCTION(doubled)
        imul $FACTOR, %edi, %eax
        ret
        .section .note.GNU-stack, "", @progbits
