// Sorting along one axis of a tensor that is not empty.
#pragma once

#include "array/family.h"

namespace tn {

// The two have one shape. `order` holds the int64 place on the axis that each key came from.
struct Sorted {
  Tensor keys;
  Tensor order;

  void tensors(auto&& visit) {
    visit("the keys", keys, family::Rounding::kToDType);
    visit("the order", order, family::Rounding::kNone);
  }
};

namespace family {

// Equal keys keep their order in either direction, and NaN counts as the greatest. For uint64, use
// sort() in array/compute.h.
struct Sort {
  static constexpr const char* kName = "sort";
  using Result = Sorted;

  In keys;
  int axis;
  bool descending;
  DType dtype = keys->dtype;

  void tensors(auto&& visit) { visit("x", keys); }
};

}  // namespace family
}  // namespace tn
