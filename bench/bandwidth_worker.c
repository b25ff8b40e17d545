/* Measures how fast the threads can read memory. Each sums its share of a buffer far larger than
 * the caches, in several streams at once, which is faster than one. A step is one byte. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "thread_turns.h"
#include "turns.h"

enum { BYTES = 512 << 20, HUGE_PAGE = 2 << 20, STREAMS = 8, LINE = 8 };

/* Volatile, so that the compiler cannot drop the reads. */
static _Thread_local volatile uint64_t sink;
static uint64_t* words;
static int threads;
static int64_t stream_words;

/* One word brings its whole cache line. */
static int64_t read_share(int thread) {
  const uint64_t* own = words + stream_words * STREAMS * thread;
  uint64_t total = 0;
  for (int64_t i = 0; i < stream_words; i += LINE) {
    for (int stream = 0; stream < STREAMS; stream++) total += own[stream * stream_words + i];
  }
  sink = total;
  return STREAMS * stream_words * (int64_t)sizeof(uint64_t);
}

static int64_t take_turn(double deadline) {
  return take_turn_in_threads(threads, deadline, read_share);
}

int main(int argc, char** argv) {
  threads = argc == 2 ? atoi(argv[1]) : 0;
  if (threads < 1 || threads > MAX_THREADS) {
    fprintf(stderr, "usage: bench_bandwidth THREADS (1 to %d)\n", MAX_THREADS);
    return 2;
  }
  words = aligned_alloc(HUGE_PAGE, BYTES);
  if (words == NULL) {
    fprintf(stderr, "cannot allocate %d bytes\n", BYTES);
    return 1;
  }
  madvise(words, BYTES, MADV_HUGEPAGE);
  memset(words, 1, BYTES);
  /* An odd number of lines apart, the streams fall in different cache sets. */
  const int64_t lines = BYTES / (int64_t)sizeof(uint64_t) / LINE / threads / STREAMS;
  stream_words = ((lines - 1) | 1) * LINE;
  serve_turns("512 MiB", take_turn);
  free(words);
  return 0;
}
