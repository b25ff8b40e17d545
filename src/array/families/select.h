// A part of the sorted order along one axis of a tensor that is not empty.
#pragma once

#include "array/family.h"

namespace tn::family {

// Gives `count` entries of the order that Sort would, from rank `first`. There is at least one.
struct Select {
  static constexpr const char* kName = "select";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In keys;  // of any real dtype
  int axis;
  bool descending;
  int64_t first;
  int64_t count;

  void tensors(auto&& visit) { visit("x", keys); }
};

}  // namespace tn::family
