/* Trains a network on random examples. Any failure prints its message and exits. */
#ifndef TENON_GPU_CHECK_TRAINER_H
#define TENON_GPU_CHECK_TRAINER_H

#include <stdbool.h>
#include <tenon/tenon.h>

enum { CLASSES = 10 };

typedef struct Trainer Trainer;

typedef struct {
  const char* name;
  tn_arg (*forward)(Trainer* trainer, tn_arg x);
  int32_t rank;
  int64_t shape[4]; /* of a batch */
  bool uses_adam;   /* or else SGD with momentum */
  int64_t weights;
} Network;

void check(tn_status status);

/* Under mixed precision the weights stay float32, and the loss is scaled if that means float16. */
Trainer* trainer_create(const Network* network, int64_t batch, tn_device device, bool is_mixed);

/* Queues the forward pass, the loss, the backward pass and the update. Nothing is read. */
void trainer_step(Trainer* trainer);

/* Reads the latest step's loss. */
float trainer_loss(const Trainer* trainer);

/* Reads whether an overflow made the latest step skip its update. */
bool trainer_has_skipped(const Trainer* trainer);

void trainer_free(Trainer* trainer);

/* The rest is for forward functions. The first step makes what they ask for, and later steps get
 * the same arrays in the same order. */

/* Uniform within `bound` of `middle`. */
tn_arg trainer_weight(Trainer* trainer, tn_arg shape, double middle, double bound);

/* An array that is kept but not trained. */
tn_arg trainer_statistic(Trainer* trainer, tn_arg shape, double value);

/* Records an op that has one result, which lives until the forward pass ends. */
#define OP(trainer, name, ...) trainer_call(trainer, name, TN_ARGS(__VA_ARGS__))
tn_arg trainer_call(Trainer* trainer, const char* name, const tn_arg* args, int32_t n_args);

#endif
