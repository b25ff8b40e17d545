// The three passes of a convolution from x to y. Each is linear in both of its arrays, and its
// gradients are the other two passes. The arguments have been checked, and `bias` is optional.
#pragma once

#include "array/families/window.h"
#include "autograd/node.h"

namespace tn {

// Gives y.
Value convolve(const Value& x, const Value& weight, const Value& bias, const Window& window,
               const Dims& y_shape, DType dtype);

// Gives an array like x, to whose windows each element of y has added its multiple of the weight.
Value spread(const Value& y, const Value& weight, const Value& bias, const Window& window,
             const Dims& x_shape, DType dtype);

// Gives an array like the weight: the sum of the windows of x, each times its element of y.
Value correlate(const Value& y, const Value& x, const Window& window, const Dims& weight_shape,
                DType dtype);

}  // namespace tn
