// The sum over alignments. A block takes a sequence, and its threads share the states of each step.
#include "cuda/kernels/common.cuh"
#include "math/alignment.h"

namespace tn::cuda {

extern "C" __global__ void __launch_bounds__(256) align_sequences(const math::Alignments p) {
  for (Int sequence = blockIdx.x; sequence < p.count; sequence += gridDim.x) {
    math::align(p[sequence], [](Int count, const auto& body) {
      for (Int i = threadIdx.x; i < count; i += blockDim.x) body(i);
      __syncthreads();
    });
  }
}

}  // namespace tn::cuda
