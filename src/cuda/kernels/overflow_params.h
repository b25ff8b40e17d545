// What overflow.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

inline constexpr int kMostScanned = 160;
// The elements that a block takes at a time.
inline constexpr int kScannedChunk = 8192;

// Dense, aligned tensors, whose chunks are numbered through.
struct OverflowTable {
  bool* found;
  Int count;
  Int chunk_ends[kMostScanned];
  Int sizes[kMostScanned];
  const void* data[kMostScanned];
};

}  // namespace tn::cuda
