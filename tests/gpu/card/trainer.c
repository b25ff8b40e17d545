#include "trainer.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The recipe of bench/cases.py. */
enum { BATCHES = 8 };
static const double RATE = 1e-3, MOMENTUM = 0.9, BETA2 = 0.999;
static const double FIRST_SCALE = 65536;

enum { MOST_ARRAYS = 512 };

typedef struct {
  tn_array array;
  tn_array gradient; /* 0 for a statistic */
  tn_array states[2];
} Kept;

struct Trainer {
  const Network* network;
  tn_device device;
  tn_array inputs[BATCHES];
  tn_array labels[BATCHES];
  uint32_t flags; /* of the forward pass */
  tn_array loss;
  tn_array scale; /* 0 unless the loss is scaled, as are the next two */
  tn_array good_steps;
  tn_array skip;
  int64_t steps;
  int64_t weights;
  int n_kept;
  int n_results;
  Kept kept[MOST_ARRAYS];
  tn_array results[MOST_ARRAYS];
};

static void require(bool condition, const char* complaint) {
  if (condition) return;
  fprintf(stderr, "%s\n", complaint);
  exit(1);
}

void check(tn_status status) { require(status == TN_OK, tn_last_error()); }

static tn_array call(const char* name, uint32_t flags, const tn_arg* args, int32_t n_args) {
  tn_array result;
  check(tn_call(name, flags, args, n_args, &result, 1));
  return result;
}

static tn_array full(const Trainer* trainer, tn_arg shape, double value) {
  return call("full", 0,
              TN_ARGS(shape, tn_arg_float(value), tn_arg_none(), tn_arg_device(trainer->device)));
}

tn_arg trainer_call(Trainer* trainer, const char* name, const tn_arg* args, int32_t n_args) {
  require(trainer->n_results < MOST_ARRAYS, "the network has too many ops");
  const tn_array result = call(name, trainer->flags, args, n_args);
  return tn_arg_array(trainer->results[trainer->n_results++] = result);
}

static Kept* next_kept(Trainer* trainer) {
  require(trainer->n_kept < MOST_ARRAYS, "the network has too many parameters");
  return &trainer->kept[trainer->n_kept++];
}

tn_arg trainer_statistic(Trainer* trainer, tn_arg shape, double value) {
  Kept* kept = next_kept(trainer);
  if (kept->array == 0) kept->array = full(trainer, shape, value);
  return tn_arg_array(kept->array);
}

tn_arg trainer_weight(Trainer* trainer, tn_arg shape, double middle, double bound) {
  Kept* kept = next_kept(trainer);
  if (kept->array != 0) return tn_arg_array(kept->array);
  kept->array =
      bound == 0 ? full(trainer, shape, middle)
                 : call("random_uniform", 0,
                        TN_ARGS(shape, tn_arg_float(middle - bound), tn_arg_float(middle + bound),
                                tn_arg_none(), tn_arg_device(trainer->device)));
  check(tn_array_set_requires_grad(kept->array, 1));
  check(tn_array_grad(kept->array, &kept->gradient));
  kept->states[0] = full(trainer, shape, 0);
  if (trainer->network->uses_adam) kept->states[1] = full(trainer, shape, 0);
  int64_t size = 1;
  for (int axis = 0; axis < shape.count; ++axis) size *= shape.value.integers[axis];
  trainer->weights += size;
  return tn_arg_array(kept->array);
}

static bool mixes_in_float16(const Trainer* trainer) {
  const tn_array one = full(trainer, TN_INTS(1, 1), 1);
  const tn_array product = call("matmul", TN_MIXED, TN_ARGS(tn_arg_array(one), tn_arg_array(one)));
  tn_array_info info;
  check(tn_array_describe(product, &info));
  check(tn_array_free_many((const tn_array[]){one, product}, 2));
  return info.dtype == TN_FLOAT16;
}

static void start_scaling(Trainer* trainer) {
  const tn_arg no_axes = tn_arg_ints(NULL, 0);
  trainer->scale = full(trainer, no_axes, FIRST_SCALE);
  trainer->good_steps =
      call("zeros", 0, TN_ARGS(no_axes, tn_arg_dtype(TN_INT64), tn_arg_device(trainer->device)));
}

Trainer* trainer_create(const Network* network, int64_t batch, tn_device device, bool is_mixed) {
  Trainer* trainer = calloc(1, sizeof *trainer);
  require(trainer != NULL, "out of memory");
  trainer->network = network;
  trainer->device = device;
  trainer->flags = is_mixed ? TN_RECORD | TN_MIXED : TN_RECORD;
  if (is_mixed && mixes_in_float16(trainer)) start_scaling(trainer);
  int64_t shape[4];
  memcpy(shape, network->shape, sizeof shape);
  shape[0] = batch;
  const tn_arg none = tn_arg_none(), place = tn_arg_device(device);
  check(tn_generator_seed(TN_DEFAULT_GENERATOR, 1));
  for (int i = 0; i < BATCHES; ++i) {
    trainer->inputs[i] = call("random_normal", 0,
                              TN_ARGS(tn_arg_ints(shape, network->rank), none, none, none, place));
    trainer->labels[i] =
        call("random_integers", 0,
             TN_ARGS(TN_INTS(batch, 1), tn_arg_int(0), tn_arg_int(CLASSES), none, place));
  }
  return trainer;
}

static void find_gradients(Trainer* trainer) {
  if (trainer->scale == 0) {
    check(tn_backward(trainer->loss, 0, TN_GRAD_REPLACE, 0));
    return;
  }
  check(tn_backward_scaled(trainer->loss, 0, trainer->scale, TN_GRAD_REPLACE, 0));
  tn_array gradients[MOST_ARRAYS];
  int32_t count = 0;
  for (int i = 0; i < trainer->n_kept; ++i) {
    if (trainer->kept[i].gradient != 0) gradients[count++] = trainer->kept[i].gradient;
  }
  check(tn_array_free_many(&trainer->skip, 1));
  trainer->skip = call("update_loss_scale", 0,
                       TN_ARGS(tn_arg_array(trainer->scale), tn_arg_array(trainer->good_steps),
                               tn_arg_arrays(gradients, count)));
}

static void update(const Trainer* trainer, const Kept* kept) {
  const tn_arg weight = tn_arg_array(kept->array), gradient = tn_arg_array(kept->gradient);
  const tn_arg mean = tn_arg_array(kept->states[0]);
  const tn_arg skip = trainer->skip != 0 ? tn_arg_array(trainer->skip) : tn_arg_none();
  if (!trainer->network->uses_adam) {
    check(tn_call("sgd_update", 0,
                  TN_ARGS(weight, gradient, mean, tn_arg_float(RATE), tn_arg_float(MOMENTUM),
                          tn_arg_name("skip"), skip),
                  NULL, 0));
    return;
  }
  const double steps = (double)trainer->steps;
  const double step_size = RATE * sqrt(1 - pow(BETA2, steps)) / (1 - pow(MOMENTUM, steps));
  check(tn_call(
      "adam_update", 0,
      TN_ARGS(weight, gradient, mean, tn_arg_array(kept->states[1]), tn_arg_float(step_size),
              tn_arg_float(MOMENTUM), tn_arg_float(BETA2), tn_arg_name("skip"), skip),
      NULL, 0));
}

void trainer_step(Trainer* trainer) {
  const int64_t batch = trainer->steps++ % BATCHES;
  check(tn_array_free_many(&trainer->loss, 1));
  trainer->n_kept = trainer->n_results = 0;
  const tn_arg scores = trainer->network->forward(trainer, tn_arg_array(trainer->inputs[batch]));
  require(trainer->weights == trainer->network->weights,
          "the network has the wrong number of weights");
  const tn_arg picked = OP(trainer, "take_along_axis", OP(trainer, "log_softmax", scores),
                           tn_arg_array(trainer->labels[batch]), tn_arg_int(1));
  trainer->loss = call("negative", TN_RECORD, TN_ARGS(OP(trainer, "mean", picked)));
  check(tn_array_free_many(trainer->results, trainer->n_results));
  find_gradients(trainer);
  for (int i = 0; i < trainer->n_kept; ++i) {
    if (trainer->kept[i].gradient != 0) update(trainer, &trainer->kept[i]);
  }
}

float trainer_loss(const Trainer* trainer) {
  float loss;
  check(tn_array_read(trainer->loss, &loss, sizeof loss));
  require(isfinite(loss), "the loss is not finite");
  return loss;
}

bool trainer_has_skipped(const Trainer* trainer) {
  unsigned char skip = 0;
  if (trainer->skip != 0) check(tn_array_read(trainer->skip, &skip, sizeof skip));
  return skip != 0;
}

void trainer_free(Trainer* trainer) {
  for (int i = 0; i < trainer->n_kept; ++i) {
    const Kept* kept = &trainer->kept[i];
    const tn_array arrays[] = {kept->array, kept->gradient, kept->states[0], kept->states[1]};
    check(tn_array_free_many(arrays, sizeof arrays / sizeof *arrays));
  }
  check(tn_array_free_many(trainer->inputs, BATCHES));
  check(tn_array_free_many(trainer->labels, BATCHES));
  const tn_array scalars[] = {trainer->loss, trainer->scale, trainer->good_steps, trainer->skip};
  check(tn_array_free_many(scalars, sizeof scalars / sizeof *scalars));
  free(trainer);
}
