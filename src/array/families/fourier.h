// The discrete Fourier transform of float32 lines.
#pragma once

#include "array/family.h"

namespace tn::family {

// Both tensors are (parts, entries, the other axes...), with real parts alone or with imaginary
// ones after them. Each line of x is padded with zeros to `length`, transformed and scaled, and
// `out` takes the first entries of that. Neither has more than `length`, and `out` is not empty.
struct Fourier {
  static constexpr const char* kName = "fourier";
  static constexpr bool kOptional = true;
  using Result = void;

  Out out;
  In x;
  int64_t length;
  bool inverse;
  double scale = 1;

  void tensors(auto&& visit) {
    visit("out", out);
    visit("x", x);
  }
};

}  // namespace tn::family
