/* A C worker's side of the conversation that worker.py describes. */
#ifndef TENON_BENCH_TURNS_H
#define TENON_BENCH_TURNS_H

#include <stdint.h>

/* Seconds on a monotonic clock. */
double now(void);

/* Takes steps until now() passes the deadline, and gives their number, which is at least one. */
typedef int64_t (*turn_function)(double deadline);

void serve_turns(const char* version, turn_function take_turn);

#endif
