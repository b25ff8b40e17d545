// The sizes of vectors.
#pragma once

#include "dispatch/op.h"

namespace tn {

// The norm of real x over the axes in `mask`, which stay, with size 1. It is float64.
Value kept_norm(const Value& x, double ord, uint32_t mask);

// The dtype in which a norm of x is given to the caller.
inline DType norm_dtype(const Tensor& x) {
  return is_floating(x.dtype) ? x.dtype : DType::kFloat32;
}

}  // namespace tn
