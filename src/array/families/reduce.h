// Reductions of a tensor that is not empty, in any real dtype. Reduced axes stay, with size 1.
// They order uint64 as if it were int64; the functions in array/compute.h correct for that.
#pragma once

#include "array/family.h"

namespace tn {

enum class Reduction { kSum, kProduct, kMax, kMin };

namespace family {

// The result is in the compute type of x.
struct Reduce {
  static constexpr const char* kName = "reduce";
  using Result = Tensor;

  Reduction reduction;
  In x;
  uint32_t axes;  // a bit for each axis to reduce

  void tensors(auto&& visit) { visit("x", x); }
};

// The int64 index of the first maximum or minimum. NaN counts as both.
struct ArgReduce {
  static constexpr const char* kName = "arg_reduce";
  using Result = Tensor;

  Reduction reduction;
  In x;
  int axis;

  void tensors(auto&& visit) { visit("x", x); }
};

}  // namespace family
}  // namespace tn
