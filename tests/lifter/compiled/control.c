/* Jump tables, computed gotos, cold parts, frames of every kind, and jumps out of them. */
#include <alloca.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

volatile int one = 1;
static jmp_buf places[3];
static int started;

__attribute__((constructor(200))) static void second(void) { started = started * 10 + 2; }
__attribute__((constructor(150))) static void first(void) { started = started * 10 + 1; }
__attribute__((destructor)) static void last(void) { puts("last"); }
__attribute__((cold, noinline)) static void complain(int n) { printf("odd case %d\n", n); }

APART int cases(int n, int x) {
    for (int i = 0; i < n; i++)
        switch ((i + x) % 9) {
        case 0: x += 3; break;
        case 1: x *= 5; /* falls through */
        case 2: x ^= 77; break;
        case 3: complain(x); x /= 2; break;
        case 4: x -= i; break;
        case 5:
            switch (x % 6) {
            case 0: x++; break;
            case 1: x <<= 1; break;
            case 2: return -x;
            case 3: x |= 9; break;
            case 4: x %= 91; break;
            }
            break;
        case 7: x &= 1023; break;
        }
    return x;
}

APART const char *name_of(int n) {
    switch (n) {
    case 0: return "zero";
    case 1: return "one";
    case 2: return "two";
    case 3: return "three";
    default: return "many";
    }
}

APART long interpret(const char *code) {
    static void *labels[] = {&&stop, &&add, &&twice, &&square};
    static const int distances[] = {&&stop - &&stop, &&add - &&stop, &&twice - &&stop};
    long value = 1;
    labels[3] = one ? &&square : &&stop;
    goto *labels[*code++ - '0'];
add:
    value += 7;
    goto *labels[*code++ - '0'];
twice:
    value *= 2;
    goto *labels[*code++ - '0'];
square:
    value *= value;
    goto *(&&stop + distances[*code++ - '0']);
stop:
    return value;
}

APART int red_zone(int n) {
    int squares[20];
    for (int i = 0; i < 20; i++)
        squares[i] = i * i * n;
    return squares[n] + squares[19 - n];
}

APART int with_alloca(int n) {
    char *text = alloca(n + 1);
    memset(text, 'a', n);
    text[n] = 0;
    int total = n > 1 ? with_alloca(n - 1) : 0;
    for (int i = 1; i < 4; i++) {
        int lengths[i * n];
        lengths[n - 1] = strlen(text);
        total += ((volatile int *)lengths)[n - 1];
    }
    return total;
}

static int by_length(const void *a, const void *b) {
    return with_alloca(*(const int *)a) - with_alloca(*(const int *)b);
}

APART int misalignment(void) {
    _Alignas(32) char some[40];
    _Alignas(128) char more[8];
    volatile uintptr_t addresses[] = {(uintptr_t)some, (uintptr_t)more};
    return addresses[0] % 32 + addresses[1] % 128;
}

APART void dive(int depth, int which) {
    if (depth == 0)
        longjmp(places[which], which + 10);
    dive(depth - one, which);
    puts("not reached");
}

APART int jumps(int kept) {
    volatile int visits = 0;
    for (volatile int i = 0; i < 3; i++) {
        int value = setjmp(places[i]);
        if (value)
            printf("back with %d, %d, %d\n", value, kept, visits);
        if (value == 10)
            return visits;
        if (value)
            dive(3, value - 11);
        visits++;
    }
    dive(5, 2);
    return -1;
}

int main(int argc, char **argv) {
    int sizes[] = {30, 10, 20};
    printf("%d %d %s\n", started, argc, argv[argc] ? "more" : "end");
    for (int i = 0; i < 5; i++)
        printf("%d %s %d\n", cases(9 * one + i, i), name_of(i * one), red_zone(i * one));
    qsort(sizes, 3, sizeof *sizes, by_length);
    printf("%ld %d %d %d\n", interpret("121312320"), with_alloca(300 * one), sizes[0], misalignment());
    printf("%d\n", jumps(42 * one));
    return 0;
}
