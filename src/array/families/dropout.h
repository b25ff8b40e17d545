// Dropout that draws its mask as it goes. The same call on a gradient gives the gradient of x.
#pragma once

#include "array/family.h"
#include "array/generator.h"

namespace tn {

// What dropout multiplies the elements that it keeps by.
inline double dropout_factor(double rate) { return rate < 1 ? 1 / (1 - rate) : 1; }

namespace family {

// x is floating and not empty. In row-major order, its elements have the float32 draws from [0, 1)
// that Random makes from `draws`. An element becomes 0 if its draw is below the rate in float32.
struct Dropout {
  static constexpr const char* kName = "dropout";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In x;
  double rate;
  Generator::State draws;
  DType dtype = x->dtype;

  void tensors(auto&& visit) { visit("x", x); }
};

}  // namespace family
}  // namespace tn
