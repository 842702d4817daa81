/* Once this is assembly, nothing says what its functions take and give. */
#include <alloca.h>
#include <stdarg.h>

struct pair { long first, second; };
struct point { double x, y; };

int counter = 5;
long from_c(long, long, long, long, long, long, long, long, double);
double half_from_c(double);

int count(void) { return ++counter; }
double mean(int n, const double *values) { return (values[0] + values[n - 1]) / 2; }
float halve(float x) { return x / 2; }
struct pair divide(long a, long b) { return (struct pair){a / b, a % b}; }
struct point turn(struct point p) { return (struct point){-p.y, p.x}; }
long ninth(long a, long b, long c, long d, long e, long f, long g, long h, long i) { return a + g * h + i; }
long forward(long a, long b, long c, long d, long e, long f, long g, long h, double x) {
    return from_c(a, b, c, d, e, f, g, h, x);
}
long apply(long (*function)(long), long n) { return function(n) + (long)(half_from_c(n) * 10); }

long total(int n, ...) {
    va_list list;
    volatile long *kept = alloca(8 * n), sum = 0;
    va_start(list, n);
    for (int i = 0; i < n; i++)
        kept[i] = va_arg(list, long);
    while (n--)
        sum = sum * 3 + kept[n];
    return sum + va_arg(list, double);
}
