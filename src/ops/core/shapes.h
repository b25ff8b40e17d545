// Ops that rearrange axes. They share storage wherever strides allow.
#pragma once

#include "dispatch/op.h"

namespace tn {

inline Dims with_size(Dims shape, int axis, int64_t size) {
  shape[axis] = size;
  return shape;
}

// To a shape that is known to have as many elements.
Value reshape_to(const Value& x, const Dims& shape);
Value permute(const Value& x, const Dims& order);
Value swap_axes(const Value& x, int a, int b);
Value expand_dims(const Value& x, int64_t axis);
// `axes` has a bit for each axis to reverse.
Value flip_axes(const Value& x, uint32_t axes);

}  // namespace tn
