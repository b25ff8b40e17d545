/* Measures the CPU's float32 ceiling. Each thread runs independent chains of multiply-adds that
 * stay in registers, in the widest vectors the CPU has. A step is one floating-point operation. */
#include <stdio.h>
#include <stdlib.h>

#include "thread_turns.h"
#include "turns.h"

/* At least the latency of an FMA times the number of pipes, and few enough for the registers. */
#ifdef __aarch64__
enum { CHAINS = 24 };
#else
enum { CHAINS = 12 };
#endif
enum { LINKS_PER_BURST = 1 << 16 };

/* Volatile, so that the compiler can neither work out a chain nor drop it. */
static volatile float half = 0.5F;
static _Thread_local volatile float sink;

/* Defines a function that runs one burst, and gives the number of operations in it. */
#define DEFINE_BURST(name, lanes, attribute)                                  \
  __attribute__((attribute)) static int64_t name(void) {                      \
    typedef float vector __attribute__((vector_size(lanes * sizeof(float)))); \
    const vector factor = (vector){0} + half;                                 \
    vector chains[CHAINS];                                                    \
    for (int i = 0; i < CHAINS; i++) chains[i] = factor + (float)i;           \
    for (int link = 0; link < LINKS_PER_BURST; link++) {                      \
      _Pragma("GCC unroll 24") for (int i = 0; i < CHAINS; i++) {             \
        chains[i] = chains[i] * factor + factor;                              \
      }                                                                       \
    }                                                                         \
    vector total = {0};                                                       \
    for (int i = 0; i < CHAINS; i++) total += chains[i];                      \
    for (int lane = 0; lane < lanes; lane++) sink = total[lane];              \
    return (int64_t)2 * lanes * CHAINS * LINKS_PER_BURST;                     \
  }

DEFINE_BURST(burst_128, 4, noinline)
#ifdef __x86_64__
DEFINE_BURST(burst_256, 8, target("avx,fma"))
DEFINE_BURST(burst_512, 16, target("avx512f"))
#endif

static int64_t (*burst)(void) = burst_128;
static int threads;

static const char* choose_burst(void) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    burst = burst_512;
    return "512-bit";
  }
  if (__builtin_cpu_supports("fma")) {
    burst = burst_256;
    return "256-bit";
  }
#endif
  return "128-bit";
}

static int64_t compute(int thread) {
  (void)thread;
  return burst();
}

static int64_t take_turn(double deadline) {
  return take_turn_in_threads(threads, deadline, compute);
}

int main(int argc, char** argv) {
  threads = argc == 2 ? atoi(argv[1]) : 0;
  if (threads < 1 || threads > MAX_THREADS) {
    fprintf(stderr, "usage: bench_peak THREADS (1 to %d)\n", MAX_THREADS);
    return 2;
  }
  serve_turns(choose_burst(), take_turn);
  return 0;
}
