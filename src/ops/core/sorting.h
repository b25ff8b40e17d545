// Finding elements by their rank.
#pragma once

#include "array/tensor.h"

namespace tn {

// The int64 places along an axis that sort would take `count` elements from, from rank `first` on.
Tensor places_by_rank(const Tensor& x, int axis, bool descending, int64_t first, int64_t count);

}  // namespace tn
