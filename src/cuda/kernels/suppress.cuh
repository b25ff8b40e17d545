// Non-maximum suppression. A block takes an image, and its threads share the later boxes.
#include "cuda/kernels/common.cuh"
#include "cuda/kernels/suppress_params.h"
#include "math/boxes.h"

namespace tn::cuda {

extern "C" __global__ void __launch_bounds__(256) suppress_boxes(const SuppressParams p) {
  for (Int image = blockIdx.x; image < p.images; image += gridDim.x) {
    Int* const groups = p.groups + image * p.count;
    const T* const boxes = static_cast<const T*>(p.boxes) + image * p.count * 4;
    for (Int i = 0; i < p.count; ++i) {
      // Its last write came before the last barrier, so all threads branch the same way.
      const Int group = groups[i];
      if (group < 0) continue;
      for (Int j = i + 1 + threadIdx.x; j < p.count; j += blockDim.x) {
        if (groups[j] != group) continue;
        if (math::boxes_overlap(boxes + 4 * i, boxes + 4 * j, static_cast<T>(p.threshold)))
          groups[j] = -1;
      }
      __syncthreads();
    }
  }
}

}  // namespace tn::cuda
