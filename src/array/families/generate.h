// Making values, in a row-major tensor of a compute type.
#pragma once

#include "array/family.h"
#include "base/scalar.h"

namespace tn {

enum class Distribution { kUniform, kNormal, kIntegers };

// Elements 2i and 2i + 1 come from philox(seed, position + i).
struct Draw {
  Distribution distribution;
  Scalar first;   // low, or the mean
  Scalar second;  // high, or the standard deviation
  uint64_t seed = 0;
  uint64_t position = 0;
};

namespace family {

// start, start + step, ...
struct Sequence {
  static constexpr const char* kName = "sequence";
  using Result = void;

  Out out;
  Scalar start;
  Scalar step;

  void tensors(auto&& visit) { visit("out", out); }
};

struct Random {
  static constexpr const char* kName = "random";
  using Result = void;

  Out out;
  Draw draw;

  void tensors(auto&& visit) { visit("out", out); }
};

}  // namespace family
}  // namespace tn
