/* Arguments and results of every kind, between lifted functions and to the C library. */
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define APART __attribute__((noinline))

struct pair { long first, second; };
struct point { double x, y; };
struct mixed { long count; double mean; };
struct big { int items[9]; char name[12]; };

volatile int one = 1;

APART static long nine(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i;
}

APART long deep(long n, long b, long c, long d, long e, long f, long g, long h) {
    return n ? deep(n - 1, c, d, e, f, g, h, b) * 3 % 1000003 + deep(0, b, c, d, e, f, g, h) : h;
}

APART double floats(float a, double b, double c, double d, double e, double f, double g, double h, double i, int n) {
    return a + b * 2 + c * 3 + d * 4 + e * 5 + f * 6 + g * 7 + h * 8 + i * n;
}

APART struct pair divide(long a, long b) { return (struct pair){a / b, a % b}; }
APART struct point turn(struct point p) { return (struct point){-p.y, p.x}; }
APART struct mixed average(long n) { return (struct mixed){n, n / 4.0}; }

APART struct big bump(struct big value, int which) {
    value.items[which] += value.items[which + 1];
    value.name[which] = '!';
    return value;
}

APART int pick(struct big value, int which) { return value.items[which * one + 2]; }

APART double sum(const char *kinds, ...) {
    va_list list;
    double total = 0;
    va_start(list, kinds);
    for (; *kinds; kinds++)
        total = total * 2 + (*kinds == 'i' ? va_arg(list, int) : va_arg(list, double));
    va_end(list);
    return total;
}

APART void say(const char *format, ...) {
    va_list list, again;
    char line[200];
    va_start(list, format);
    va_copy(again, list);
    vfprintf(stdout, format, list);
    vsnprintf(line, sizeof line, format, again);
    fputs(line, stdout);
    va_end(again);
    va_end(list);
}

APART int countdown(int n, ...) {
    va_list list;
    va_start(list, n);
    int last = 0;
    for (int i = 0; i < 7; i++)
        last = va_arg(list, int);
    va_end(list);
    return n ? last + countdown(n - 1, 1, 2, 3, 4, 5, 6, n) : last;
}

static double twice(double x) { return 2 * x; }
static int ascending(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }
static void farewell(void) { puts("farewell"); }

double (*volatile curves[])(double) = {twice, sqrt, cos};
struct pair (*volatile divider)(long, long) = divide;
long (*volatile summer)(long, long, long, long, long, long, long, long, long) = nine;
int (*volatile printer)(const char *, ...) = printf;
const char *volatile unknown_format = "%d %d %d %d %d %d %d %.1f\n";

APART int is_odd(unsigned n);
APART int is_even(unsigned n) { return n ? is_odd(n - 1) : 1; }
APART int is_odd(unsigned n) { return n ? is_even(n - 1) : 0; }

int main(void) {
    atexit(farewell);
    printf("%ld %ld\n", nine(one, 2, 3, 4, 5, 6, 7, 8, 9), deep(5000 * one, 1, 2, 3, 4, 5, 6, 7));
    printf("%g %d\n", floats(one, 2, 3, 4, 5, 6, 7, 8, 9, 10), is_even(1001 * one));
    struct pair pair = divide(47 * one, 5), other = divider(50, 7);
    struct point point = turn((struct point){one, 2});
    struct mixed mixed = average(10 * one);
    ldiv_t parts = ldiv(100 * one, 7);
    printf("%ld %ld %ld %ld %g %g %ld %g %ld %ld\n", pair.first, pair.second, other.first, other.second,
           point.x, point.y, mixed.count, mixed.mean, parts.quot, parts.rem);
    struct big big = {{1, 2, 3, 4, 5, 6, 7, 8, 9}, "original"}, bumped = bump(big, 2 * one);
    printf("%d %s %d %s %d\n", big.items[2], big.name, bumped.items[2], bumped.name, pick(big, 6 * one));
    printf("%g\n", sum("iidiiiiiddddddddid", 1, 2, .5, 3, 4, 5, 6, 7, 1., 2., 3., 4., 5., 6., 7., 8., 9, 10.));
    say("%d %s %g %g %g %g %g %g %g %g %g %d %d %d %d %d %g\n", 1, "two", 3., 4., 5., 6., 7., 8., 9., 10., 11., 12,
        13, 14, 15, 16, 17.);
    printf("%g %g %g %g %g %g %g %g %g %g %*d\n", 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 4, 11);
    printf("%d %ld\n", countdown(100 * one, 1, 2, 3, 4, 5, 6, 7), summer(9, 8, 7, 6, 5, 4, 3, 2, 1));
    for (int i = 0; i < 3; i++)
        printf("%.6f %.6f\n", curves[i](2), powf(one + i, 1.5f));
    printer("%d %d %d %d %d %d %d %.1f\n", 1, 2, 3, 4, 5, 6, 7, 8.);
    printf(unknown_format, 1, 2, 3, 4, 5, 6, 7, 8.);
    int numbers[7];
    sscanf("5 3 9 1 7 8 2", "%d %d %d %d %d %d %d", numbers, numbers + 1, numbers + 2, numbers + 3, numbers + 4,
           numbers + 5, numbers + 6);
    qsort(numbers, 7, sizeof *numbers, ascending);
    for (int i = 0; i < 7; i++)
        printf("%d", numbers[i]);
    return 3;
}
