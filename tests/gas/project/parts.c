#include <string.h>

__thread int calls;
static __thread int last = 1;
static char scratch[100];
int größe = 3;

int sum(const int *values, int count) {
    int total = 0;
    calls += last++;
    for (int at = 0; at < count; at++) total += values[at];
    return total;
}

int total(const int *values, int count) __attribute__((weak, alias("sum")));

const char *name_of(int number) {
    switch (number) {
    case 0: return strcpy(scratch, "zero");
    case 1: calls++; return "one";
    case 2: calls += größe; return "two";
    case 3: calls *= 3; return "three";
    case 4: __atomic_fetch_add(&größe, 1, __ATOMIC_SEQ_CST); return "four";
    default: __builtin_trap();
    }
}

int parity(unsigned value) {
    int result = 0;
    __asm__ volatile("1: {shrl $1, %1|shr %1, 1}; jnc 2f; {xorl $1, %0|xor %0, 1}\n"
                     "2: test %1, %1; jnz 1b  # until no bit is left\n"
                     ".pushsection .rodata.marks, \"a\"; .long 1b - .; .popsection"
                     : "+r"(result), "+r"(value));
    return result;
}
