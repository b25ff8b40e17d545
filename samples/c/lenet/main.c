/* Trains LeNet on handwritten digits, in plain C. It follows the same recipe as the Java demo. */
#include <time.h>
#include <zlib.h>

#include "lenet.h"

enum { BATCH = 64, LAYERS = 4, FLAT_FEATURES = 50 * 4 * 4, BAR_WIDTH = 20 };

static const double LEARNING_RATE = 0.05, MOMENTUM = 0.9, PI = 3.14159265358979323846;

/* Outputs, inputs and window. A dense layer's weight has only the first two axes. */
static const int64_t SHAPES[LAYERS][4] = {
    {20, 1, 5, 5}, {50, 20, 5, 5}, {500, FLAT_FEATURES, 1, 1}, {CLASSES, 500, 1, 1}};

static tn_array parameters[2 * LAYERS]; /* each layer's weight, then its bias */
static tn_optimizer optimizer;

static void check(tn_status status) {
  if (status != TN_OK) FAIL("%s", tn_last_error());
}

static double seconds_now(void) {
#ifdef _WIN32 /* MinGW has no timespec_get, but on Windows clock() counts wall time. */
  return (double)clock() / CLOCKS_PER_SEC;
#else
  struct timespec now;
  timespec_get(&now, TIME_UTC);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
#endif
}

static void create_network(tn_scope s, tn_device device) {
  for (int layer = 0; layer < LAYERS; ++layer) {
    const int64_t* shape = SHAPES[layer];
    const double xavier = sqrt(6.0 / (double)((shape[0] + shape[1]) * shape[2] * shape[3]));
    parameters[2 * layer] = TN_OP(s, "random_uniform", tn_arg_ints(shape, layer < 2 ? 4 : 2),
                                  -xavier, xavier, TN_NAMED("device", device));
    parameters[2 * layer + 1] = TN_OP(s, "zeros", shape[0], TN_NAMED("device", device));
  }
  check(tn_scope_check(s, tn_optimizer_create("sgd", parameters, 2 * LAYERS, &optimizer)));
  check(tn_optimizer_set(optimizer, "momentum", MOMENTUM));
}

static tn_array forward(tn_scope s, tn_array x) {
  for (int layer = 0; layer < 2; ++layer) {
    x = TN_OP(s, "convolution", x, parameters[2 * layer], parameters[2 * layer + 1]);
    x = TN_OP(s, "max_pool", TN_OP(s, "tanh", x), TN_NAMED("window", 2));
  }
  x = TN_OP(s, "linear", TN_OP(s, "reshape", x, TN_INTS(-1, FLAT_FEATURES)), parameters[4],
            parameters[5]);
  return TN_OP(s, "linear", TN_OP(s, "tanh", x), parameters[6], parameters[7]);
}

/* Nudges a batch by up to a pixel each way, so that it is not learnt by heart. */
static tn_array shift(tn_scope s, tn_array images) {
  int64_t at[2] = {0};
  tn_scope_check(s, TN_READ(TN_OP(s, "random_integers", TN_INTS(2), 0, 3), at, 2));
  return TN_OP(s, "slice", TN_OP(s, "pad", images, TN_INTS(1, 1), TN_INTS(1, 1)),
               TN_INTS(0, 0, at[0], at[1]), TN_INTS(BATCH, 1, at[0] + SIDE, at[1] + SIDE));
}

static double count_correct(tn_scope s, tn_array scores, tn_array labels) {
  tn_array guesses = TN_OP(s, "argmax", scores, TN_NAMED("axis", 1), TN_NAMED("keepdims", 1));
  return tn_scope_item(s, TN_OP(s, "sum", TN_OP(s, "equal", guesses, labels)));
}

/* Draws the progress bar by appending only, so a terminal and a pipe show the same text. */
static void train_epoch(const Options* options, Digits digits, int epoch) {
  const int batches = (digits.count + BATCH - 1) / BATCH;
  double loss = 0, correct = 0;
  tn_scope outer = tn_scope_open(0);
  tn_array order = TN_OP(outer, "random_permutation", digits.count);
  order = TN_OP(outer, "to_device", order, tn_arg_device(options->device));
  check(tn_scope_check(outer, TN_OK));
  for (int batch = 0, drawn = 0; batch < batches; ++batch) {
    const double progress = (epoch + (double)batch / batches) / options->epochs;
    check(
        tn_optimizer_set(optimizer, "learning_rate", LEARNING_RATE * (1 + cos(PI * progress)) / 2));
    tn_scope s = tn_scope_open(0);
    tn_array rows = TN_OP(s, "slice", order, batch * BATCH, (batch + 1) * BATCH);
    tn_array labels = TN_OP(s, "take", digits.labels, rows, TN_NAMED("axis", 0));
    tn_array pixels = TN_OP(s, "take", digits.images, rows, TN_NAMED("axis", 0));
    tn_array scores = forward(s, shift(s, TN_OP(s, "divide", pixels, 255)));
    tn_array losses = TN_OP(
        s, "negative", TN_OP(s, "take_along_axis", TN_OP(s, "log_softmax", scores), labels, 1));
    tn_scope_check(s, tn_optimizer_minimize(optimizer, TN_OP(s, "mean", losses)));
    loss += tn_scope_item(s, TN_OP(s, "sum", losses));
    correct += count_correct(s, scores, labels);
    check(tn_scope_close(s));
    for (; drawn < (batch + 1) * BAR_WIDTH / batches; ++drawn) putchar('=');
    fflush(stdout);
  }
  check(tn_scope_close(outer));
  printf("] loss %.4f  accuracy %.4f", loss / digits.count, correct / digits.count);
}

static double test_accuracy(Digits digits) {
  double correct = 0;
  for (int first = 0; first < digits.count; first += BATCH) {
    tn_scope s = tn_scope_open(TN_NO_GRAD);
    tn_array pixels = TN_OP(s, "slice", digits.images, first, first + BATCH);
    tn_array scores = forward(s, TN_OP(s, "divide", pixels, 255));
    correct += count_correct(s, scores, TN_OP(s, "slice", digits.labels, first, first + BATCH));
    check(tn_scope_close(s));
  }
  return correct / digits.count;
}

/* Two runs with the same checksum agree in every bit of every weight. */
static unsigned long checksum(void) {
  static float values[500 * FLAT_FEATURES];
  unsigned long crc = 0;
  for (int i = 0; i < 2 * LAYERS; ++i) {
    const int64_t* shape = SHAPES[i / 2];
    const int64_t count = i % 2 ? shape[0] : shape[0] * shape[1] * shape[2] * shape[3];
    check(TN_READ(parameters[i], values, count));
    crc = crc32(crc, (const Bytef*)values, (unsigned)(count * sizeof *values));
  }
  return crc;
}

int main(int argc, char** argv) {
  const Options options = parse_options(argc, argv);
  check(tn_generator_seed(TN_DEFAULT_GENERATOR, (uint64_t)options.seed));
  tn_scope s = tn_scope_open(0);
  const Digits training = read_digits(s, &options, "train"),
               test = read_digits(s, &options, "t10k");
  create_network(s, options.device);
  char device[16] = "cpu";
  if (options.device != TN_CPU)
    snprintf(device, sizeof device, "gpu:%d", options.device - TN_GPU(0));
  printf("LeNet on Tenon %s, %s: %d training and %d test digits, seed %d\n", tn_version(), device,
         training.count, test.count, options.seed);

  double accuracy = 0;
  for (int epoch = 0; epoch < options.epochs; ++epoch) {
    const double started = seconds_now();
    printf("epoch %*d/%d [", snprintf(NULL, 0, "%d", options.epochs), epoch + 1, options.epochs);
    train_epoch(&options, training, epoch);
    accuracy = test_accuracy(test);
    printf("  test %.4f  %.1f s\n", accuracy, seconds_now() - started);
  }
  printf("weights checksum: %08lx\ntest accuracy: %.4f\n", checksum(), accuracy);
  check(tn_optimizer_free(optimizer));
  check(tn_scope_close(s));
  return 0;
}
