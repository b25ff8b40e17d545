// Softmax and its gradient over short, adjacent rows. A warp holds a row in registers.
#include "cuda/kernels/held_rows.cuh"

namespace tn::cuda {

inline constexpr int kShare = kLeastRowShare << kChoice;
using RowShare = HeldShare<kShare>;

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
    const T total = sum_in_warp(powers);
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
    const T total = sum_in_warp(terms);
    if (p.logarithm != 0) {
      share.write(p.out, [&](int i) { return ::fma(::exp(y[i]), -total, grad[i]); });
    } else {
      share.write(p.out, [&](int i) { return y[i] * (grad[i] - total); });
    }
  });
}

}  // namespace tn::cuda
