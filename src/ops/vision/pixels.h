// What the ops on images share.
#pragma once

#include "autograd/node.h"

namespace tn {

// Refuses anything but (height, width, channels) and a batch of those.
void check_images(const Tensor& images);

// x in a floating compute type that holds its values. Refuses bool.
Value to_working_type(const Value& x);
// Keeps working values within the range of `dtype`, if that is an integer type.
Value saturated(const Value& x, DType dtype);
// Back to `dtype`. Integers are saturated and rounded.
Value from_working_type(const Value& x, DType dtype);

}  // namespace tn
