// The look at a step's gradients that loss scaling needs.
#pragma once

#include <vector>

#include "array/family.h"

namespace tn::family {

// Gives one bool with no axes: whether any element is a NaN or an infinity.
struct FindOverflow {
  static constexpr const char* kName = "find_overflow";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  std::vector<InAsIs> gradients;  // each of any floating dtype

  void tensors(auto&& visit) {
    for (InAsIs& gradient : gradients) visit("gradient", gradient);
  }
};

}  // namespace tn::family
