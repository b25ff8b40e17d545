// Softmax and its gradient over short, adjacent rows. A warp reads a row once, in vectors that are
// dealt to its threads in turn, and keeps it in registers.
#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

inline constexpr int kShare = kLeastRowShare << kChoice;
inline constexpr int kShareVectors = kShare / kVectorLanes;

template <class Merge>
__forceinline__ T merge_warp(T own, Merge merge) {
#pragma unroll
  for (int distance = 1; distance < kWarpThreads; distance *= 2) {
    own = merge(own, exchange(own, distance));
  }
  return own;
}

// In pairs, so that the error grows with the logarithm of the length.
template <int kCount>
__forceinline__ T sum_in_pairs(const T* terms) {
  if constexpr (kCount == 1) {
    return terms[0];
  } else {
    return sum_in_pairs<kCount / 2>(terms) + sum_in_pairs<kCount / 2>(terms + kCount / 2);
  }
}

__forceinline__ T sum_of_row(const T* terms) {
  return merge_warp(sum_in_pairs<kShare>(terms), [](T a, T b) { return a + b; });
}

// This thread's part of one row.
struct RowShare {
  Int start;
  int vectors;  // in the row, from this thread's first on

  __forceinline__ bool has(int vector) const { return vector * kWarpThreads < vectors; }
  __forceinline__ Int offset(int vector) const {
    return start + vector * kWarpThreads * kVectorLanes;
  }

  __forceinline__ void read(const void* data, T absent, T* values) const {
#pragma unroll
    for (int vector = 0; vector < kShareVectors; ++vector) {
      auto stored = repeated<kVectorLanes>(converted<Stored>(absent));
      if (has(vector)) stored = vector_at<kVectorLanes>(data, offset(vector));
#pragma unroll
      for (int lane = 0; lane < kVectorLanes; ++lane) {
        values[vector * kVectorLanes + lane] = converted<T>(stored.at[lane]);
      }
    }
  }

  template <class Formula>
  __forceinline__ void write(void* data, Formula formula) const {
#pragma unroll
    for (int vector = 0; vector < kShareVectors; ++vector) {
      if (!has(vector)) continue;
      Vector<Stored, kVectorLanes> stored;
#pragma unroll
      for (int lane = 0; lane < kVectorLanes; ++lane) {
        stored.at[lane] = converted<Stored>(formula(vector * kVectorLanes + lane));
      }
      store_vector(data, offset(vector), stored);
    }
  }
};

template <class Body>
__forceinline__ void for_each_row(const SoftmaxRowsParams& p, Body body) {
  const int lane = threadIdx.x % kWarpThreads;
  for_each(0, p.rows * kWarpThreads, [&](Int thread) {
    body(RowShare{(thread / kWarpThreads * p.vectors + lane) * kVectorLanes, p.vectors - lane});
  });
}

extern "C" __global__ void __launch_bounds__(256) softmax_rows_forward(const SoftmaxRowsParams p) {
  for_each_row(p, [&](const RowShare& share) {
    T x[kShare];
    // A NaN is missed by the peak, but it reaches the sum.
    T peak = -math::float_from(math::kFloatInfinity);
    share.read(p.inputs[0], peak, x);
#pragma unroll
    for (int i = 0; i < kShare; ++i) peak = ::fmax(peak, x[i]);
    peak = merge_warp(peak, [](T a, T b) { return ::fmax(a, b); });
    T powers[kShare];
#pragma unroll
    for (int i = 0; i < kShare; ++i) powers[i] = ::exp(x[i] -= peak);
    const T total = sum_of_row(powers);
    if (p.logarithm != 0) {
      const T log_total = ::log(total);
      share.write(p.out, [&](int i) { return x[i] - log_total; });
    } else {
      share.write(p.out, [&](int i) { return powers[i] / total; });
    }
  });
}

extern "C" __global__ void __launch_bounds__(256) softmax_rows_backward(const SoftmaxRowsParams p) {
  for_each_row(p, [&](const RowShare& share) {
    T y[kShare];
    T grad[kShare];
    share.read(p.inputs[0], 0, y);
    share.read(p.inputs[1], 0, grad);
    T terms[kShare];
#pragma unroll
    for (int i = 0; i < kShare; ++i) terms[i] = p.logarithm != 0 ? grad[i] : grad[i] * y[i];
    const T total = sum_of_row(terms);
    if (p.logarithm != 0) {
      share.write(p.out, [&](int i) { return ::fma(::exp(y[i]), -total, grad[i]); });
    } else {
      share.write(p.out, [&](int i) { return y[i] * (grad[i] - total); });
    }
  });
}

}  // namespace tn::cuda
