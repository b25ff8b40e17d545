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

/* A negative axis counts from the end. */
static int64_t size_of(tn_arg x, int axis) {
  tn_array_info info;
  check(tn_array_describe(x.value.handle, &info));
  return info.shape[axis < 0 ? axis + info.rank : axis];
}

static int64_t channels_of(tn_arg x) { return size_of(x, 1); }

static tn_arg dense(Trainer* trainer, tn_arg x, int64_t outputs) {
  const int64_t inputs = size_of(x, -1);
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

static tn_arg bottleneck_with(Trainer* trainer, tn_arg x, int64_t width, int64_t stride,
                              bool bias) {
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){width, 1, stride, 0, bias}));
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){width, 3, 1, 1, false}));
  return normalized(trainer, x, (Filters){4 * width, 1, 1, 0, bias});
}

/* DJL gives the 1x1 convolutions a bias, though the batch norm after them cancels it. */
static tn_arg bottleneck(Trainer* trainer, tn_arg x, int64_t width, int64_t stride) {
  return bottleneck_with(trainer, x, width, stride, true);
}

static tn_arg standard_bottleneck(Trainer* trainer, tn_arg x, int64_t width, int64_t stride) {
  return bottleneck_with(trainer, x, width, stride, false);
}

/* `units` gives each stage's count, and ends with 0. */
static tn_arg stages(Trainer* trainer, tn_arg x, const int* units, Body body, int64_t classes) {
  const int64_t stem_width = channels_of(x);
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
  return dense(trainer, OP(trainer, "mean", x, TN_INTS(2, 3)), classes);
}

static tn_arg resnet20(Trainer* trainer, tn_arg x) {
  x = convolve(trainer, x, (Filters){16, 3, 1, 1, false});
  return stages(trainer, x, (const int[]){3, 3, 3, 0}, basic, CLASSES);
}

static tn_arg resnet50(Trainer* trainer, tn_arg x) {
  x = convolve(trainer, x, (Filters){64, 3, 1, 1, false});
  return stages(trainer, x, (const int[]){3, 4, 6, 3, 0}, bottleneck, CLASSES);
}

static tn_arg imagenet_stages(Trainer* trainer, tn_arg x, Body body) {
  x = OP(trainer, "relu", normalized(trainer, x, (Filters){64, 7, 2, 3, false}));
  x = OP(trainer, "max_pool", x, TN_INTS(3, 3), tn_arg_int(2), tn_arg_int(1));
  return stages(trainer, x, (const int[]){3, 4, 6, 3, 0}, body, 1000);
}

static tn_arg imagenet_resnet50(Trainer* trainer, tn_arg x) {
  return imagenet_stages(trainer, x, bottleneck);
}

static tn_arg standard_resnet50(Trainer* trainer, tn_arg x) {
  return imagenet_stages(trainer, x, standard_bottleneck);
}

enum { BERT_LAYERS = 12, BERT_HEADS = 12, BERT_HEAD_WIDTH = 64, BERT_WIDTH = 768 };

/* (batch, head, token, feature) */
static tn_arg heads(Trainer* trainer, tn_arg x) {
  const tn_arg split = OP(trainer, "reshape", dense(trainer, x, BERT_WIDTH),
                          TN_INTS(size_of(x, 0), -1, BERT_HEADS, BERT_HEAD_WIDTH));
  return OP(trainer, "transpose", split, TN_INTS(0, 2, 1, 3));
}

static tn_arg attend(Trainer* trainer, tn_arg x) {
  const tn_arg queries = heads(trainer, x);
  const tn_arg keys = heads(trainer, x);
  const tn_arg values = heads(trainer, x);
  const tn_arg mixed = OP(trainer, "transpose", OP(trainer, "attention", queries, keys, values),
                          TN_INTS(0, 2, 1, 3));
  return dense(trainer, OP(trainer, "reshape", mixed, TN_INTS(size_of(x, 0), -1, BERT_WIDTH)),
               BERT_WIDTH);
}

static tn_arg add_and_normalize(Trainer* trainer, tn_arg x, tn_arg y) {
  const tn_arg gamma = trainer_weight(trainer, TN_INTS(BERT_WIDTH), 1, 0);
  const tn_arg beta = trainer_weight(trainer, TN_INTS(BERT_WIDTH), 0, 0);
  return OP(trainer, "layer_norm", OP(trainer, "add", x, y), TN_INTS(BERT_WIDTH), gamma, beta);
}

/* BERT-base's encoder, without embeddings or dropout. */
static tn_arg bert(Trainer* trainer, tn_arg x) {
  for (int layer = 0; layer < BERT_LAYERS; ++layer) {
    x = add_and_normalize(trainer, x, attend(trainer, x));
    const tn_arg wide = OP(trainer, "gelu", dense(trainer, x, (int64_t)4 * BERT_WIDTH));
    x = add_and_normalize(trainer, x, dense(trainer, wide, BERT_WIDTH));
  }
  return dense(trainer, OP(trainer, "mean", x, TN_INTS(1)), CLASSES);
}

const Network* find_network(const char* name) {
  static const Network NETWORKS[] = {
      {"mlp", mlp, 2, {128, 784}, false, 109386},
      {"lenet", lenet, 4, {128, 1, 28, 28}, false, 431080},
      {"resnet20", resnet20, 4, {32, 3, 32, 32}, true, 272442},
      {"resnet50", resnet50, 4, {32, 3, 32, 32}, true, 23539594},
      {"resnet50-imagenet", imagenet_resnet50, 4, {64, 3, 224, 224}, true, 25575912},
      {"resnet50-standard", standard_resnet50, 4, {64, 3, 224, 224}, true, 25557032},
      {"bert", bert, 3, {32, 512, BERT_WIDTH}, true, 85062154},
  };
  for (size_t i = 0; i < sizeof NETWORKS / sizeof *NETWORKS; ++i) {
    if (strcmp(name, NETWORKS[i].name) == 0) return &NETWORKS[i];
  }
  return NULL;
}
