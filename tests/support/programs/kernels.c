/* Compute kernels for timing lifted code. Prints each one's name, checksum and best time in nanoseconds. */
#include <immintrin.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <time.h>

#define KERNEL static __attribute__((noinline)) uint64_t
#define SIZE 65536

static uint8_t bytes[SIZE], other[SIZE], flags[1 << 20];
static int32_t numbers[SIZE];
static float floats[4096];
static double left[96][96], right[96][96], product[96][96];
static volatile int rounds = 1;

static uint64_t next(uint64_t *state) {
  *state ^= *state << 13;
  *state ^= *state >> 7;
  return *state ^= *state << 17;
}

KERNEL sieve(int n) {
  uint64_t count = 0;
  for (int round = 0; round < 3 * n; round++) {
    for (size_t i = 0; i < sizeof flags; i++) flags[i] = 1;
    for (size_t i = 2; i < sizeof flags; i++)
      if (flags[i])
        for (size_t j = (count++, i * i); j < sizeof flags; j += i) flags[j] = 0;
  }
  return count;
}

KERNEL crc32(int n) {
  uint32_t table[256], crc = -1;
  for (uint32_t i = 0; i < 256; i++) {
    table[i] = i;
    for (int bit = 0; bit < 8; bit++) table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
  }
  for (int i = 0; i < 50 * n * SIZE; i++) crc = crc >> 8 ^ table[(crc ^ bytes[i % SIZE]) & 255];
  return crc;
}

KERNEL fibonacci_of(int n) { return n < 2 ? (uint64_t)n : fibonacci_of(n - 1) + fibonacci_of(n - 2); }
KERNEL recursion(int n) { return fibonacci_of(31 + n); }

static void sort(int32_t *low, int32_t *high) {
  while (low < high) {
    int32_t pivot = low[(high - low) / 2], *i = low, *j = high;
    while (i <= j) {
      while (*i < pivot) i++;
      while (*j > pivot) j--;
      if (i <= j) {
        int32_t kept = *i;
        *i++ = *j;
        *j-- = kept;
      }
    }
    sort(low, j);
    low = i;
  }
}

KERNEL quicksort(int n) {
  uint64_t state = 1;
  for (int round = 0; round < 2 * n; round++) {
    for (int i = 0; i < SIZE; i++) numbers[i] = next(&state);
    sort(numbers, numbers + SIZE - 1);
  }
  return numbers[SIZE / 3];
}

KERNEL modular_power(int n) {
  uint64_t result = 3, modulus = 1000000005 + 2 * n;
  for (int i = 0; i < 1000000; i++) result = (result * result + i) % modulus;
  return result;
}

KERNEL matrices(int n) {
  for (int round = 0; round < 20 * n; round++)
    for (int i = 0; i < 96; i++)
      for (int k = 0; k < 96; k++)
        for (int j = 0; j < 96; j++) product[i][j] = product[i][j] * 0.5 + left[i][k] * right[k][j];
  return product[5][7];
}

KERNEL mandelbrot(int n) {
  uint64_t total = 0;
  for (int pixel = 0; pixel < 40000 * n; pixel++) {
    double a = pixel % 200 / 80.0 - 2, b = pixel / 200 / 100.0 - 1, x = 0, y = 0;
    for (int i = 0; i < 200 && x * x + y * y < 4; i++, total++) {
      double square = x * x - y * y + a;
      y = 2 * x * y + b;
      x = square;
    }
  }
  return total;
}

KERNEL distances(int n) {
  float total = 0;
  for (int i = 0; i < 600 * n; i++)
    for (int j = 0; j < 4096; j++) total += 1 / sqrtf(floats[i] * floats[i] + floats[j] * floats[j] + 1);
  return total;
}

#define EACH_VECTOR(times) \
  for (int round = 0; round < (times) * n; round++) \
    for (int i = 0; i < SIZE; i += 32)
#define AT(array) _mm256_loadu_si256((__m256i *)(array + i))

KERNEL count_lines(int n) {
  uint64_t count = 0;
  EACH_VECTOR(3000) count += _mm_popcnt_u32(_mm256_movemask_epi8(_mm256_cmpeq_epi8(AT(bytes), _mm256_set1_epi8(round))));
  return count;
}

KERNEL count_bits(int n) {
  __m256i table = _mm256_set_epi64x(0x0403030203020201, 0x0302020102010100, 0x0403030203020201, 0x0302020102010100);
  __m256i nibble = _mm256_set1_epi8(15), sums = _mm256_setzero_si256();
  EACH_VECTOR(2000) {
    __m256i low = _mm256_shuffle_epi8(table, AT(bytes) & nibble);
    __m256i high = _mm256_shuffle_epi8(table, _mm256_srli_epi16(AT(bytes), 4) & nibble);
    sums += _mm256_sad_epu8(_mm256_add_epi8(low, high), _mm256_setzero_si256());
  }
  return sums[0] + sums[3];
}

KERNEL dot_words(int n) {
  __m256i sums = _mm256_setzero_si256();
  EACH_VECTOR(3000) sums = _mm256_add_epi32(sums, _mm256_madd_epi16(AT(bytes), AT(other)));
  return sums[0] + sums[3];
}

KERNEL blend_pixels(int n) {
  __m256i zero = _mm256_setzero_si256(), weight = _mm256_set1_epi16(40000);
  EACH_VECTOR(1500) {
    __m256i low = _mm256_mulhi_epu16(_mm256_unpacklo_epi8(AT(bytes), zero), weight);
    __m256i high = _mm256_mulhi_epu16(_mm256_unpackhi_epi8(AT(bytes), zero), weight);
    __m256i dimmed = _mm256_subs_epu8(_mm256_packus_epi16(low, high), _mm256_set1_epi8(3));
    _mm256_storeu_si256((__m256i *)(flags + i), _mm256_avg_epu8(dimmed, AT(other)));
  }
  return flags[77];
}

KERNEL dot_floats(int n) {
  __m256 sums = _mm256_setzero_ps(), more = sums;
  for (int round = 0; round < 15000 * n; round++)
    for (int i = 0; i < 4096; i += 16) {
      sums = _mm256_fmadd_ps(_mm256_loadu_ps(floats + i), _mm256_loadu_ps(floats + i + 8), sums);
      more = _mm256_max_ps(more, _mm256_sub_ps(_mm256_loadu_ps(floats + i), _mm256_loadu_ps(floats + i + 8)));
    }
  return sums[1] + more[6];
}

#define NAMED(kernel) {#kernel, kernel}
static const struct {
  const char *name;
  uint64_t (*run)(int);
} kernels[] = {
    NAMED(sieve),       NAMED(crc32),      NAMED(recursion),  NAMED(quicksort),    NAMED(modular_power),
    NAMED(matrices),    NAMED(mandelbrot), NAMED(distances),  NAMED(count_lines),  NAMED(count_bits),
    NAMED(dot_words),   NAMED(blend_pixels), NAMED(dot_floats),
};

static long nanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000000 + now.tv_nsec;
}

int main(void) {
  uint64_t state = 88172645463325252;
  for (int i = 0; i < SIZE; i++) bytes[i] = next(&state), other[i] = next(&state);
  for (int i = 0; i < 4096; i++) floats[i] = bytes[i] / 64.0f;
  for (int i = 0; i < 96 * 96; i++) left[i / 96][i % 96] = bytes[i], right[i / 96][i % 96] = other[i];
  for (size_t k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    long best = INT64_MAX;
    uint64_t checksum = 0;
    for (int attempt = 0; attempt < 5; attempt++) {
      long start = nanoseconds();
      checksum = kernels[k].run(rounds);
      long taken = nanoseconds() - start;
      best = taken < best ? taken : best;
    }
    printf("%s %lu %ld\n", kernels[k].name, checksum, best);
  }
}
