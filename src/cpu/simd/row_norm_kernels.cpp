// A row is read a few times over, from the L1 cache after the first.
#include "cpu/simd/row_norm_kernels.h"

#include <cmath>

#include "cpu/simd/highway_setup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/row_norm_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/row_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

// The mean is in two parts, so that a large one loses no digits of the distances from it.
template <class T>
struct Standardizer {
  T rough_mean;
  T rest_of_mean;
  T scale;

  template <class V>
  HWY_INLINE V operator()(V x) const {
    return (x - V(rough_mean) - V(rest_of_mean)) * V(scale);
  }
};

template <class T>
HWY_NOINLINE HWY_FLATTEN Standardizer<T> standardizer_of(const NormedRow<T>& row) {
  const T* const x = row.x;
  const auto count = static_cast<double>(row.length);
  const auto element = [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR { return load<V>(x + i); };
  const auto rough = static_cast<T>(row.centres ? sum_of<T>(row.length, element) / count : 0);
  const auto [distances, squares] =
      sums_of<T>(row.length, [=]<class V>(As<V> type, int64_t i, V* sums) HWY_ATTR {
        const V distance = element(type, i) - V(rough);
        sums[0] = sums[0] + distance;
        sums[1] = fma(distance, distance, sums[1]);
      });
  const double rest = row.centres ? distances / count : 0;
  const double variance = std::max(squares / count - rest * rest, 0.0);
  return {rough, static_cast<T>(rest), static_cast<T>(1 / std::sqrt(variance + row.epsilon))};
}

template <class T>
HWY_FLATTEN void forward(T* y, const NormedRow<T>& row, const T* beta) {
  const Standardizer<T> standardize = standardizer_of(row);
  for_lanes<T>(
      row.length, [=, x = row.x, gamma = row.gamma]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
        store(fma(standardize(load<V>(x + i)), load<V>(gamma + i), load<V>(beta + i)), y + i);
      });
}

template <class T>
HWY_FLATTEN void backward(T* of_x, T* of_gamma, T* of_beta, const T* grad,
                          const NormedRow<T>& row) {
  const Standardizer<T> standardize = standardizer_of(row);
  const T* const x = row.x;
  const T* const gamma = row.gamma;
  const auto [total, moment] =
      sums_of<T>(row.length, [=]<class V>(As<V> /*type*/, int64_t i, V* sums) HWY_ATTR {
        const V own = load<V>(grad + i);
        const V standard = standardize(load<V>(x + i));
        store(fma(own, standard, load<V>(of_gamma + i)), of_gamma + i);
        store(own + load<V>(of_beta + i), of_beta + i);
        const V scaled = own * load<V>(gamma + i);
        sums[0] = sums[0] + scaled;
        sums[1] = fma(scaled, standard, sums[1]);
      });
  // The mean and the variance depend on each element, which adds two terms to its gradient.
  const auto count = static_cast<double>(row.length);
  const auto shift = static_cast<T>(row.centres ? -total / count : 0);
  const auto slope = static_cast<T>(-moment / count);
  for_lanes<T>(row.length, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V own = load<V>(grad + i) * load<V>(gamma + i) + V(shift);
    store(fma(standardize(load<V>(x + i)), V(slope), own) * V(standardize.scale), of_x + i);
  });
}

template <class T>
constexpr RowNormKernels<T> kRowNorm{forward<T>, backward<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const RowNormKernels<T>& row_norm_kernels() {
  TN_RETURN_FOR(active_target(), kRowNorm<T>)
}

template const RowNormKernels<float>& row_norm_kernels();
template const RowNormKernels<double>& row_norm_kernels();

}  // namespace tn::cpu
#endif
