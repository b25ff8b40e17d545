// Layer norm, RMS norm and their gradient. A warp holds a row in registers, or a block does if the
// row is too long for that. The gradient finds the row's moments again.
#include "cuda/kernels/held_rows.cuh"
#include "cuda/kernels/row_norm_params.h"

namespace tn::cuda {

inline constexpr int kShare = kLeastRowShare * (kChoice + 1);
using RowShare = HeldShare<kShare>;

// A thread, and the columns that it takes of each row of its team.
struct Member {
  __forceinline__ Member(const RowNormParams& p, Int thread)
      : p(p),
        team(kChoice == kRowNormChoices - 1 ? 1 << p.team_bits : kWarpThreads),
        place(static_cast<int>(thread) & (team - 1)) {}

  __forceinline__ RowShare of_row(Int row) const {
    return {row * p.length + place * kVectorLanes, p.length / kVectorLanes - place, team};
  }

  __forceinline__ void read(const ColumnVector& vector, T absent, T* values) const {
    RowShare share = of_row(0);
    if (vector.data == nullptr) share.vectors = 0;
    if (kSameType<Stored, float> || vector.is_float32 != 0) {
      share.read<float>(vector.data, absent, values);
    } else {
      share.read(vector.data, absent, values);
    }
  }

  __forceinline__ T mean(const T (&terms)[kShare]) const {
    __shared__ T of_warps[kBlockThreads / kWarpThreads];
    T sum = sum_in_warp(terms);
    if (team > kWarpThreads) {
      if (place % kWarpThreads == 0) of_warps[place / kWarpThreads] = sum;
      __syncthreads();
      const int warp = place % kWarpThreads;
      sum = merge_warp(warp < team / kWarpThreads ? of_warps[warp] : T(0),
                       [](T a, T b) { return a + b; });
      __syncthreads();
    }
    return sum / static_cast<T>(p.length);
  }

  // Gives the row less its mean, and times the scale that is returned. The mean is taken off in two
  // parts, so that a large one loses no digits of the distances from it.
  __forceinline__ T read_standardized(const RowShare& share, T (&x)[kShare]) const {
    share.read(p.x, 0, x);
    if (p.centres != 0) {
#pragma unroll
      for (int part = 0; part < 2; ++part) {
        const T centre = mean(x);
#pragma unroll
        for (int i = 0; i < kShare; ++i) x[i] -= share.has(i / kVectorLanes) ? centre : T(0);
      }
    }
    T squares[kShare];
#pragma unroll
    for (int i = 0; i < kShare; ++i) squares[i] = x[i] * x[i];
    const T scale = 1 / ::sqrt(mean(squares) + p.epsilon);
#pragma unroll
    for (int i = 0; i < kShare; ++i) x[i] *= scale;
    return scale;
  }

  const RowNormParams& p;
  int team;
  int place;
};

extern "C" __global__ void __launch_bounds__(256) row_norm_forward(const RowNormParams p) {
  for_each(0, p.rows << p.team_bits, [&](Int thread) {
    const Member member(p, thread);
    const RowShare share = member.of_row(thread >> p.team_bits);
    T x[kShare];
    T gamma[kShare];
    T beta[kShare];
    member.read_standardized(share, x);
    member.read(p.gamma, 1, gamma);
    member.read(p.beta, 0, beta);
    share.write(p.out, [&](int i) { return ::fma(x[i], gamma[i], beta[i]); });
  });
}

__forceinline__ void differentiate_row(const Member& member, Int row, T* of_gamma, T* of_beta) {
  const RowNormParams& p = member.p;
  const RowShare share = member.of_row(row);
  T x[kShare];
  T grad[kShare];
  T terms[kShare];
  share.read(p.grad, 0, grad);
  const T scale = member.read_standardized(share, x);
  member.read(p.gamma, 1, terms);
#pragma unroll
  for (int i = 0; i < kShare; ++i) {
    of_gamma[i] = ::fma(grad[i], x[i], of_gamma[i]);
    of_beta[i] += grad[i];
    grad[i] *= terms[i];
    terms[i] = grad[i] * x[i];
  }
  // The mean and the variance depend on each element, which adds two terms to its gradient.
  const T slope = member.mean(terms);
  const T shift = p.centres != 0 ? member.mean(grad) : T(0);
  share.write(p.out, [&](int i) { return ::fma(x[i], -slope, grad[i] - shift) * scale; });
}

extern "C" __global__ void __launch_bounds__(256) row_norm_backward(const RowNormParams p) {
  for_each(0, p.bands << p.team_bits, [&](Int thread) {
    const Member member(p, thread);
    const Int band = thread >> p.team_bits;
    const Int end = least((band + 1) * p.band_rows, p.rows);
    T of_gamma[kShare] = {};
    T of_beta[kShare] = {};
#pragma unroll 1
    for (Int row = band * p.band_rows; row < end; ++row) {
      differentiate_row(member, row, of_gamma, of_beta);
    }
    member.of_row(2 * band).write<float>(p.sums, [&](int i) { return of_gamma[i]; });
    member.of_row(2 * band + 1).write<float>(p.sums, [&](int i) { return of_beta[i]; });
  });
}

}  // namespace tn::cuda
