// Other windows on a tensor's storage. Callers have checked the arguments; nothing is copied.
#pragma once

#include <optional>

#include "array/tensor.h"

namespace tn::view {

// Axis i of the result is axis order[i] of the tensor.
Tensor permute(const Tensor& tensor, const Dims& order);
Tensor swap_axes(Tensor tensor, int a, int b);
Tensor broadcast(const Tensor& tensor, const Dims& shape);
// Undoes a broadcast: each axis that only repeats an element gets size 1.
Tensor without_repeats(Tensor tensor);

// `count` elements of an axis, from `start`, `step` apart.
Tensor narrow(Tensor tensor, int axis, int64_t start, int64_t count, int64_t step = 1);
inline Tensor flip(const Tensor& tensor, int axis) {
  return narrow(tensor, axis, tensor.shape[axis] - 1, tensor.shape[axis], -1);
}

Tensor insert_axis(Tensor tensor, int axis);
// Keeps the first element of the axis.
Tensor remove_axis(Tensor tensor, int axis);

// The same elements in row-major order under another shape, if strides can express that.
std::optional<Tensor> reshape(const Tensor& tensor, const Dims& shape);

// A complex64 tensor as float32, with a new last axis for its real and imaginary parts.
Tensor as_real(Tensor tensor);
// The reverse, if the strides and the offset allow it. compute.h has one that cannot fail.
std::optional<Tensor> as_complex(Tensor pairs);

}  // namespace tn::view
