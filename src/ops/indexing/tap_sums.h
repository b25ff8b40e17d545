// Weighted sums along an axis, for back ends that can read a table of taps.
#pragma once

#include "array/families/resample.h"
#include "dispatch/op.h"

namespace tn {

// Whether sum_taps should serve x, for entries of up to that many taps.
bool can_use_taps(const Tensor& x, int64_t most_taps);

Value sum_taps(const Value& x, int axis, TapTable table);

}  // namespace tn
