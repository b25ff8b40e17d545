// Finding the true elements of a mask.
#pragma once

#include "array/family.h"

namespace tn::family {

// Gives an int64 row of coordinates for each, in row-major order.
struct Nonzero {
  static constexpr const char* kName = "nonzero";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In mask;  // bool, not empty, and of rank 1 or more

  void tensors(auto&& visit) { visit("mask", mask); }
};

}  // namespace tn::family
