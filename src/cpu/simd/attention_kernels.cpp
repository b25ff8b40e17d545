#include "cpu/simd/attention_kernels.h"

#include "cpu/simd/highway_setup.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/attention_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/functions-inl.h"
#include "cpu/simd/row_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

// exp(x) for x up to 0, which takes half the instructions of the general function. A result that
// would be denormal is 0, as it is nothing beside the peak's 1.
template <class D>
HWY_INLINE Lanes<D> exp_of_negative(Lanes<D> x) {
  if constexpr (kIsVectorised<D>) {
    using V = Lanes<D>;
    constexpr float kVanishes = -87;
    // Adding this rounds to an integer, and leaves it in the low bits with float32's exponent bias.
    constexpr float kRounder = 0x1.8p23F + 127;
    constexpr float kLn2High = 0x1.62e4p-1F;
    constexpr double kLn2Low = std::numbers::ln2 - kLn2High;
    constexpr double kTaylor[] = {1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1};
    const V rounded = fma(x, V(1 / std::numbers::ln2), V(kRounder));
    const V twos = rounded - V(kRounder);
    const V rest = fma(twos, V(-kLn2Low), fma(twos, V(-kLn2High), x));
    const V power(
        hn::BitCast(D(), hn::ShiftLeft<23>(hn::BitCast(hn::RebindToUnsigned<D>(), rounded.raw))));
    return V(hn::IfThenZeroElse((x < V(kVanishes)).raw,
                                (power * float32::polynomial(rest, kTaylor)).raw));
  } else {
    return exp(x);
  }
}

template <class T>
HWY_FLATTEN T scale_and_mask(T* scores, int64_t count, T scale, const T* mask, T least) {
  return peak_of<T>(count, least, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V score = fma(load<V>(scores + i), V(scale), mask != nullptr ? load<V>(mask + i) : V(0));
    store(score, scores + i);
    return score;
  });
}

template <class T>
HWY_FLATTEN T exponentiate(T* scores, int64_t count, T peak) {
  return static_cast<T>(sum_of<T>(count, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V power = exp_of_negative(load<V>(scores + i) - V(peak));
    store(power, scores + i);
    return power;
  }));
}

template <class T>
HWY_FLATTEN void differentiate(T* weights, T* slopes, int64_t count, T factor, T mean, T scale) {
  for_lanes<T>(count, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V weight = load<V>(weights + i) * V(factor);
    store(weight, weights + i);
    store(weight * (load<V>(slopes + i) - V(mean)) * V(scale), slopes + i);
  });
}

template <class T>
HWY_FLATTEN T dot(const T* a, const T* b, int64_t count) {
  return static_cast<T>(sum_of<T>(count, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    return load<V>(a + i) * load<V>(b + i);
  }));
}

template <class T>
constexpr AttentionKernels<T> kAttention{scale_and_mask<T>, exponentiate<T>, differentiate<T>,
                                         dot<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const AttentionKernels<T>& attention_kernels() {
  TN_RETURN_FOR(active_target(), kAttention<T>)
}

template const AttentionKernels<float>& attention_kernels();
template const AttentionKernels<double>& attention_kernels();

}  // namespace tn::cpu
#endif
