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

// The sum of `term(As<V>(), i)`. Lanes sum short blocks, and a wider type sums the lanes, so that
// terms far smaller than the first still count.
template <class T, class Term>
HWY_INLINE double sum_of(int64_t length, Term&& term) {
  using V = Number<T>;
  constexpr int64_t kBlock = 64 * kLanes<V>;
  const int64_t in_vectors = length / kLanes<V> * kLanes<V>;
  std::conditional_t<std::is_same_v<T, float>, double, long double> total = 0;
  T lanes[kLanes<V>];
  int64_t i = 0;
  while (i < in_vectors) {
    V sums(0);
    for (const int64_t end = std::min(in_vectors, i + kBlock); i < end; i += kLanes<V>)
      sums = sums + term(As<V>(), i);
    store(sums, lanes);
    for (const T lane : lanes) total += lane;
  }
  for (; i < length; ++i) {
    store(term(As<Number<T, 1>>(), i), lanes);
    total += lanes[0];
  }
  return static_cast<double>(total);
}

// Two sums in one pass. `add_terms(As<V>(), i, sums)` adds to both.
template <class T, class AddTerms>
HWY_INLINE std::array<double, 2> sums_of(int64_t length, AddTerms&& add_terms) {
  std::conditional_t<std::is_same_v<T, float>, double, long double> totals[2] = {};
  const auto sum_block = [&]<class V>(As<V> type, int64_t begin, int64_t end) HWY_ATTR {
    V sums[] = {V(0), V(0)};
    for (int64_t i = begin; i < end; i += kLanes<V>) add_terms(type, i, sums);
    totals[0] += sum_of_lanes(sums[0]);
    totals[1] += sum_of_lanes(sums[1]);
  };
  constexpr int64_t kWide = kLanes<Number<T>>;
  const int64_t in_vectors = length / kWide * kWide;
  for (int64_t i = 0; i < in_vectors; i += 64 * kWide)
    sum_block(As<Number<T>>(), i, std::min(in_vectors, i + 64 * kWide));
  if (in_vectors < length) sum_block(As<Number<T, 1>>(), in_vectors, length);
  return {static_cast<double>(totals[0]), static_cast<double>(totals[1])};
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
