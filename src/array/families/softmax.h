// Softmax along one axis, and its gradient. No tensor is empty, and `dtype` is floating.
#pragma once

#include "array/family.h"

namespace tn::family {

struct Softmax {
  static constexpr const char* kName = "softmax";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In x;
  int axis;
  bool logarithm;
  DType dtype = x->dtype;

  void tensors(auto&& visit) { visit("x", x); }
};

struct SoftmaxGrad {
  static constexpr const char* kName = "softmax_grad";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In grad;
  In y;
  int axis;
  bool logarithm;
  DType dtype = y->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("y", y);
  }
};

}  // namespace tn::family
