// Ops that fold axes away. Without `axes` they fold all of them.
#pragma once

#include <optional>

#include "dispatch/op.h"

namespace tn {

using Axes = std::optional<Ints>;

Value sum(const Value& x, Axes axes = std::nullopt, bool keepdims = false);
Value mean(const Value& x, Axes axes = std::nullopt, bool keepdims = false);
Value maximum_over(const Value& x, Axes axes = std::nullopt, bool keepdims = false);
Value minimum_over(const Value& x, Axes axes = std::nullopt, bool keepdims = false);

// Which axes a reduction folds, and the shape that it leaves.
struct Fold {
  Fold(const Dims& shape, Axes axes, bool keepdims);

  // From a result with its folded axes kept, in any dtype, to the op's result.
  Value finish(const Value& kept, DType dtype) const;

  uint32_t mask;      // a bit for each folded axis
  int64_t count = 1;  // elements behind each result
  Dims result_shape;
};

// The axes whose bits are set in `mask`.
Dims axes_in(uint32_t mask, int rank);
// x with the axes in `mask` merged into a last one.
Value as_lines(const Value& x, uint32_t mask);

}  // namespace tn
