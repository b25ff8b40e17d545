/* Tenon in brief: make an array, move it to a device, run an op, print, and read an error. */
#include <stdio.h>
#include <tenon/call.h>

int main(void) {
  const float values[] = {1, 2, 3, 4, 5, 6};
  int32_t gpus = 0;
  char text[256];

  tn_scope scope = tn_scope_open(0);
  tn_scope_check(scope, tn_gpu_count(&gpus));
  tn_array x = TN_ARRAY(scope, values, 2, 3);
  x = TN_OP(scope, "to_device", x, TN_NAMED("device", gpus > 0 ? TN_GPU(0) : TN_CPU));
  tn_array doubled = TN_OP(scope, "multiply", x, 2);
  if (tn_scope_check(scope, tn_array_format(doubled, text, sizeof text, NULL)) != TN_OK) {
    fprintf(stderr, "%s\n", tn_last_error());
    return tn_scope_close(scope);
  }
  puts(text);

  /* These shapes do not fit. The scope skips the sum, and says why when it is closed. */
  TN_OP(scope, "sum", TN_OP(scope, "matmul", x, x));
  const tn_status status = tn_scope_close(scope);
  printf("%s: %s\n", tn_status_name(status), tn_last_error());
  return 0;
}
