// What dropout.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

// An element is dropped if its float32 draw is below the rate, and else multiplied by the factor.
struct Drops {
  unsigned long long seed;
  unsigned long long position;
  double factor;
  float rate;
};

// Both arrays are row-major and aligned.
struct DropoutParams {
  void* out;
  const void* x;
  Int count;
  Drops drops;
};

}  // namespace tn::cuda
