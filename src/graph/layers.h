// Layers whose operands a graph may give in any shape that broadcasts. Each is one op where the
// shapes are the usual ones, and several otherwise.
#pragma once

#include "graph/shorthand.h"

namespace tn::graph {

// The last arguments of fused_convolution and fused_linear. Each may be left out.
struct Finishing {
  Array scale = {};
  Array shift = {};
  Array residual = {};
  std::string_view activation = {};

  bool is_empty() const { return !scale.defined() && !residual.defined() && activation.empty(); }
  OpArgument activation_argument() const {
    return activation.empty() ? OpArgument(std::nullopt) : OpArgument(activation);
  }
};

// matmul(a, b) + bias, where the bias is optional.
Array biased_product(const Array& a, const Array& b, const Array& bias);

// Normalises over the axes from `first_axis` on. The scale and the shift are optional.
Array layer_norm(const Array& x, int first_axis, const Array& scale, const Array& shift,
                 double epsilon);
// x over the root of its mean square, times the scale, which is optional.
Array rms_norm(const Array& x, int first_axis, const Array& scale, double epsilon);

// The op of that name, but a float64 result near zero keeps its digits.
Array log_softmax(const Array& x, int64_t axis);

// Reverses each sequence of a batch as far as its length, and leaves its padding in place.
Array reverse_sequences(const Array& x, const Array& lengths, int64_t time_axis,
                        int64_t batch_axis);

}  // namespace tn::graph
