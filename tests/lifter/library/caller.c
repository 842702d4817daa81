#include <stdio.h>

#ifdef __x86_64__
#define WIN64 __attribute__((ms_abi))
#else
#define WIN64
#endif

struct pair { long first, second; };
struct point { double x, y; };

long many(signed char, unsigned short, int, long, long, long, long, int, long), back_to_c(long);
double scale(float, long, double);
WIN64 long windows(long, double, long, long, long, double);

extern int counter;
int count(void);
double mean(int, const double *);
float halve(float);
struct pair divide(long, long);
struct point turn(struct point);
long ninth(long, long, long, long, long, long, long, long, long), total(int, ...);
long forward(long, long, long, long, long, long, long, long, double), apply(long (*)(long), long);

long from_c(long a, long b, long c, long d, long e, long f, long g, long h, double x) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 70 * g + 800 * h + 2 * x;
}

double half_from_c(double x) { return x / 2; }
static long negate(long n) { return -n; }

int main(void) {
    printf("%ld %g\n", many(-3, 60000, 0, 0, 0, 0, 7, -8, 9), scale(1.5f, 3, .25));
    printf("%ld %ld\n", windows(1, 2.5, 3, 4, 5, 6), back_to_c(8));
    count();
    printf("%d %g %g\n", counter, mean(3, (double[]){1, 5, 2}), halve(3));
    struct pair pair = divide(47, 5);
    struct point point = turn((struct point){1, 2});
    printf("%ld %ld %g %g\n", pair.first, pair.second, point.x, point.y);
    printf("%ld %ld\n", ninth(1, 2, 3, 4, 5, 6, 7, 8, 9), forward(1, 2, 3, 4, 5, 6, 7, 8, 9));
    printf("%ld %ld\n", apply(negate, 7), total(10, 1l, 2l, 3l, 4l, 5l, 6l, 7l, 8l, 9l, 10l, 11.));
    return 0;
}
