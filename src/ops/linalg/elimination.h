// Gauss and Jordan's elimination with partial pivoting, on a float64 stack of (batch, n, n).
#pragma once

#include "array/tensor.h"

namespace tn {

struct Elimination {
  Tensor inverses;
  // For each column, as (batch, n, 1): the row that was chosen, and its element there.
  Tensor rows;
  Tensor pivots;

  // As (batch, 1, 1).
  Tensor determinants() const;
};

// A pivot of 0 is replaced by `for_zero`, as if the matrix had been that much different.
Elimination eliminate(const Tensor& matrices, double for_zero = 0);

}  // namespace tn
