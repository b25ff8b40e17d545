// What the ways of convolving have in common.
#pragma once

#include "array/backend.h"
#include "array/families/window.h"

namespace tn::cuda {

enum class ConvolutionPass { kForward, kGradX, kGradWeight };

// All dense in one order. A pass writes one of them from the other two; going backward, y is its
// gradient.
struct ConvolutionTensors {
  Tensor x;
  Tensor weight;
  Tensor y;

  int64_t groups() const { return x.shape[1] / weight.shape[1]; }
};

// The operands are x and the weight, y's gradient and the weight, or y's gradient and x.
struct ConvolutionCall {
  ConvolutionPass pass;
  const Tensor& first;
  const Tensor& second;
  const Window& window;
  const Dims& result_shape;

  // Gives the three their parts, whether they are tensors or shapes.
  template <class Three, class Part>
  Three cast_as(const Part& given_first, const Part& given_second, const Part& result) const {
    if (pass == ConvolutionPass::kForward) return {given_first, given_second, result};
    if (pass == ConvolutionPass::kGradX) return {result, given_second, given_first};
    return {given_second, result, given_first};
  }
};

}  // namespace tn::cuda
