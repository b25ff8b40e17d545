// Sums along one row. Compiled once per target.
#if defined(TN_CPU_SIMD_ROW_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef TN_CPU_SIMD_ROW_SUMS_INL_H
#undef TN_CPU_SIMD_ROW_SUMS_INL_H
#else
#define TN_CPU_SIMD_ROW_SUMS_INL_H
#endif

#include <algorithm>
#include <array>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {

// `add_terms(As<V>(), i, sums)` adds to kCount sums. Lanes sum short blocks, and a wider type sums
// those.
template <class T, size_t kCount, class AddTerms>
HWY_INLINE std::array<double, kCount> sums_of(int64_t length, AddTerms&& add_terms) {
  std::array<std::conditional_t<std::is_same_v<T, float>, double, long double>, kCount> totals{};
  int64_t i = 0;
  const auto sum_block = [&]<class V>(As<V> type, int64_t end) HWY_ATTR {
    V sums[kCount];
    TN_UNROLL for (V& sum : sums) sum = V(0);
    for (; i < end; i += kLanes<V>) add_terms(type, i, sums);
    TN_UNROLL for (size_t k = 0; k < kCount; ++k) totals[k] += sum_of_lanes(sums[k]);
  };
  constexpr int64_t kWide = kLanes<Number<T>>;
  const int64_t in_vectors = length / kWide * kWide;
  while (i < in_vectors) sum_block(As<Number<T>>(), std::min(in_vectors, i + 64 * kWide));
  if (i < length) sum_block(As<Number<T, 1>>(), length);
  std::array<double, kCount> rounded;
  for (size_t k = 0; k < kCount; ++k) rounded[k] = static_cast<double>(totals[k]);
  return rounded;
}

// The sum of `term(As<V>(), i)`.
template <class T, class Term>
HWY_INLINE double sum_of(int64_t length, Term&& term) {
  return sums_of<T, 1>(length, [&]<class V>(As<V> type, int64_t i, V* sums)
                                   HWY_ATTR { sums[0] = sums[0] + term(type, i); })[0];
}

// The greatest of `term(As<V>(), i)` and `least`. A NaN may be missed.
template <class T, class Term>
HWY_INLINE T peak_of(int64_t length, T least, Term&& term) {
  using V = Number<T>;
  V peaks(least);
  int64_t i = 0;
  for (; i + kLanes<V> <= length; i += kLanes<V>)
    peaks = V(hn::Max(peaks.raw, term(As<V>(), i).raw));
  T peak = hn::GetLane(hn::MaxOfLanes(hn::DFromV<decltype(peaks.raw)>(), peaks.raw));
  for (; i < length; ++i) peak = std::max(peak, hn::GetLane(term(As<Number<T, 1>>(), i).raw));
  return peak;
}

}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
