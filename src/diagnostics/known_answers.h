// The test that a device passes before its first use. The inputs are small whole numbers, so every
// sum is exact in any order, and the expected values come from plain loops on the host.
//
// Each function throws kDeviceFailure with the first wrong element.
#pragma once

#include "array/backend.h"

namespace tn {

// Copies, a pointwise kernel, a reduction and a matrix product.
void check_basic_kernels(Backend& backend);

// The three passes. Another `variant` has other values, so that memory left by one run cannot pass
// for the results of the next.
void check_convolution(Backend& backend, int variant);

}  // namespace tn
