// Softmax and its logarithm.
#pragma once

#include "dispatch/op.h"

namespace tn {

Value softmax(const Value& x, int64_t axis = -1);
Value log_softmax(const Value& x, int64_t axis = -1);

}  // namespace tn
