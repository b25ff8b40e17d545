// Which elements dropout keeps. The draws are those of the family Random.
#pragma once

#include "cuda/kernels/common.cuh"
#include "cuda/kernels/dropout_params.h"
#include "math/philox.h"

namespace tn::cuda {

// For the elements from `first` on, which is even unless there is only one.
template <int kLanes>
__forceinline__ void draw_kept(const Drops& drops, Int first, bool (&kept)[kLanes]) {
  const auto keeps = [&](math::Bits64 bits) {
    return math::unit_interval<float>(bits) >= drops.rate;
  };
#pragma unroll
  for (int lane = 0; lane < kLanes; lane += 2) {
    const math::RandomPair pair =
        math::philox(drops.seed, drops.position + (first >> 1) + lane / 2);
    if constexpr (kLanes == 1) {
      kept[0] = keeps((first & 1) == 0 ? pair.bits[0] : pair.bits[1]);
    } else {
      kept[lane] = keeps(pair.bits[0]);
      kept[lane + 1] = keeps(pair.bits[1]);
    }
  }
}

}  // namespace tn::cuda
