/* Reads MNIST's IDX files, gzipped or not: big-endian words for the rank and sizes, then bytes. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "lenet.h"

#ifdef _MSC_VER
#define S_ISDIR(mode) (((mode)&_S_IFMT) == _S_IFDIR)
#endif

/* MOST images just fit the int that gzread counts in. */
enum { MAGIC = 0x800, LABELS = 1, IMAGES = 3, MOST = 2700000, PATH_BYTES = 4096, NAME_BYTES = 32 };

static const char* const NOUN_OF_RANK[] = {"", "labels", "", "images"};

/* Unpacking tools turn the last dash into a dot, Kaggle wraps each file in a folder, and
   torchvision keeps them in MNIST/raw. */
static void find(char* path, const char* folder, const char* set, int rank) {
  struct stat info;
  if (stat(folder, &info) != 0 || !S_ISDIR(info.st_mode)) FAIL("%s: not a folder", folder);
  char names[5][NAME_BYTES] = {"", "", "", "raw", "MNIST/raw"};
  snprintf(names[1], NAME_BYTES, "%s-%s-idx%d-ubyte", set, NOUN_OF_RANK[rank], rank);
  snprintf(names[2], NAME_BYTES, "%s-%s.idx%d-ubyte", set, NOUN_OF_RANK[rank], rank);
  for (int parent = 0; parent < 5; ++parent) {
    for (int form = 0; form < 4; ++form) {
      const int length = snprintf(path, PATH_BYTES, "%s/%s%s%s%s", folder, names[parent],
                                  parent ? "/" : "", names[1 + form / 2], form % 2 ? ".gz" : "");
      if (length < PATH_BYTES && stat(path, &info) == 0 && !S_ISDIR(info.st_mode)) return;
    }
  }
  FAIL("%s: has no %s or %s, with or without .gz", folder, names[1], names[2]);
}

/* Gives the bytes read, which are fewer than asked for only at the end of the file. */
static int read_bytes(gzFile file, const char* path, void* bytes, int size) {
  int error, got = gzread(file, bytes, (unsigned)size);
  gzerror(file, &error);
  if (error == Z_ERRNO) FAIL("%s: %s", path, strerror(errno));
  if (error != Z_OK) FAIL("%s: the gzip data is cut short or damaged", path);
  return got;
}

static uint32_t read_word(gzFile file, const char* path) {
  uint8_t word[4];
  if (read_bytes(file, path, word, 4) < 4) FAIL("%s: the file ends inside its header", path);
  return (uint32_t)word[0] << 24 | (uint32_t)word[1] << 16 | (uint32_t)word[2] << 8 | word[3];
}

static int read_header(gzFile file, const char* path, uint32_t rank) {
  const char* noun = NOUN_OF_RANK[rank];
  const uint32_t magic = read_word(file, path), other = rank == IMAGES ? LABELS : IMAGES;
  if (magic == MAGIC + other) FAIL("%s: holds %s, not %s", path, NOUN_OF_RANK[other], noun);
  if (magic != MAGIC + rank)
    FAIL("%s: not an IDX file of %s: it starts with 0x%08x", path, noun, magic);
  uint32_t n[] = {0, SIDE, SIDE};
  for (uint32_t axis = 0; axis < rank; ++axis) n[axis] = read_word(file, path);
  if (n[1] != SIDE || n[2] != SIDE) FAIL("%s: the images are %ux%u, not 28x28", path, n[1], n[2]);
  if (n[0] >= 1 && n[0] <= MOST) return (int)n[0];
  FAIL("%s: the header promises %u %s; 1 to %d can be read", path, n[0], noun, MOST);
}

static uint8_t* read_idx(const char* path, int rank, int* count) {
  /* zlib tells gzip by content, and passes any other file through. */
  gzFile file = gzopen(path, "rb");
  if (file == NULL) FAIL("%s: %s", path, strerror(errno));
  const char* noun = NOUN_OF_RANK[rank];
  const int n = *count = read_header(file, path, rank), item = rank == IMAGES ? SIDE * SIDE : 1;
  /* Only the pages that are written take up memory, so a false count costs none. */
  uint8_t* elements = (uint8_t*)malloc((size_t)n * item + 1);
  if (elements == NULL) FAIL("%s: no memory for %d %s", path, n, noun);
  /* Asking for a byte too many reads to the end, where zlib verifies gzip's checksum. */
  const int got = read_bytes(file, path, elements, n * item + 1), found = got / item;
  if (found < n) FAIL("%s: the header promises %d %s, but the file holds %d", path, n, noun, found);
  if (got > n * item) FAIL("%s: the header promises %d %s, but the file holds more", path, n, noun);
  gzclose(file);
  return elements;
}

Digits read_digits(tn_scope scope, const Options* options, const char* set) {
  char image_path[PATH_BYTES], label_path[PATH_BYTES];
  find(image_path, options->data, set, IMAGES);
  find(label_path, options->data, set, LABELS);
  int count, n_labels;
  uint8_t* images = read_idx(image_path, IMAGES, &count);
  uint8_t* labels = read_idx(label_path, LABELS, &n_labels);
  if (count != n_labels) {
    FAIL("%s: holds %d images, but %s holds %d labels", image_path, count, label_path, n_labels);
  }
  for (int i = 0; i < count; ++i) {
    if (labels[i] >= CLASSES) FAIL("%s: label %d is %d, not a digit", label_path, i, labels[i]);
  }
  const tn_arg device = tn_arg_device(options->device);
  const Digits digits = {
      count, TN_OP(scope, "to_device", TN_ARRAY(scope, images, count, 1, SIDE, SIDE), device),
      TN_OP(scope, "to_device", TN_ARRAY(scope, labels, count, 1), device)};
  free(images);
  free(labels);
  return digits;
}
