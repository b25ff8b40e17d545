/* Compiled as C and as C++. The header comes first, so that it has to stand alone. */
#include "tenon/tenon.h"

tn_status reshape_on_second_gpu(tn_array x, tn_array* moved, tn_array* reshaped) {
  const tn_arg move[] = {tn_arg_array(x), tn_arg_device(TN_GPU(1))};
  const tn_status status = tn_call("to_device", TN_RECORD, move, 2, moved, 1);
  if (status != TN_OK) return status;
  tn_call("reshape", TN_RECORD, TN_ARGS(tn_arg_array(*moved), TN_INTS(2, -1)), reshaped, 1);
  return tn_backward(*reshaped, 0, TN_GRAD_ADD, 0);
}
