// Copies from the program's dtype, or from a constant, to any dtype.
#include "cuda/kernels/common.cuh"

namespace tn::cuda {

extern "C" __global__ void __launch_bounds__(256) copy_strided(const CopyParams p) {
  const auto* from = static_cast<const Stored*>(p.from.data);
  for_each(0, p.walk.count, [&](Int position) {
    const auto offsets = locate<2>(p.walk, position);
    store(p.to, offsets.of[0],
          from != nullptr ? from[offsets.of[1]] : converted<Stored>(constant_of(p.from)));
  });
}

// A source whose stride on axis 0 is zero gives one element for a whole vector.
extern "C" __global__ void __launch_bounds__(256) copy_vectors(const ShortCopyParams p) {
  for_each_short(p.count, [&](unsigned position) {
    const auto offsets = locate<2>(p.walk, position);
    store_vector(p.to, offsets.of[0],
                 p.walk.strides[0][1] == 0
                     ? repeated<kVectorLanes>(static_cast<const Stored*>(p.from)[offsets.of[1]])
                     : vector_at<kVectorLanes>(p.from, offsets.of[1]));
  });
}

extern "C" __global__ void __launch_bounds__(256) copy_elements(const ShortCopyParams p) {
  for_each_short(p.count, [&](unsigned position) {
    const auto offsets = locate<2>(p.walk, position);
    static_cast<Stored*>(p.to)[offsets.of[0]] = static_cast<const Stored*>(p.from)[offsets.of[1]];
  });
}

// A block turns one square tile in shared memory, so that both its reads and its writes are
// adjacent. The spare column spreads a column of the tile over all the banks.
extern "C" __global__ void __launch_bounds__(256) copy_transposed(const TransposeParams p) {
  constexpr int kTile = kTransposeTile;
  __shared__ Stored tile[kTile][kTile + 1];
  const int inner = threadIdx.x % kTile;
  const int first_outer = threadIdx.x / kTile;
  const Int row_tiles = (p.rows + kTile - 1) / kTile;
  const Int column_tiles = (p.columns + kTile - 1) / kTile;
  for (Int job = blockIdx.x; job < p.matrices.count * row_tiles * column_tiles; job += gridDim.x) {
    const Int column = job % column_tiles * kTile;
    const Int row = job / column_tiles % row_tiles * kTile;
    const auto offsets = locate<2>(p.matrices, job / column_tiles / row_tiles);
    const Stored* from = static_cast<const Stored*>(p.from) + offsets.of[1];
    for (int outer = first_outer; outer < kTile; outer += kBlockThreads / kTile) {
      if (row + inner < p.rows && column + outer < p.columns) {
        tile[outer][inner] = from[(column + outer) * p.from_column_stride + row + inner];
      }
    }
    __syncthreads();
    for (int outer = first_outer; outer < kTile; outer += kBlockThreads / kTile) {
      if (row + outer < p.rows && column + inner < p.columns) {
        store(p.to, offsets.of[0] + (row + outer) * p.to_row_stride + column + inner,
              tile[inner][outer]);
      }
    }
    __syncthreads();
  }
}

}  // namespace tn::cuda
