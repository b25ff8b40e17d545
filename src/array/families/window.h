// The geometry that convolution and pooling share.
#pragma once

#include "base/dims.h"

namespace tn {

// A sliding window over the one to three spatial axes of (N, C, spatial...).
struct Window {
  Dims size;
  Dims stride;
  Dims padding;
  Dims dilation;
};

}  // namespace tn
