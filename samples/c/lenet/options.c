/* The command line, which is the same as the Java demo's. */
#include <string.h>

#include "lenet.h"

#define MISUSE(...) LEAVE(2, " (see --help)\n", __VA_ARGS__)

enum { MAX_EPOCHS = 10000, MAX_GPU_DIGITS = 4, NO_DEVICE = -1 };

static const char USAGE[] =
    "Trains LeNet on handwritten digits.\n\n"
    "  --data DIR  a folder with MNIST's four IDX files (default: the bundled digits)\n"
    "  --epochs N  passes over the training digits (default: 8)\n"
    "  --device D  cpu, gpu, or gpu:INDEX (default: a GPU if there is one)\n"
    "  --seed S    an integer; the same seed gives the same weights (default: 1)";

static int is_digits(const char* text) { return *text && !text[strspn(text, "0123456789")]; }

static int parse_integer(const char* name, const char* text, int least, int most) {
  const long long value = strtoll(text, NULL, 10);
  if (!is_digits(text + (*text == '-' || *text == '+')) || value < least || value > most) {
    MISUSE("%s must be an integer from %d to %d, not '%s'", name, least, most, text);
  }
  return (int)value;
}

static tn_device parse_device(const char* name) {
  if (strcmp(name, "cpu") == 0) return TN_CPU;
  if (strcmp(name, "gpu") == 0) return TN_GPU(0);
  const char* index = strncmp(name, "gpu", 3) != 0 ? "" : name + (name[3] == ':' ? 4 : 3);
  if (is_digits(index) && strlen(index) <= MAX_GPU_DIGITS) return TN_GPU(atoi(index));
  MISUSE("--device must be cpu, gpu or gpu:INDEX, not '%s'", name);
}

/* If the words at `*word` are "NAME VALUE" or "NAME=VALUE", steps to the last and sets `value`. */
static int take_option(char*** word, const char* name, const char** value) {
  const size_t length = strcspn(**word, "=");
  if (length != strlen(name) || strncmp(**word, name, length) != 0) return 0;
  *value = (**word)[length] == '=' ? **word + length + 1 : *++*word;
  if (!*value || !**value || strncmp(*value, "--", 2) == 0) MISUSE("%s needs a value", name);
  return 1;
}

Options parse_options(int argc, char** argv) {
  Options options = {.data = BUNDLED_DIGITS, .epochs = 8, .seed = 1, .device = NO_DEVICE};
  const char* value;
  for (char** word = argv + 1; word < argv + argc; ++word) {
    if (take_option(&word, "--data", &value)) {
      options.data = value;
    } else if (take_option(&word, "--epochs", &value)) {
      options.epochs = parse_integer("--epochs", value, 1, MAX_EPOCHS);
    } else if (take_option(&word, "--device", &value)) {
      options.device = parse_device(value);
    } else if (take_option(&word, "--seed", &value)) {
      options.seed = parse_integer("--seed", value, INT32_MIN, INT32_MAX);
    } else if (strcmp(*word, "--help") == 0 || strcmp(*word, "-h") == 0) {
      exit(puts(USAGE) == EOF);
    } else {
      MISUSE("unknown option '%.*s'", (int)strcspn(*word, "="), *word);
    }
  }
  int32_t gpus = 0;
  if (options.device == NO_DEVICE && tn_gpu_count(&gpus) != TN_OK) FAIL("%s", tn_last_error());
  if (options.device == NO_DEVICE) options.device = gpus > 0 ? TN_GPU(0) : TN_CPU;
  return options;
}
