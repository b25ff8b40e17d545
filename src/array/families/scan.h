// Running sums, products and extremes along one axis of a tensor that is not empty.
#pragma once

#include "array/families/reduce.h"

namespace tn::family {

// Folds each element with all that come before it. A sum's accuracy does not depend on its length.
// For the extremes of uint64, use scan() in array/compute.h.
struct Scan {
  static constexpr const char* kName = "scan";
  using Result = Tensor;

  Reduction reduction;
  In x;
  int axis;
  DType dtype = x->dtype;

  void tensors(auto&& visit) { visit("x", x); }
};

}  // namespace tn::family
