// Pooling and its gradient. No tensor is empty, and `dtype` is floating.
#pragma once

#include "array/families/window.h"
#include "array/family.h"

namespace tn {

enum class Pooling { kMax, kAverage, kAverageOfUnpadded };

namespace family {

struct Pool {
  static constexpr const char* kName = "pool";
  using Result = Tensor;

  Pooling pooling;
  In x;
  const Window& window;
  const Dims& y_shape;
  DType dtype = x->dtype;

  void tensors(auto&& visit) { visit("x", x); }
};

// Only kMax needs x and y. Its gradient goes to the first maximum of each window.
struct PoolGrad {
  static constexpr const char* kName = "pool_grad";
  using Result = Tensor;

  Pooling pooling;
  In grad;
  In x;
  In y;
  const Window& window;
  const Dims& x_shape;
  DType dtype = grad->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("x", x);
    visit("y", y);
  }
};

}  // namespace family
}  // namespace tn
