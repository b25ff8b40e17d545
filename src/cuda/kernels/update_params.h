// What update.cuh is launched with. The rules at the top of params.h hold here too.
#pragma once

#include "cuda/kernels/params.h"

namespace tn::cuda {

// As many as fit the 4 KiB that a launch may carry.
inline constexpr int kMostUpdates = 30;
// The elements that a block takes at a time.
inline constexpr int kUpdateChunk = 4096;

// Updates that may run in any order. Their chunks are numbered through, one weight after another.
struct UpdateTable {
  Int count;
  Int chunk_ends[kMostUpdates];
  UpdateParams updates[kMostUpdates];
};

}  // namespace tn::cuda
