#include "thread_turns.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "turns.h"

typedef struct {
  pthread_t thread;
  int index;
  burst_function burst;
  double deadline;
  int64_t steps;
} share;

static void* run_share(void* argument) {
  share* own = argument;
  do {
    own->steps += own->burst(own->index);
  } while (now() < own->deadline);
  return NULL;
}

int64_t take_turn_in_threads(int threads, double deadline, burst_function burst) {
  static share shares[MAX_THREADS];
  int64_t steps = 0;
  for (int i = 0; i < threads; i++) {
    shares[i] = (share){.index = i, .burst = burst, .deadline = deadline};
    if (pthread_create(&shares[i].thread, NULL, run_share, &shares[i]) != 0) {
      fprintf(stderr, "cannot start thread %d of %d\n", i + 1, threads);
      exit(1);
    }
  }
  for (int i = 0; i < threads; i++) {
    pthread_join(shares[i].thread, NULL);
    steps += shares[i].steps;
  }
  return steps;
}
