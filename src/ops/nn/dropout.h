// Dropout, as a draw and then its use, so that a composite can be run again with the same draw.
#pragma once

#include "dispatch/op.h"

namespace tn {

// Whether each element is kept. It is undefined for a rate of 0, which draws nothing.
Tensor draw_kept(const Dims& shape, double rate, Backend& device, Generator& generator);
Value keep_only(const Value& x, const Tensor& kept, double rate);

}  // namespace tn
