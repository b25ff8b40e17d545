// Dense linear algebra in extended precision, by other methods than the engine's.
#pragma once

#include "support/tensor.h"

namespace tenon::test {

/// Of one regular matrix.
Tensor inverse_of(const Tensor& matrix);
double determinant_of(const Tensor& matrix);
double largest_singular_value(const Tensor& matrix);

}  // namespace tenon::test
