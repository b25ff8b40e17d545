/* Serves the network that `./run demo --export` wrote: names the digit in each image of a file. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/tenon.h>

static void require(int holds, const char* otherwise) {
  if (holds) return;
  fprintf(stderr, "%s\n", otherwise != NULL ? otherwise : tn_last_error());
  exit(1);
}
static void check(tn_status status) { require(status == TN_OK, NULL); }

int main(int argc, char** argv) {
  unsigned char pixels[28 * 28];
  size_t got;
  tn_model model;
  require(argc == 3, "usage: serve MODEL.onnx IMAGES.idx");
  check(tn_model_load(argv[1], NULL, TN_CPU, &model));
  FILE* images = fopen(argv[2], "rb");
  require(images != NULL && fread(pixels, 16, 1, images) == 1, "cannot read the images");
  require(pixels[2] == 8 && pixels[3] == 3 && pixels[11] == 28 && pixels[15] == 28,
          "the images must be an unpacked IDX file of 28x28 bytes");
  while ((got = fread(pixels, 1, sizeof pixels, images)) == sizeof pixels) {
    tn_array bytes, image, scores, best;
    int64_t digit, shape[] = {1, 1, 28, 28};
    check(tn_array_create(TN_UINT8, shape, 4, pixels, sizeof pixels, TN_CPU, &bytes));
    check(tn_call("divide", 0, TN_ARGS(tn_arg_array(bytes), tn_arg_int(255)), &image, 1));
    check(tn_model_run(model, 0, &image, 1, NULL, 0, &scores, 1));
    check(tn_call("argmax", 0, TN_ARGS(tn_arg_array(scores)), &best, 1));
    check(tn_array_read(best, &digit, sizeof digit));
    check(tn_array_free_many((tn_array[]){bytes, image, scores, best}, 4));
    printf("%d\n", (int)digit);
    fflush(stdout);
  }
  require(got == 0, "the last image is cut short");
  fclose(images);
  check(tn_model_free(model));
  return 0;
}
