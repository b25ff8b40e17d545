// Factors of one finite matrix in extended precision, by other methods than the engine's.
#pragma once

#include "support/tensor.h"

namespace tenon::test {

using Factors = std::vector<Tensor>;

/// Reads the lower triangle, as eigenpairs_of() does.
Factors cholesky_of(const Tensor& matrix);
/// The reduced q and r, for a matrix whose leading columns are independent.
Factors qr_of(const Tensor& matrix);
Factors eigenpairs_of(const Tensor& matrix);
/// The reduced u, s and vh, for a matrix that is far from losing rank.
Factors svd_of(const Tensor& matrix);

}  // namespace tenon::test
