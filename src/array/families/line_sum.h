// Sums along the last axis of a tensor that is not empty, in float64, without an array of the
// terms.
#pragma once

#include "array/family.h"

namespace tn::family {

// The result is float64, and keeps the last axis with size 1.
struct LineSum {
  static constexpr const char* kName = "line_sum";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  enum class Terms { kSizes, kSquares, kProducts };

  Terms terms;
  In x;
  In factors{};  // for kProducts: of x's shape and dtype

  void tensors(auto&& visit) {
    visit("x", x);
    visit("factors", factors);
  }
};

}  // namespace tn::family
