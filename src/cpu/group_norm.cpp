// Group normalisation with batch normalisation's kernels. The first pass sums each channel over
// blocks of an image's pixels, about a pivot near their mean, and the second writes the result.
#include "array/families/group_norm.h"

#include <cmath>

#include "array/compute.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kBlockPixels = 256;

template <class T>
Tensor normalize_groups(const family::GroupNorm& call) {
  const NormKernels<T>& kernels = norm_kernels<T>();
  const Tensor x = channels_last(call.x);
  const int64_t images = x.shape[0];
  const int64_t channels = x.shape[1];
  const int64_t pixels = x.size() / (images * channels);
  const int64_t blocks = divide_up(pixels, kBlockPixels);
  const int64_t in_group = channels / call.groups;
  const auto pixels_in = [&](int64_t block) {
    return std::min(kBlockPixels, pixels - block % blocks * kBlockPixels);
  };
  // Calls `visit(block, offset)`, with the blocks numbered across the images.
  const auto for_each_block = [&](auto&& visit) {
    const int64_t grain = items_per_task(pixels_in(0) * channels);
    parallel_ranges(images * blocks, grain, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block)
        visit(block, (block / blocks * pixels + block % blocks * kBlockPixels) * channels);
    });
  };

  // Sums, squares and pivots; then means, scales and shifts.
  const Scratch<T> sums({images * blocks, 3, channels});
  const Scratch<T> terms({images, 3, channels});
  for_each_block([&](int64_t block, int64_t at) {
    T* const out = sums.data() + block * 3 * channels;
    kernels.distance_sums(out, out + channels, out + 2 * channels, x.data<T>() + at,
                          pixels_in(block), channels);
  });
  const auto factor = [](const Tensor& vector, int64_t channel, double otherwise) -> double {
    return vector.defined() ? vector.data<T>()[channel * vector.strides[0]] : otherwise;
  };
  parallel_ranges(
      images * call.groups, items_per_task(3 * blocks * in_group), [&](int64_t begin, int64_t end) {
        for (int64_t line = begin; line < end; ++line) {
          const int64_t image = line / call.groups;
          const int64_t first = line % call.groups * in_group;
          const auto average = [&](auto&& share) {
            double total = 0;
            for (int64_t block = image * blocks; block < (image + 1) * blocks; ++block) {
              const auto count = static_cast<double>(pixels_in(block));
              const T* const sum = sums.data() + block * 3 * channels + first;
              for (int64_t i = 0; i < in_group; ++i)
                total += share(count, sum[i], sum[channels + i], sum[2 * channels + i]);
            }
            return total / static_cast<double>(pixels * in_group);
          };
          const double mean = average([](double count, double sum, double /*squares*/,
                                         double pivot) { return count * pivot + sum; });
          const double variance =
              average([&](double count, double sum, double squares, double pivot) {
                return squares + (pivot - mean) * (2 * sum + count * (pivot - mean));
              });
          const double scale = 1 / std::sqrt(std::max(variance, 0.0) + call.epsilon);
          T* const out = terms.data() + image * 3 * channels;
          for (int64_t channel = first; channel < first + in_group; ++channel) {
            const double gain = scale * factor(call.gamma, channel, 1);
            out[channel] = static_cast<T>(mean);
            out[channels + channel] = static_cast<T>(gain);
            // What the mean lost in rounding goes into the shift.
            out[2 * channels + channel] =
                static_cast<T>(factor(call.beta, channel, 0) + (out[channel] - mean) * gain);
          }
        }
      });
  Tensor y = empty_like(x);
  for_each_block([&](int64_t block, int64_t at) {
    const T* const own = terms.data() + block / blocks * 3 * channels;
    kernels.affine(y.data<T>() + at, x.data<T>() + at, {own, own + channels, own + 2 * channels},
                   pixels_in(block), channels);
  });
  return y;
}

Tensor run_group_norm(CpuBackend& /*device*/, const family::GroupNorm& call) {
  return with_floating_type(call.dtype,
                            [&]<class T>(T /*type*/) { return normalize_groups<T>(call); });
}

const Registration<run_group_norm> kGroupNormKernel;

}  // namespace
}  // namespace tn::cpu
