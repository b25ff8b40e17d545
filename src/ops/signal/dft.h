// The discrete Fourier transform of any length. Where the back end has no kernel for a length, it
// is made from matrix products and pointwise work.
#pragma once

#include "array/tensor.h"

namespace tn {

// Keeps the squares in Bluestein's chirp within int64.
inline constexpr int64_t kLongestDft = int64_t{1} << 29;

// Transforms the middle axis of float32 (2, length, lanes), which is not empty and holds the real
// parts and then the imaginary ones. Neither direction is scaled.
Tensor dft(const Tensor& planes, bool inverse);

}  // namespace tn
