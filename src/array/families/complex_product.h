// Products and conjugates of complex64 numbers, without taking their parts apart.
#pragma once

#include "array/family.h"

namespace tn::family {

// out = a * b, or the conjugate of a if there is no b. The inputs broadcast to `out`, which is
// dense.
struct ComplexProduct {
  static constexpr const char* kName = "complex_product";
  static constexpr bool kOptional = true;
  using Result = void;

  Out out;
  In a;
  In b{};

  void tensors(auto&& visit) {
    visit("out", out);
    visit("a", a);
    visit("b", b);
  }
};

}  // namespace tn::family
