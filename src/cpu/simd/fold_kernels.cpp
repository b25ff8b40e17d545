// Sums, products, maxima and minima of rows.
#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/fold_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

template <Reduction kReduction, class V>
HWY_INLINE V combine(V a, V b) {
  if constexpr (kReduction == Reduction::kSum) return a + b;
  if constexpr (kReduction == Reduction::kProduct) return a * b;
  if constexpr (kReduction == Reduction::kMax) return extreme<true>(a, b);
  if constexpr (kReduction == Reduction::kMin) return extreme<false>(a, b);
}

// Folds `count` whole vectors into one. Four chains run side by side to hide the latency of each
// step. A long row's sum or product is halved first, since the rounding errors of like terms pile
// up along a chain.
template <Reduction kReduction, class V, class T>
V fold_vectors(const T* row, int64_t count) {
  constexpr int64_t kChains = 4;
  constexpr int64_t kLongestChain = 16;
  constexpr bool kRounds = kReduction == Reduction::kSum || kReduction == Reduction::kProduct;
  if (kRounds && count > kChains * kLongestChain) {
    const int64_t half = count / (2 * kChains) * kChains;
    return combine<kReduction>(fold_vectors<kReduction, V>(row, half),
                               fold_vectors<kReduction, V>(row + half * kLanes<V>, count - half));
  }
  V chain[kChains] = {load<V>(row)};
  int64_t i = 1;
  if (count >= kChains) {
    for (int64_t c = 1; c < kChains; ++c) chain[c] = load<V>(row + c * kLanes<V>);
    for (i = kChains; i + kChains <= count; i += kChains) {
      for (size_t byte = 0; byte < sizeof(chain); byte += 64)
        prefetch_stream(row + i * kLanes<V> + byte / sizeof(T));
      for (int64_t c = 0; c < kChains; ++c)
        chain[c] = combine<kReduction>(chain[c], load<V>(row + (i + c) * kLanes<V>));
    }
    chain[0] = combine<kReduction>(combine<kReduction>(chain[0], chain[1]),
                                   combine<kReduction>(chain[2], chain[3]));
  }
  TN_NO_UNROLL for (; i < count; ++i) chain[0] =
      combine<kReduction>(chain[0], load<V>(row + i * kLanes<V>));
  return chain[0];
}

// The whole vectors first, then their lanes in halves, then the elements left over.
template <Reduction kReduction, class T>
T along(const T* row, int64_t count) {
  using V = Number<T>;
  using One = Number<T, 1>;
  One total = load<One>(row);
  int64_t i = 1;
  if (count >= kLanes<V>) {
    i = count - count % kLanes<V>;
    T lanes[kLanes<V>];
    store(fold_vectors<kReduction, V>(row, count / kLanes<V>), lanes);
    for (int64_t half = kLanes<V> / 2; half > 0; half /= 2) {
      for (int64_t lane = 0; lane < half; ++lane) {
        store(combine<kReduction>(load<One>(lanes + lane), load<One>(lanes + half + lane)),
              lanes + lane);
      }
    }
    total = load<One>(lanes);
  }
  TN_NO_UNROLL for (; i < count; ++i) total = combine<kReduction>(total, load<One>(row + i));
  T result;
  store(total, &result);
  return result;
}

// Takes a few rows at a time. More would defeat the prefetcher, and fewer would reread `out`.
template <Reduction kReduction, class T>
void across(T* out, const T* rows, int64_t stride, int64_t count, int64_t width, bool starts) {
  constexpr int64_t kRowsAtOnce = 8;
  for (int64_t first = starts ? 1 : 0; first < count || starts;
       first += kRowsAtOnce, starts = false) {
    const int64_t end = std::min(count, first + kRowsAtOnce);
    const T* so_far = starts ? rows : out;
    for_lanes<T>(width, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
      V total = load<V>(so_far + i);
      const auto take = [&](int64_t row) HWY_ATTR {
        total = combine<kReduction>(total, load<V>(rows + row * stride + i));
      };
      // Unrolling for the last few columns too would only make the library larger.
      if (kLanes<V> >= std::min<int64_t>(4, kLanes<Number<T>>) && end - first == kRowsAtOnce) {
        TN_UNROLL for (int64_t row = 0; row < kRowsAtOnce; ++row) take(first + row);
      } else {
        TN_NO_UNROLL for (int64_t row = first; row < end; ++row) take(row);
      }
      store(total, out + i);
    });
  }
}

template <Reduction kReduction, class T>
constexpr FoldKernels<T> kFold{along<kReduction, T>, across<kReduction, T>};

// In the order of Reduction.
template <class T>
constexpr std::array kFolds{kFold<Reduction::kSum, T>, kFold<Reduction::kProduct, T>,
                            kFold<Reduction::kMax, T>, kFold<Reduction::kMin, T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {
namespace {

template <class T>
const auto& fold_table() {
  TN_RETURN_ACTIVE(T, kFolds<T>)
}

}  // namespace

template <class T>
const FoldKernels<T>& fold_kernels(Reduction reduction) {
  return fold_table<T>()[static_cast<size_t>(reduction)];
}

template const FoldKernels<float>& fold_kernels(Reduction);
template const FoldKernels<double>& fold_kernels(Reduction);
template const FoldKernels<int64_t>& fold_kernels(Reduction);

}  // namespace tn::cpu
#endif
