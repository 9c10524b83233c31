// Loops that reach a core's limits, for bench/peak.py.

#include <stddef.h>

#if defined(__AVX512F__)
#define BYTES 64
#elif defined(__AVX__)
#define BYTES 32
#else
#define BYTES 16
#endif

// NOLINTNEXTLINE(modernize-use-using): this is C.
typedef float Vector __attribute__((vector_size(BYTES), aligned(4)));

#define CHAINS 12

static void keep(const Vector *chains, float *out) {
  for (int i = 0; i < CHAINS; ++i)
    *out += chains[i][0];
}

/// Returns the count of operations. `data` has at least 64 numbers below 1.
double multiplyAndAdd(const float *data, size_t count, float *out) {
  Vector chains[CHAINS], factor = *(const Vector *)data;
  for (int i = 0; i < CHAINS; ++i)
    chains[i] = *(const Vector *)(data + i);
  for (size_t step = 0; step < count; ++step)
#pragma GCC unroll 12
    for (int i = 0; i < CHAINS; ++i)
      chains[i] = chains[i] * factor + factor;
  keep(chains, out);
  return 2.0 * (double)count * CHAINS * BYTES / sizeof(float);
}
