#include "networks.h"

#include <math.h>
#include <string.h>

typedef struct {
  int64_t outputs;
  int64_t window;
  int64_t stride;
  int64_t padding;
  bool has_bias;
} Filters;

static int64_t channels_of(tn_arg x) {
  tn_array_info info;
  check(tn_array_describe(x.value.handle, &info));
  return info.shape[1];
}

static tn_arg dense(Trainer* trainer, tn_arg x, int64_t outputs) {
  const int64_t inputs = channels_of(x);
  const double bound = 1 / sqrt((double)inputs);
  const tn_arg weight = trainer_weight(trainer, TN_INTS(outputs, inputs), 0, bound);
  return OP(trainer, "linear", x, weight, trainer_weight(trainer, TN_INTS(outputs), 0, bound));
}

static tn_arg convolve(Trainer* trainer, tn_arg x, Filters filters) {
  const int64_t inputs = channels_of(x), window = filters.window;
  const double bound = 1 / sqrt((double)(inputs * window * window));
  const tn_arg weight =
      trainer_weight(trainer, TN_INTS(filters.outputs, inputs, window, window), 0, bound);
  const tn_arg bias = filters.has_bias ? trainer_weight(trainer, TN_INTS(filters.outputs), 0, bound)
                                       : tn_arg_none();
  return OP(trainer, "convolution", x, weight, bias, tn_arg_int(filters.stride),
            tn_arg_int(filters.padding));
}

static tn_arg normalized(Trainer* trainer, tn_arg x, Filters filters) {
  const tn_arg y = convolve(trainer, x, filters);
  const tn_arg shape = tn_arg_ints(&filters.outputs, 1);
  const tn_arg mean = trainer_statistic(trainer, shape, 0);
  const tn_arg variance = trainer_statistic(trainer, shape, 1);
  const tn_arg gamma = trainer_weight(trainer, shape, 1, 0);
  const tn_arg beta = trainer_weight(trainer, shape, 0, 0);
  return OP(trainer, "batch_norm_train", y, mean, variance, gamma, beta);
}

static tn_arg mlp(Trainer* trainer, tn_arg x) {
  x = OP(trainer, "relu", dense(trainer, x, 128));
  x = OP(trainer, "relu", dense(trainer, x, 64));
  return dense(trainer, x, CLASSES);
}

static tn_arg lenet(Trainer* trainer, tn_arg x) {
  const int64_t widths[] = {20, 50};
  for (int layer = 0; layer < 2; ++layer) {
    x = OP(trainer, "tanh", convolve(trainer, x, (Filters){widths[layer], 5, 1, 0, true}));
    x = OP(trainer, "max_pool", x, TN_INTS(2, 2));
  }
  x = OP(trainer, "tanh", dense(trainer, OP(trainer, "reshape", x, TN_INTS(-1, 800)), 500));
  return dense(trainer, x, CLASSES);
}

typedef tn_arg (*Body)(Trainer* trainer, tn_arg x, int64_t width, int64_t stride);

static tn_arg basic(Trainer* trainer, tn_arg x, int64_t width, int64_t stride) {
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){width, 3, stride, 1, false}));
  return normalized(trainer, x, (Filters){width, 3, 1, 1, false});
}

static tn_arg bottleneck(Trainer* trainer, tn_arg x, int64_t width, int64_t stride) {
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){width, 1, stride, 0, true}));
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){width, 3, 1, 1, false}));
  return normalized(trainer, x, (Filters){4 * width, 1, 1, 0, true});
}

/* `units` gives each stage's count, and ends with 0. */
static tn_arg resnet(Trainer* trainer, tn_arg x, int64_t stem_width, const int* units, Body body) {
  x = convolve(trainer, x, (Filters){stem_width, 3, 1, 1, false});
  for (int stage = 0; units[stage] != 0; ++stage) {
    for (int unit = 0; unit < units[stage]; ++unit) {
      const int64_t stride = stage > 0 && unit == 0 ? 2 : 1;
      const tn_arg y = body(trainer, x, stem_width << stage, stride);
      if (channels_of(y) != channels_of(x)) {
        x = normalized(trainer, x, (Filters){channels_of(y), 1, stride, 0, false});
      }
      x = OP(trainer, "relu", OP(trainer, "add", y, x));
    }
  }
  return dense(trainer, OP(trainer, "mean", x, TN_INTS(2, 3)), CLASSES);
}

static tn_arg resnet20(Trainer* trainer, tn_arg x) {
  return resnet(trainer, x, 16, (const int[]){3, 3, 3, 0}, basic);
}

static tn_arg resnet50(Trainer* trainer, tn_arg x) {
  return resnet(trainer, x, 64, (const int[]){3, 4, 6, 3, 0}, bottleneck);
}

const Network* find_network(const char* name) {
  static const Network NETWORKS[] = {
      {"mlp", mlp, 2, {128, 784}, false, 109386},
      {"lenet", lenet, 4, {128, 1, 28, 28}, false, 431080},
      {"resnet20", resnet20, 4, {32, 3, 32, 32}, true, 272442},
      {"resnet50", resnet50, 4, {32, 3, 32, 32}, true, 23539594},
  };
  for (size_t i = 0; i < sizeof NETWORKS / sizeof *NETWORKS; ++i) {
    if (strcmp(name, NETWORKS[i].name) == 0) return &NETWORKS[i];
  }
  return NULL;
}
