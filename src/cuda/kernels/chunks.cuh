// Shares out several tensors among the blocks of one launch.
#pragma once

#include "cuda/kernels/common.cuh"

namespace tn::cuda {

// Calls `body(tensor, first)` for each of this block's chunks, where `first` counts elements from
// the start of that tensor. The table is not empty.
template <int kChunk, class Table, class Body>
__forceinline__ void for_each_chunk(const Table& table, Body body) {
  const int last = static_cast<int>(table.count) - 1;
  int tensor = 0;
#pragma unroll 1
  for (Int chunk = blockIdx.x; chunk < table.chunk_ends[last]; chunk += gridDim.x) {
#pragma unroll 1
    for (int most = last; tensor < most;) {
      const int middle = (tensor + most) / 2;
      if (chunk < table.chunk_ends[middle]) {
        most = middle;
      } else {
        tensor = middle + 1;
      }
    }
    body(tensor, (chunk - (tensor == 0 ? 0 : table.chunk_ends[tensor - 1])) * kChunk);
  }
}

// Calls `body(i)` for this thread's share of its block's [first, end).
template <class Body>
__forceinline__ void for_each_in_block(Int first, Int end, Body body) {
#pragma unroll 1
  for (Int i = first + threadIdx.x; i < end; i += blockDim.x) body(i);
}

}  // namespace tn::cuda
