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
template <class T, class Body>
HWY_INLINE void for_windows(const WindowRun& run, int64_t channels, Body&& body) {
  constexpr int kAtOnce = 4;
  const auto take = [&](auto width, int64_t window) HWY_ATTR {
    for_lanes<T>(channels, [&]<class V>(As<V> type, int64_t channel) HWY_ATTR {
      body(type, width, window * run.step + channel, window * channels + channel, channel);
    });
  };
  int64_t window = 0;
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

// Neighbouring windows by neighbouring vectors of channels, whose sums fit the registers.
template <class V, int kWindows, int kVectors>
struct Patch {
  int64_t from;  // in the image
  int64_t at;    // in y
  int64_t channel;
};

// Calls `body(patch)` over a run. Of the next windows' pixels only the last line's are new, and the
// processor does not see them coming, so they are prefetched.
template <class T, class Body>
HWY_INLINE void for_patches(const T* image, const T* y, const WindowRun& run, int64_t channels,
                            Body&& body) {
  using Wide = Number<T>;
  const int64_t newest = run.taps.empty() ? 0 : run.taps.back().offset;
  const auto take = [&]<int kWindows, int kVectors>(Width<kWindows> /*windows*/,
                                                    Width<kVectors> /*vectors*/,
                                                    int64_t window) HWY_ATTR {
    const int64_t from = window * run.step;
    const int64_t at = window * channels;
    int64_t done = 0;
    for (; done + kVectors * kLanes<Wide> <= channels; done += kVectors * kLanes<Wide>) {
      TN_UNROLL for (int i = kWindows; kWindows > 1 && i < 2 * kWindows; ++i) {
        prefetch(image + from + i * run.step + newest + done);
        prefetch(y + at + i * channels + done);
      }
      body(Patch<Wide, kWindows, kVectors>{from + done, at + done, done});
    }
    for_lanes<T>(channels - done, [&]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
      body(Patch<V, kWindows, 1>{from + done + i, at + done + i, done + i});
    });
  };
  int64_t window = 0;
  for (; window + 4 <= run.count; window += 4) take(Width<4>(), Width<2>(), window);
  for (; window < run.count; ++window) take(Width<1>(), Width<4>(), window);
}

template <class T>
void weighted_sum(T* y, const T* image, const T* weights, const T* bias, const WindowRun& run,
                  int64_t channels) {
  const auto sum =
      [=]<class V, int kWindows, int kVectors>(Patch<V, kWindows, kVectors> patch) HWY_ATTR {
        V sums[kWindows][kVectors];
        TN_UNROLL for (int v = 0; v < kVectors; ++v) {
          const V first = bias != nullptr ? load<V>(bias + patch.channel + v * kLanes<V>) : V(0);
          TN_UNROLL for (int i = 0; i < kWindows; ++i) sums[i][v] = first;
        }
        for (const Tap tap : run.taps) {
          const T* const own = weights + patch.channel + tap.index * channels;
          const T* const pixel = image + patch.from + tap.offset;
          TN_UNROLL for (int v = 0; v < kVectors; ++v) {
            const V weight = load<V>(own + v * kLanes<V>);
            TN_UNROLL for (int i = 0; i < kWindows; ++i) sums[i][v] =
                fma(load<V>(pixel + i * run.step + v * kLanes<V>), weight, sums[i][v]);
          }
        }
        TN_UNROLL for (int i = 0; i < kWindows; ++i) {
          TN_UNROLL for (int v = 0; v < kVectors; ++v)
              store(sums[i][v], y + patch.at + i * channels + v * kLanes<V>);
        }
      };
  for_patches(image, y, run, channels, sum);
}

template <class T>
void weight_gradient(T* sums, const T* grad, const T* image, const WindowRun& run,
                     int64_t channels) {
  const auto add = [=]<class V, int kWindows, int kVectors>(Patch<V, kWindows, kVectors> patch)
                       HWY_ATTR {
                         V grads[kWindows][kVectors];
                         TN_UNROLL for (int i = 0; i < kWindows; ++i) {
                           TN_UNROLL for (int v = 0; v < kVectors; ++v) grads[i][v] =
                               load<V>(grad + patch.at + i * channels + v * kLanes<V>);
                         }
                         for (const Tap tap : run.taps) {
                           T* const own = sums + patch.channel + tap.index * channels;
                           const T* const pixel = image + patch.from + tap.offset;
                           TN_UNROLL for (int v = 0; v < kVectors; ++v) {
                             V total(0);
                             TN_UNROLL for (int i = 0; i < kWindows; ++i) total = fma(
                                 load<V>(pixel + i * run.step + v * kLanes<V>), grads[i][v], total);
                             store(load<V>(own + v * kLanes<V>) + total, own + v * kLanes<V>);
                           }
                         }
                       };
  for_patches(image, grad, run, channels, add);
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
