/* Serves the network that `./run demo --export` wrote: names the digit in each image of a file. */
#include <stdio.h>
#include <stdlib.h>
#include <tenon/call.h>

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
    int64_t digit = 0;
    tn_scope scope = tn_scope_open(TN_NO_GRAD);
    tn_array scores = 0, image = TN_OP(scope, "divide", TN_ARRAY(scope, pixels, 1, 1, 28, 28), 255);
    tn_scope_run_model(scope, model, 0, &image, 1, &scores, 1);
    tn_scope_check(scope, TN_READ(TN_OP(scope, "argmax", scores), &digit, 1));
    check(tn_scope_close(scope));
    printf("%d\n", (int)digit);
    fflush(stdout);
  }
  require(got == 0, "the last image is cut short");
  fclose(images);
  check(tn_model_free(model));
  return 0;
}
