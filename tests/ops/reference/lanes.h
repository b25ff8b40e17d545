// Groups an array's elements into the lanes that a reduction or normalisation works along.
#pragma once

#include "support/tensor.h"

namespace tenon::test {

struct Lanes {
  /// A lane runs along all of `axes`, in row-major order.
  Lanes(const Shape& shape, const Ints& axes);

  int64_t offset(int64_t lane, int64_t i) const { return offsets[lane * length + i]; }
  Values values(const Tensor& tensor, int64_t lane) const;

  Shape other_axes;
  Shape with_ones;  // the shape, with 1 for each axis of a lane
  int64_t count = 1;
  int64_t length = 1;
  Ints offsets;
};

/// In extended precision, so that a long sum is better than the engine's float64.
double total(const Values& terms);
double total_magnitude(const Values& terms);

}  // namespace tenon::test
