// What suppress.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

struct SuppressParams {
  Int* groups;
  const void* boxes;
  Int images;
  Int count;
  double threshold;
};

}  // namespace tn::cuda
