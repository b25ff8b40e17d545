// Softmax of a row, shifted by its maximum so that exp cannot overflow.
#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/softmax_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/functions-inl.h"
#include "cpu/simd/row_sums-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void forward(T* y, const T* x, int64_t length, bool logarithm) {
  // A NaN may be missed here, but it reaches the sum.
  const T peak = peak_of<T>(
      length, x[0], [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR { return load<V>(x + i); });
  const double total = sum_of<T>(length, [&]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V power = exp(load<V>(x + i) - V(peak));
    store(power, y + i);
    return power;
  });
  const auto term = static_cast<T>(logarithm ? std::log(total) : 1 / total);
  for_lanes<T>(length, [&]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    store(logarithm ? load<V>(x + i) - V(peak) - V(term) : load<V>(y + i) * V(term), y + i);
  });
}

template <class T>
HWY_FLATTEN void backward(T* out, const T* grad, const T* y, int64_t length, bool logarithm) {
  const auto total =
      static_cast<T>(sum_of<T>(length, [&]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
        return logarithm ? load<V>(grad + i) : load<V>(grad + i) * load<V>(y + i);
      }));
  for_lanes<T>(length, [&]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
    const V own = load<V>(grad + i);
    const V result = load<V>(y + i);
    store(logarithm ? fma(exp(result), V(-total), own) : result * (own - V(total)), out + i);
  });
}

template <class T>
constexpr SoftmaxKernels<T> kSoftmax{forward<T>, backward<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const SoftmaxKernels<T>& softmax_kernels() {
  TN_RETURN_ACTIVE(T, kSoftmax<T>)
}

template const SoftmaxKernels<float>& softmax_kernels();
template const SoftmaxKernels<double>& softmax_kernels();

}  // namespace tn::cpu
#endif
