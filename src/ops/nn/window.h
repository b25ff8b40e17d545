// Checks the sliding-window arguments that convolution and pooling share.
#pragma once

#include "array/families/window.h"
#include "array/tensor.h"

namespace tn {

// The number of spatial axes of (N, C, spatial...), which must be from 1 to 3.
int spatial_rank(const Tensor& x);

// A value for each spatial axis, from a list of that many or of one.
Dims per_axis(const char* name, Ints values, int axes, int64_t least);

// (N, channels, positions of the window...). With `round_up`, a last window may hang over the end.
Dims windowed_shape(const Dims& x_shape, int64_t channels, const Window& window, bool round_up);

}  // namespace tn
