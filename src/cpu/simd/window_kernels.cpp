// Pooling and depthwise convolution of a run of windows, a vector of channels at a time.
#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/window_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

template <int kWidth>
using Width = std::integral_constant<int, kWidth>;

// Calls `body(As<V>(), Width<n>(), offset in the image, offset in y, channel)` for n windows at a
// time, which share the work of going through the taps, and hide each other's latency.
template <class T, bool kGoesWide = false, class Body>
HWY_INLINE void for_windows(const WindowRun& run, int64_t channels, Body&& body) {
  constexpr int kAtOnce = 4;
  const auto take = [&](auto width, int64_t window) HWY_ATTR {
    for_lanes<T>(channels, [&]<class V>(As<V> type, int64_t channel) HWY_ATTR {
      body(type, width, window * run.step + channel, window * channels + channel, channel);
    });
  };
  int64_t window = 0;
  if constexpr (kGoesWide) {
    for (; window + 2 * kAtOnce <= run.count; window += 2 * kAtOnce)
      take(Width<2 * kAtOnce>(), window);
  }
  for (; window + kAtOnce <= run.count; window += kAtOnce) take(Width<kAtOnce>(), window);
  for (; window < run.count; ++window) take(Width<1>(), window);
}

template <class T>
void max(T* y, const T* image, const WindowRun& run, int64_t channels) {
  for_windows<T>(run, channels,
                 [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from,
                                          int64_t at, int64_t /*channel*/) HWY_ATTR {
                   V peaks[kWidth];
                   TN_UNROLL for (int i = 0; i < kWidth; ++i) peaks[i] =
                       load<V>(image + from + i * run.step + run.taps[0].offset);
                   for (const Tap tap : run.taps.subspan(1)) {
                     TN_UNROLL for (int i = 0; i < kWidth; ++i) peaks[i] =
                         extreme<true>(peaks[i], load<V>(image + from + i * run.step + tap.offset));
                   }
                   TN_UNROLL for (int i = 0; i < kWidth; ++i)
                       store(peaks[i], y + at + i * channels);
                 });
}

// Finding the maximum again costs less than storing where it was.
template <class T>
void max_gradient(T* sums, const T* grad, const T* image, const T* y, const WindowRun& run,
                  int64_t channels) {
  for_windows<T>(
      run, channels,
      [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from, int64_t at,
                               int64_t /*channel*/) HWY_ATTR {
        V unclaimed[kWidth];
        TN_UNROLL for (int i = 0; i < kWidth; ++i) unclaimed[i] = load<V>(grad + at + i * channels);
        for (const Tap tap : run.taps) {
          TN_UNROLL for (int i = 0; i < kWidth; ++i) {
            const int64_t pixel = from + i * run.step + tap.offset;
            const V x = load<V>(image + pixel);
            const auto is_peak = (x == load<V>(y + at + i * channels)) | isnan(x);
            store(load<V>(sums + pixel) + select(is_peak, unclaimed[i], V(0)), sums + pixel);
            unclaimed[i] = select(is_peak, V(0), unclaimed[i]);
          }
        }
      });
}

template <class T>
void average(T* y, const T* image, T divisor, const WindowRun& run, int64_t channels) {
  // Summing in blocks keeps a window as large as an image accurate.
  constexpr size_t kBlock = 128;
  for_windows<T>(run, channels,
                 [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from,
                                          int64_t at, int64_t /*channel*/) HWY_ATTR {
                   for (int i = 0; i < kWidth; ++i) {
                     V total(0);
                     for (size_t tap = 0; tap < run.taps.size();) {
                       V sum(0);
                       for (const size_t end = std::min(run.taps.size(), tap + kBlock); tap < end;
                            ++tap)
                         sum = sum + load<V>(image + from + i * run.step + run.taps[tap].offset);
                       total = total + sum;
                     }
                     store(total / V(divisor), y + at + i * channels);
                   }
                 });
}

// Adds `share(grad, tap, channel)` to each pixel of each window.
template <class T, class Share>
HWY_INLINE void spread(T* sums, const T* grad, const WindowRun& run, int64_t channels,
                       Share share) {
  for_windows<T>(run, channels,
                 [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from,
                                          int64_t at, int64_t channel) HWY_ATTR {
                   for (const Tap tap : run.taps) {
                     TN_UNROLL for (int i = 0; i < kWidth; ++i) {
                       T* const sum = sums + from + i * run.step + tap.offset;
                       store(load<V>(sum) + share(load<V>(grad + at + i * channels), tap, channel),
                             sum);
                     }
                   }
                 });
}

template <class T>
void average_gradient(T* sums, const T* grad, T divisor, const WindowRun& run, int64_t channels) {
  spread(sums, grad, run, channels,
         [share = 1 / divisor]<class V>(V own, Tap /*tap*/, int64_t /*channel*/)
             HWY_ATTR { return own * V(share); });
}

template <class T>
void weighted_spread(T* sums, const T* grad, const T* weights, const WindowRun& run,
                     int64_t channels) {
  spread(sums, grad, run, channels, [=]<class V>(V own, Tap tap, int64_t channel) HWY_ATTR {
    return own * load<V>(weights + tap.index * channels + channel);
  });
}

template <class T>
void weighted_sum(T* y, const T* image, const T* weights, const T* bias, const WindowRun& run,
                  int64_t channels) {
  for_windows<T, std::is_same_v<T, float>>(
      run, channels,
      [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from, int64_t at,
                               int64_t channel) HWY_ATTR {
        V sums[kWidth];
        TN_UNROLL for (V& sum : sums) sum = bias != nullptr ? load<V>(bias + channel) : V(0);
        for (const Tap tap : run.taps) {
          const V weight = load<V>(weights + tap.index * channels + channel);
          TN_UNROLL for (int i = 0; i < kWidth; ++i) sums[i] =
              fma(load<V>(image + from + i * run.step + tap.offset), weight, sums[i]);
        }
        TN_UNROLL for (int i = 0; i < kWidth; ++i) store(sums[i], y + at + i * channels);
      });
}

template <class T>
void weight_gradient(T* sums, const T* grad, const T* image, const WindowRun& run,
                     int64_t channels) {
  for_windows<T>(run, channels,
                 [=]<class V, int kWidth>(As<V> /*type*/, Width<kWidth> /*width*/, int64_t from,
                                          int64_t at, int64_t channel) HWY_ATTR {
                   V grads[kWidth];
                   TN_UNROLL for (int i = 0; i < kWidth; ++i) grads[i] =
                       load<V>(grad + at + i * channels);
                   for (const Tap tap : run.taps) {
                     V total(0);
                     TN_UNROLL for (int i = 0; i < kWidth; ++i) total =
                         fma(load<V>(image + from + i * run.step + tap.offset), grads[i], total);
                     T* const sum = sums + tap.index * channels + channel;
                     store(load<V>(sum) + total, sum);
                   }
                 });
}

template <class T>
constexpr WindowKernels<T> kWindow{
    max<T>,          max_gradient<T>,    average<T>,        average_gradient<T>,
    weighted_sum<T>, weighted_spread<T>, weight_gradient<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const WindowKernels<T>& window_kernels() {
  TN_RETURN_ACTIVE(T, kWindow<T>)
}

template const WindowKernels<float>& window_kernels();
template const WindowKernels<double>& window_kernels();

}  // namespace tn::cpu
#endif
