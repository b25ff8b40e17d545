// Group normalisation of channels-last images, which keeps them so. x is not empty, and `dtype` is
// floating.
#pragma once

#include "array/family.h"

namespace tn::family {

struct GroupNorm {
  static constexpr const char* kName = "group_norm";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In x;
  In gamma;  // these two are optional, and have an element for each channel
  In beta;
  int64_t groups;
  double epsilon;
  DType dtype;

  void tensors(auto&& visit) {
    visit("x", x);
    visit("gamma", gamma);
    visit("beta", beta);
  }
};

}  // namespace tn::family
