#include "turns.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

void serve_turns(const char* version, turn_function take_turn) {
  char line[64];
  setvbuf(stdout, NULL, _IOLBF, 0);
  printf("{\"version\": \"%s\", \"weights\": 0}\n", version);
  while (fgets(line, sizeof line, stdin)) {
    const double start = now();
    const int64_t steps = take_turn(start + strtod(line, NULL));
    printf("{\"steps\": %" PRId64 ", \"seconds\": %.9f, \"finite\": true}\n", steps, now() - start);
  }
}
