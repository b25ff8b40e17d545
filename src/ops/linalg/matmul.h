// Matrix products.
#pragma once

#include "dispatch/op.h"

namespace tn {

Value matmul(const Value& a, const Value& b);
Value linear(const Value& x, const Value& weight, const Value& bias = {});

// Swaps the last two axes.
Value transposed(const Value& matrices);

}  // namespace tn
