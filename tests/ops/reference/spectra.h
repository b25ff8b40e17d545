// Fourier transforms, term by term. A complex array is a Tensor with a last axis for its two parts.
#pragma once

#include <string>

#include "support/tensor.h"

namespace tenon::test {

/// A real array with imaginary parts of 0.
Tensor as_pairs(const Tensor& real);

/// Cuts or pads an axis to `length` and gives the first `kept` frequencies, scaled as NumPy's
/// `norm` says. Errors scale with the root of the sum of the terms' squares.
Tensor dft(const Tensor& pairs, int64_t axis, int64_t length, int64_t kept, bool inverse,
           const std::string& norm = "backward");

/// The real signal of `length` whose spectrum starts with these frequencies.
Tensor real_signal(const Tensor& pairs, int64_t axis, int64_t length,
                   const std::string& norm = "backward");

}  // namespace tenon::test
