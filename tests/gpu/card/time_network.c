/* Prints the milliseconds of one training step on the first GPU. time_pytorch.py does the same. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "networks.h"
#include "simulator.h"

enum { ROUNDS = 5, WARM_UP_STEPS = 3, STATUS_SIMULATED = 77 };

static double now_when_idle(void) {
  check(tn_device_synchronize(TN_GPU(0)));
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* Each step reads its loss, as a training loop does. */
static double seconds_per_step(Trainer* trainer, double duration) {
  const double start = now_when_idle();
  double elapsed = 0;
  int64_t steps = 0;
  do {
    trainer_step(trainer);
    trainer_loss(trainer);
    ++steps;
    elapsed = now_when_idle() - start;
  } while (elapsed < duration);
  return elapsed / (double)steps;
}

static int by_size(const void* a, const void* b) {
  return (*(const double*)a > *(const double*)b) - (*(const double*)a < *(const double*)b);
}

static void take_one_step(const Network* network, int64_t batch) {
  Trainer* trainer = trainer_create(network, batch, TN_GPU(0));
  trainer_step(trainer);
  fprintf(stderr, "%s took a step, with a loss of %.4f.\n", network->name, trainer_loss(trainer));
  trainer_free(trainer);
}

int main(int argc, char** argv) {
  const Network* network = argc == 4 ? find_network(argv[1]) : NULL;
  const int64_t batch = argc == 4 ? strtoll(argv[2], NULL, 10) : 0;
  const double duration = argc == 4 ? strtod(argv[3], NULL) : 0;
  if (network == NULL || batch < 1 || !(duration >= 0)) {
    fputs(
        "usage: tenon_time_network NETWORK BATCH SECONDS_OF_A_ROUND\n"
        "The networks are mlp, lenet, resnet20, resnet50, resnet50-imagenet and bert.\n"
        "With 0 seconds it takes one step, and times nothing.\n",
        stderr);
    return 2;
  }
  check(tn_device_check(TN_GPU(0)));
  if (duration == 0) {
    take_one_step(network, batch);
    return 0;
  }
  if (find_simulator() != NULL) {
    fputs("A simulated GPU is not timed.\n", stderr);
    return STATUS_SIMULATED;
  }

  Trainer* trainer = trainer_create(network, batch, TN_GPU(0));
  for (int step = 0; step < WARM_UP_STEPS; ++step) trainer_step(trainer);
  seconds_per_step(trainer, duration);
  double rounds[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) rounds[round] = seconds_per_step(trainer, duration);
  qsort(rounds, ROUNDS, sizeof *rounds, by_size);
  printf("%.3f\n", 1000 * rounds[ROUNDS / 2]);
  trainer_free(trainer);
  return 0;
}
