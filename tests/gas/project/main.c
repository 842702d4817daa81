#include <stdio.h>

extern __thread int calls;
extern int sum(const int *values, int count);
extern int doubled(int value);
extern const char *name_of(int number);
int tentative;
static long double third = 1.0L / 3;

__attribute__((constructor)) static void prepare(void) { tentative = 4; }

int main(int argc, char **argv) {
    int values[] = {1, 2, 3, argc, tentative};
    int total = sum(values, 5);
    printf("%d %d %s %.3Lf %g %d\n", total, doubled(21), name_of(total % 7), third, argc * 0.5, calls);
    return argv[0] == 0;
}
