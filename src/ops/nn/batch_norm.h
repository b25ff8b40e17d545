// Batch normalisation. Training is an op of its own, so that inference locks nothing.
#pragma once

#include "dispatch/op.h"

namespace tn {

// x less its mean, over the root of its biased variance plus epsilon, for each index of `axis`.
Value standardize(const Value& x, int axis, double epsilon);

// One that rounded to 0 in `dtype` would no longer keep a constant line from giving NaN.
double checked_epsilon(double epsilon, DType dtype);

}  // namespace tn
