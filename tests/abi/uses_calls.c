/* Compiled as C11 and as C++11, to expand each of call.h's macros under strict warnings. */
#ifdef __cplusplus
#include "tenon/tenon.hpp"
#else
#include "tenon/call.h"
#endif

tn_status pad_and_read(tn_scope scope, const int16_t* data, int rows, const char* mode,
                       float* out) {
  const tn_array x = TN_OP(scope, "multiply", TN_ARRAY(scope, data, rows, 2), 0.5F);
  const tn_array padded = TN_OP(scope, "pad", x, TN_INTS(0, rows), 0, TN_NAMED("mode", mode));
  tn_scope_call(scope, "add", TN_IN_PLACE, TN_VALUES(padded, 1.5), NULL, 0);
  return TN_READ(padded, out, rows * (rows + 2));
}
