// The three passes of convolution. No tensor is empty, and `dtype` is floating. The number of
// groups is the channels of x divided by those of the weight.
#pragma once

#include "array/families/epilogue.h"
#include "array/families/window.h"

namespace tn::family {

struct Convolve {
  static constexpr const char* kName = "convolve";
  using Result = Tensor;

  In x;
  In weight;
  const Window& window;
  const Dims& y_shape;
  DType dtype = x->dtype;
  Epilogue epilogue = {};

  void tensors(auto&& visit) {
    visit("x", x);
    visit("weight", weight);
    epilogue.tensors(visit);
  }
};

// This is also the forward pass of a transposed convolution, and so it takes an epilogue.
struct ConvolveGradX {
  static constexpr const char* kName = "convolve_grad_x";
  using Result = Tensor;

  In grad;
  In weight;
  const Window& window;
  const Dims& x_shape;
  DType dtype = grad->dtype;
  Epilogue epilogue = {};

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("weight", weight);
    epilogue.tensors(visit);
  }
};

struct ConvolveGradWeight {
  static constexpr const char* kName = "convolve_grad_weight";
  using Result = Tensor;

  In grad;
  In x;
  const Window& window;
  const Dims& weight_shape;
  DType dtype = grad->dtype;

  void tensors(auto&& visit) {
    visit("grad", grad);
    visit("x", x);
  }
};

}  // namespace tn::family
