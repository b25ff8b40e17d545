/* Prints the milliseconds of one training step on the first GPU. time_pytorch.py does the same. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "networks.h"
#include "simulator.h"

enum { ROUNDS = 5, WARM_UP_STEPS = 3, MOST_SKIPPED_STEPS = 40, STATUS_SIMULATED = 77 };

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

/* A step that skips its update is quicker, so the loss scale has to settle first. */
static void warm_up(Trainer* trainer) {
  for (int taken = 0, skipped = 0; taken < WARM_UP_STEPS;) {
    trainer_step(trainer);
    if (!trainer_has_skipped(trainer)) {
      ++taken;
    } else if (++skipped == MOST_SKIPPED_STEPS) {
      fputs("The gradients overflow at every loss scale.\n", stderr);
      exit(1);
    }
  }
}

static void take_one_step(const Network* network, int64_t batch, bool is_mixed) {
  Trainer* trainer = trainer_create(network, batch, TN_GPU(0), is_mixed);
  trainer_step(trainer);
  fprintf(stderr, "%s took a step, with a loss of %.4f.\n", network->name, trainer_loss(trainer));
  trainer_free(trainer);
}

int main(int argc, char** argv) {
  const bool is_mixed = argc == 5 && strcmp(argv[4], "mixed") == 0;
  const bool is_complete = argc == 4 || is_mixed;
  const Network* network = is_complete ? find_network(argv[1]) : NULL;
  const int64_t batch = is_complete ? strtoll(argv[2], NULL, 10) : 0;
  const double duration = is_complete ? strtod(argv[3], NULL) : 0;
  if (network == NULL || batch < 1 || !(duration >= 0)) {
    fputs(
        "usage: tenon_time_network NETWORK BATCH SECONDS_OF_A_ROUND [mixed]\n"
        "The networks are mlp, lenet, resnet20, resnet50, resnet50-imagenet and bert.\n"
        "With 0 seconds it takes one step, and times nothing.\n",
        stderr);
    return 2;
  }
  check(tn_device_check(TN_GPU(0)));
  if (duration == 0) {
    take_one_step(network, batch, is_mixed);
    return 0;
  }
  if (find_simulator() != NULL) {
    fputs("A simulated GPU is not timed.\n", stderr);
    return STATUS_SIMULATED;
  }

  Trainer* trainer = trainer_create(network, batch, TN_GPU(0), is_mixed);
  warm_up(trainer);
  seconds_per_step(trainer, duration);
  double rounds[ROUNDS];
  for (int round = 0; round < ROUNDS; ++round) rounds[round] = seconds_per_step(trainer, duration);
  qsort(rounds, ROUNDS, sizeof *rounds, by_size);
  printf("%.3f\n", 1000 * rounds[ROUNDS / 2]);
  trainer_free(trainer);
  return 0;
}
