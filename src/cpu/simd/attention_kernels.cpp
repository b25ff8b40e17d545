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

// A weight that would be denormal is nothing beside the peak's 1.
template <class D>
HWY_INLINE Lanes<D> exp_of_negative(Lanes<D> x) {
  if constexpr (kIsVectorised<D>) {
    return float32::exp_of_negative(x);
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
  return static_cast<T>(sum_of<T>(count, [=]<class V>(As<V> /*type*/, int64_t i)
                                             HWY_ATTR { return load<V>(a + i) * load<V>(b + i); }));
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
