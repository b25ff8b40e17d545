// Batch normalisation's passes over (rows, channels). Each takes a few rows at a time, so that the
// terms and sums of a vector of channels are loaded once for all of them.
#include "cpu/simd/highway_setup.h"
#include "cpu/simd/kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/simd/norm_kernels.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace tn::cpu::HWY_NAMESPACE {
namespace {

// Calls `body(As<V>(), channel, begin, end)`, with the offsets of a vector of channels in the first
// of a few rows and just past the last. The processor's own prefetcher cannot follow that order, so
// this prefetches the `sources` as it goes.
template <class T, size_t kSources, class Body>
HWY_INLINE void for_patches(const T* const (&sources)[kSources], int64_t rows, int64_t channels,
                            Body&& body) {
  constexpr int64_t kRowsAtOnce = 4;
  constexpr int64_t kLine = 64 / sizeof(T);
  const int64_t last = rows * channels - 1;
  const int64_t lead = std::max<int64_t>(kRowsAtOnce * channels, 32 * kLine);
  for (int64_t row = 0; row < rows; row += kRowsAtOnce) {
    const int64_t end = std::min(rows, row + kRowsAtOnce) * channels;
    for_lanes<T>(channels, [&]<class V>(As<V> type, int64_t channel) HWY_ATTR {
      const int64_t ahead = row * channels + lead + channel * kRowsAtOnce;
      TN_UNROLL for (int64_t i = 0; i < kRowsAtOnce * kLanes<V>; i += kLine) {
        TN_UNROLL for (const T* source : sources) prefetch(source + std::min(ahead + i, last));
      }
      body(type, channel, row * channels + channel, end);
    });
  }
}

// With distance = sources[0] - centre, sums `factor(distance, offset)` and its product with the
// distance.
template <class T, size_t kSources, class Factor>
HWY_INLINE void sum_twice(T* sums, T* products, const T* const (&sources)[kSources],
                          const T* centre, int64_t rows, int64_t channels, Factor&& factor) {
  const T* const x = sources[0];
  std::fill_n(sums, channels, T{0});
  std::fill_n(products, channels, T{0});
  for_patches<T>(sources, rows, channels,
                 [=]<class V>(As<V> /*type*/, int64_t channel, int64_t at, int64_t end) HWY_ATTR {
                   const V middle = load<V>(centre + channel);
                   V sum(0);
                   V product(0);
                   for (; at < end; at += channels) {
                     const V distance = load<V>(x + at) - middle;
                     const V term = factor(distance, at);
                     sum = sum + term;
                     product = fma(term, distance, product);
                   }
                   store(load<V>(sums + channel) + sum, sums + channel);
                   store(load<V>(products + channel) + product, products + channel);
                 });
}

template <class T>
void distance_sums(T* sums, T* squares, T* pivots, const T* x, int64_t rows, int64_t channels) {
  // The nearer a pivot is to the mean, the less cancels in the variance.
  constexpr int64_t kPivotRows = 16;
  const int64_t sampled = std::min(rows, kPivotRows);
  for_lanes<T>(channels, [=]<class V>(As<V> /*type*/, int64_t channel) HWY_ATTR {
    V total(0);
    for (int64_t row = 0; row < sampled; ++row)
      total = total + load<V>(x + row * channels + channel);
    store(total / V(static_cast<T>(sampled)), pivots + channel);
  });
  sum_twice<T>(sums, squares, {x}, pivots, rows, channels,
               [](auto distance, int64_t /*at*/) HWY_ATTR { return distance; });
}

template <class T>
void gradient_sums(T* sums, T* moments, const T* grad, const T* x, const T* mean, int64_t rows,
                   int64_t channels) {
  sum_twice<T>(sums, moments, {x, grad}, mean, rows, channels,
               [=]<class V>(V /*distance*/, int64_t at) HWY_ATTR { return load<V>(grad + at); });
}

template <class T>
void affine(T* y, const T* x, const ChannelTerms<T>& terms, int64_t rows, int64_t channels) {
  for_patches<T>({x, y}, rows, channels,
                 [=]<class V>(As<V> /*type*/, int64_t channel, int64_t at, int64_t end) HWY_ATTR {
                   const V mean = load<V>(terms.mean + channel);
                   const V scale = load<V>(terms.scale + channel);
                   const V shift = load<V>(terms.shift + channel);
                   for (; at < end; at += channels)
                     store(fma(load<V>(x + at) - mean, scale, shift), y + at);
                 });
}

template <class T>
void scale_and_shift(T* x, const T* scale, const T* shift, int64_t rows, int64_t channels) {
  for (const T* const end = x + rows * channels; x != end; x += channels) {
    for_lanes<T>(channels, [=]<class V>(As<V> /*type*/, int64_t i) HWY_ATTR {
      store(fma(load<V>(x + i), load<V>(scale + i), load<V>(shift + i)), x + i);
    });
  }
}

template <class T>
void input_gradient(T* out, const T* grad, const T* x, const ChannelTerms<T>& terms, int64_t rows,
                    int64_t channels) {
  for_patches<T>({x, grad, out}, rows, channels,
                 [=]<class V>(As<V> /*type*/, int64_t channel, int64_t at, int64_t end) HWY_ATTR {
                   const V mean = load<V>(terms.mean + channel);
                   const V scale = load<V>(terms.scale + channel);
                   const V shift = load<V>(terms.shift + channel);
                   const V slope = load<V>(terms.slope + channel);
                   for (; at < end; at += channels)
                     store(fma(load<V>(x + at) - mean, slope, load<V>(grad + at) + shift) * scale,
                           out + at);
                 });
}

template <class T>
constexpr NormKernels<T> kNorm{distance_sums<T>, gradient_sums<T>, affine<T>, scale_and_shift<T>,
                               input_gradient<T>};

}  // namespace
}  // namespace tn::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tn::cpu {

template <class T>
const NormKernels<T>& norm_kernels() {
  TN_RETURN_ACTIVE(T, kNorm<T>)
}

template const NormKernels<float>& norm_kernels();
template const NormKernels<double>& norm_kernels();

}  // namespace tn::cpu
#endif
