/* Needs no C runtime, as there is none of Microsoft's to link with. Its status is 6 times 7. */
#include <tenon/tenon.h>

int main(void) {
  const int32_t six = 6;
  int32_t product = 0;
  tn_array x = 0;
  tn_array y = 0;
  if (tn_array_create(TN_INT32, 0, 0, &six, sizeof six, TN_CPU, &x) != TN_OK ||
      tn_call("multiply", 0, TN_ARGS(tn_arg_array(x), tn_arg_int(7)), &y, 1) != TN_OK ||
      tn_array_read(y, &product, sizeof product) != TN_OK) {
    return 1;
  }
  return product;
}
