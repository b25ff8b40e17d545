/* A turn that several threads take at once. */
#ifndef TENON_BENCH_THREAD_TURNS_H
#define TENON_BENCH_THREAD_TURNS_H

#include <stdint.h>

enum { MAX_THREADS = 1024 };

/* Does a little of one thread's work, and gives the number of steps in it. */
typedef int64_t (*burst_function)(int thread);

/* Each thread repeats the burst until now() passes the deadline. Gives the steps of them all. */
int64_t take_turn_in_threads(int threads, double deadline, burst_function burst);

#endif
