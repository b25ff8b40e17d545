// Cross-entropy and its gradient, each in one launch. A team takes a whole line, which stays in the
// cache between its passes. The team of an ignored line does the sums too, to meet the barriers.
#include "cuda/kernels/cross_entropy_params.h"
#include "cuda/kernels/fold.cuh"

namespace tn::cuda {

struct Line {
  __forceinline__ Line(const CrossEntropyParams& p, const Share& share)
      : p(p),
        share(share),
        offsets(locate<4>(p.across, share.line)),
        label(p.labels[offsets.of[2]]) {
    // A NaN is missed here, but it reaches the sum.
    peak = -math::float_from(math::kFloatInfinity);
    for (Int i = share.first; i < share.end; i += p.teams.lanes) peak = greatest(peak, logit(i));
    peak = merge_team(p.teams, peak, [](T a, T b) { return greatest(a, b); });
    total = sum_of([&](Int i) { return ::exp(logit(i) - peak); });
  }

  __forceinline__ T logit(Int i) const {
    return static_cast<const T*>(p.logits)[offsets.of[1] + i * p.logits_step];
  }
  __forceinline__ T weight(Int i) const {
    return p.weight == nullptr ? T(1) : static_cast<const T*>(p.weight)[i];
  }
  __forceinline__ T& out(Int i) const {
    return static_cast<T*>(p.out)[offsets.of[0] + i * p.out_step];
  }

  template <class Term>
  __forceinline__ T sum_of(Term term) const {
    Total<T> sum{};
    for (Int i = share.first; i < share.end; i += p.teams.lanes) sum.add(term(i));
    return merge_team(p.teams, sum, [](Total<T> a, Total<T> b) { return Total<T>::merge(a, b); })
        .value();
  }

  const CrossEntropyParams& p;
  const Share& share;
  Offsets<4> offsets;
  Int label;
  T peak;
  T total;
};

extern "C" __global__ void __launch_bounds__(256)
    cross_entropy_forward(const CrossEntropyParams p) {
  for_each_share(p.teams, [&](const Share& share) {
    const Line line(p, share);
    const T log_total = ::log(line.total);
    const auto cost = [&](Int i) {
      return line.weight(i) * (log_total - (line.logit(i) - line.peak));
    };
    const T even = p.even_share == 0 ? T(0) : static_cast<T>(p.even_share) * line.sum_of(cost);
    if (!share.leads) return;
    line.out(0) = line.label < 0 ? T(0) : even + static_cast<T>(p.label_share) * cost(line.label);
  });
}

extern "C" __global__ void __launch_bounds__(256)
    cross_entropy_backward(const CrossEntropyParams p) {
  for_each_share(p.teams, [&](const Share& share) {
    const Line line(p, share);
    const T all_weights =
        p.even_share == 0 ? T(0) : line.sum_of([&](Int i) { return line.weight(i); });
    const T grad = static_cast<const T*>(p.grad)[line.offsets.of[3]];
    const T even = grad * static_cast<T>(p.even_share);
    const T own = grad * static_cast<T>(p.label_share) * line.weight(greatest<Int>(line.label, 0));
    const T scale = (own + even * all_weights) / line.total;
    for (Int i = share.first; i < share.end; i += p.teams.lanes) {
      const T slope = ::exp(line.logit(i) - line.peak) * scale - even * line.weight(i);
      line.out(i) = line.label < 0 ? T(0) : i == line.label ? slope - own : slope;
    }
  });
}

}  // namespace tn::cuda
