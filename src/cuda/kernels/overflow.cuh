// Looks through several tensors for a NaN or an infinity.
#include "cuda/kernels/chunks.cuh"
#include "cuda/kernels/overflow_params.h"

namespace tn::cuda {

extern "C" __global__ void __launch_bounds__(256) find_overflow(const OverflowTable p) {
  // Zero times a number is zero, and times anything else is NaN.
  T zero = 0;
  for_each_chunk<kScannedChunk>(p, [&](int tensor, Int first) {
    const auto* const data = static_cast<const Stored*>(p.data[tensor]);
    const Int end = least(first + kScannedChunk, p.sizes[tensor]);
    for_each_in_block(first / kVectorLanes, end / kVectorLanes, [&](Int index) {
      const auto vector = vector_at<kVectorLanes>(data, index * kVectorLanes);
#pragma unroll
      for (int lane = 0; lane < kVectorLanes; ++lane) zero *= converted<T>(vector.at[lane]);
    });
    for_each_in_block(end / kVectorLanes * kVectorLanes, end,
                      [&](Int index) { zero *= converted<T>(data[index]); });
  });
  // All threads that write here write the same value.
  if (zero != zero) *p.found = true;
}

}  // namespace tn::cuda
