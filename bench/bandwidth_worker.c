/* Measures how fast the threads can read memory. Each sums its share of a buffer far larger than
 * the caches, in several streams at once, which is faster than one. A step is one byte. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "turns.h"

enum { BYTES = 512 << 20, HUGE_PAGE = 2 << 20, STREAMS = 8, LINE = 8, MAX_THREADS = 1024 };

typedef struct {
  pthread_t thread;
  const uint64_t* words;
  double deadline;
  int64_t bytes;
  uint64_t total; /* kept, so that the compiler cannot drop the reads */
} share;

static share shares[MAX_THREADS];
static int threads;
static int64_t stream_words;

/* One word brings its whole cache line. */
static void* run_share(void* argument) {
  share* own = argument;
  own->bytes = 0;
  do {
    uint64_t total = 0;
    for (int64_t i = 0; i < stream_words; i += LINE) {
      for (int stream = 0; stream < STREAMS; stream++) {
        total += own->words[stream * stream_words + i];
      }
    }
    own->total += total;
    own->bytes += STREAMS * stream_words * (int64_t)sizeof(uint64_t);
  } while (now() < own->deadline);
  return NULL;
}

static int64_t take_turn(double deadline) {
  int64_t bytes = 0;
  for (int i = 0; i < threads; i++) {
    shares[i].deadline = deadline;
    if (pthread_create(&shares[i].thread, NULL, run_share, &shares[i]) != 0) {
      fprintf(stderr, "cannot start thread %d of %d\n", i + 1, threads);
      exit(1);
    }
  }
  for (int i = 0; i < threads; i++) {
    pthread_join(shares[i].thread, NULL);
    bytes += shares[i].bytes;
  }
  return bytes;
}

int main(int argc, char** argv) {
  threads = argc == 2 ? atoi(argv[1]) : 0;
  if (threads < 1 || threads > MAX_THREADS) {
    fprintf(stderr, "usage: bench_bandwidth THREADS (1 to %d)\n", MAX_THREADS);
    return 2;
  }
  uint64_t* words = aligned_alloc(HUGE_PAGE, BYTES);
  if (words == NULL) {
    fprintf(stderr, "cannot allocate %d bytes\n", BYTES);
    return 1;
  }
  madvise(words, BYTES, MADV_HUGEPAGE);
  memset(words, 1, BYTES);
  /* An odd number of lines apart, the streams fall in different cache sets. */
  const int64_t lines = BYTES / (int64_t)sizeof(uint64_t) / LINE / threads / STREAMS;
  stream_words = ((lines - 1) | 1) * LINE;
  for (int i = 0; i < threads; i++) shares[i].words = words + stream_words * STREAMS * i;
  serve_turns("512 MiB", take_turn);
  free(words);
  return 0;
}
