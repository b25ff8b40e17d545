// What the two ways of convolving have in common.
#pragma once

#include "array/backend.h"

namespace tn::cuda {

enum class ConvolutionPass { kForward, kGradX, kGradWeight };

// All row-major. A pass writes one of them from the other two; going backward, y is its gradient.
struct ConvolutionTensors {
  Tensor x;
  Tensor weight;
  Tensor y;

  int64_t groups() const { return x.shape[1] / weight.shape[1]; }
};

}  // namespace tn::cuda
