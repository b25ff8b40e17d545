// Ops that make arrays from a few numbers.
#pragma once

#include "array/backend.h"

namespace tn {

// start, start + step and so on. It counts in integers where it can, and otherwise in float64, and
// rounds once at the end.
Tensor sequence(int64_t count, Scalar start, Scalar step, DType dtype, Backend& device);

// 0, 1, ..., count - 1 in int64.
inline Tensor positions(int64_t count, Backend& device) {
  return sequence(count, 0, 1, DType::kInt64, device);
}

}  // namespace tn
