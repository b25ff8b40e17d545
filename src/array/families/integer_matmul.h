// The exact product of 8-bit matrices.
#pragma once

#include "array/family.h"

namespace tn::family {

// (a - a_zero) (b - b_zero) for (M, K) and (K, N), neither of them empty, as row-major int32.
struct IntegerMatmul {
  static constexpr const char* kName = "integer_matmul";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  InAsIs a;
  InAsIs b;
  // Optional vectors of their matrix's dtype, with an element for each row of a or column of b.
  InAsIs a_zero;
  InAsIs b_zero;

  void tensors(auto&& visit) {
    visit("a", a);
    visit("b", b);
    visit("a_zero", a_zero);
    visit("b_zero", b_zero);
  }
};

}  // namespace tn::family
