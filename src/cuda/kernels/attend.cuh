// What comes between attention's products: the scale, the masks, the softmax and dropout, done in
// place. A team takes a line of scores, which stays in the cache between its passes.
#include "cuda/kernels/attend_params.h"
#include "cuda/kernels/drops.cuh"
#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

inline constexpr int kLanes = kChoice == kScoreVectors ? kVectorLanes : 1;
using Scores = Vector<T, kLanes>;

__forceinline__ T unseen() { return -math::float_from(math::kFloatInfinity); }

struct ScoreLine {
  __forceinline__ ScoreLine(const AttendParams& p, const Share& share) : p(p), share(share) {
    Int band = share.line;
    const Int place = split_off(band, p.band_rows);
    row = p.first_row + band * p.head_rows + place;
    Int head = row;
    const Int step = split_off(head, p.steps);
    seen = static_cast<int>(least(greatest<Int>(step + p.reach + 1, 0), p.columns));
    first_draw = (step * p.heads + head) * p.draws_in_row;
    mask = static_cast<const T*>(p.mask);
    if (mask != nullptr) mask += locate<1>(p.mask_rows, row).of[0];
  }

  // Calls `body(its first key)` for each of this thread's vectors that starts before `end`.
  template <class Body>
  __forceinline__ void for_each_vector(Int limit, Body body) const {
    const auto end = static_cast<int>(least(limit, share.end * kLanes));
#pragma unroll 1
    for (int key = static_cast<int>(share.first) * kLanes; key < end; key += p.teams.lanes * kLanes)
      body(key);
  }

  __forceinline__ Int offset(int key) const { return share.line * p.columns + key; }
  __forceinline__ T* normalizers() const { return static_cast<T*>(p.normalizers) + 2 * row; }

  __forceinline__ Scores scores(int key) const {
    Scores scores = vector_at<kLanes>(p.weights, offset(key));
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const T added = mask == nullptr ? T(0) : mask[(key + lane) * p.mask_step];
      const T score = ::fma(scores.at[lane], static_cast<T>(p.scale), added);
      scores.at[lane] = key + lane < seen ? score : unseen();
    }
    return scores;
  }

  __forceinline__ Scores weights(int key, T peak, T factor) const {
    Scores weights = scores(key);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      weights.at[lane] = ::exp(weights.at[lane] - peak) * factor;
    }
    return weights;
  }

  // What dropout multiplies the weights by.
  __forceinline__ Scores factors(int key) const {
    Scores factors = repeated<kLanes>(1);
    if (p.drops.rate == 0) return factors;
    bool kept[kLanes];
    draw_kept(p.drops, first_draw + key, kept);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      factors.at[lane] = kept[lane] ? static_cast<T>(p.drops.factor) : T(0);
    }
    return factors;
  }

  __forceinline__ T total_of(Total<T> own) const {
    return merge_team(p.teams, own, [](Total<T> a, Total<T> b) { return Total<T>::merge(a, b); })
        .value();
  }

  const AttendParams& p;
  const Share& share;
  Int row;
  int seen;  // the keys before this one
  Int first_draw;
  const T* mask;
};

extern "C" __global__ void __launch_bounds__(256) attend_forward(const AttendParams p) {
  for_each_share(p.teams, [&](const Share& share) {
    const ScoreLine line(p, share);
    // A NaN is missed by the peak, but it reaches the sum.
    T peak = unseen();
    line.for_each_vector(line.seen, [&](int key) {
      const Scores scores = line.scores(key);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) peak = ::fmax(peak, scores.at[lane]);
    });
    peak = merge_team(p.teams, peak, [](T a, T b) { return ::fmax(a, b); });
    if (peak == unseen()) peak = 0;

    Total<T> sum{};
    line.for_each_vector(line.seen, [&](int key) {
      const Scores powers = line.weights(key, peak, 1);
      T together = powers.at[0];
#pragma unroll
      for (int lane = 1; lane < kLanes; ++lane) together += powers.at[lane];
      sum.add(together);
    });
    const T total = line.total_of(sum);
    const T factor = total == 0 ? T(0) : 1 / total;
    if (share.leads) store_vector(line.normalizers(), 0, Vector<T, 2>{{peak, factor}});

    line.for_each_vector(p.columns, [&](int key) {
      Scores weights{};
      if (key < line.seen) {
        weights = line.weights(key, peak, factor);
        const Scores factors = line.factors(key);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) weights.at[lane] *= factors.at[lane];
      }
      store_vector(p.weights, line.offset(key), weights);
    });
  });
}

extern "C" __global__ void __launch_bounds__(256) attend_backward(const AttendParams p) {
  for_each_share(p.teams, [&](const Share& share) {
    const ScoreLine line(p, share);
    // The weighted mean of the weights' gradients is the product of y and its gradient.
    const T* const y = static_cast<const T*>(p.y) + line.row * p.value_width;
    const T* const grad = static_cast<const T*>(p.grad) + line.row * p.value_width;
    Total<T> sum{};
#pragma unroll 1
    for (Int i = share.first; i < p.value_width; i += p.teams.lanes) sum.add(y[i] * grad[i]);
    const T mean = line.total_of(sum);
    const T peak = line.normalizers()[0];
    const T factor = line.normalizers()[1];

    line.for_each_vector(p.columns, [&](int key) {
      Scores weights{};
      Scores slopes{};
      if (key < line.seen) {
        weights = line.weights(key, peak, factor);
        slopes = vector_at<kLanes>(p.slopes, line.offset(key));
        const Scores factors = line.factors(key);
#pragma unroll
        for (int lane = 0; lane < kLanes; ++lane) {
          const T excess = ::fma(slopes.at[lane], factors.at[lane], -mean);
          slopes.at[lane] =
              key + lane < line.seen ? weights.at[lane] * excess * static_cast<T>(p.scale) : T(0);
          weights.at[lane] *= factors.at[lane];
        }
      }
      store_vector(p.weights, line.offset(key), weights);
      store_vector(p.slopes, line.offset(key), slopes);
    });
  });
}

}  // namespace tn::cuda
