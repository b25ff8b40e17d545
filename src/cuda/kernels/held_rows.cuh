// Rows that a team of whole warps reads once and keeps in registers. A row's vectors are dealt to
// the team's threads in turn.
#pragma once

#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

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
    return sum_in_pairs<kCount / 2>(terms) + sum_in_pairs<kCount - kCount / 2>(terms + kCount / 2);
  }
}

template <int kCount>
__forceinline__ T sum_in_warp(const T (&terms)[kCount]) {
  return merge_warp(sum_in_pairs<kCount>(terms), [](T a, T b) { return a + b; });
}

// This thread's part of one row, which is at most kCount elements.
template <int kCount>
struct HeldShare {
  static constexpr int kVectors = kCount / kVectorLanes;

  Int start;
  int vectors;  // in the row, from this thread's first on
  int team = kWarpThreads;

  __forceinline__ bool has(int vector) const { return vector * team < vectors; }

  template <class Element = Stored>
  __forceinline__ void read(const void* data, T absent, T* values) const {
    constexpr int kLanes = kVectorBytes / sizeof(Element);
#pragma unroll
    for (int first = 0; first < kCount; first += kLanes) {
      Vector<Element, kLanes> stored;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) stored.at[lane] = converted<Element>(absent);
      if (has(first / kVectorLanes)) {
        stored = vector_at<kLanes, Element>(static_cast<const Element*>(data) + start, step(first));
      }
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane)
        values[first + lane] = converted<T>(stored.at[lane]);
    }
  }

  template <class Element = Stored, class Formula>
  __forceinline__ void write(void* data, Formula formula) const {
    constexpr int kLanes = kVectorBytes / sizeof(Element);
#pragma unroll
    for (int first = 0; first < kCount; first += kLanes) {
      if (!has(first / kVectorLanes)) continue;
      Vector<Element, kLanes> stored;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        stored.at[lane] = converted<Element>(formula(first + lane));
      }
      store_vector(static_cast<Element*>(data) + start, step(first), stored);
    }
  }

  // From the share's first element to its element i.
  __forceinline__ int step(int i) const {
    return i / kVectorLanes * team * kVectorLanes + i % kVectorLanes;
  }
};

}  // namespace tn::cuda
