// Batch normalisation, on rows of channels.
//
// Each direction takes two passes: the first finds two sums for each channel, and the second writes
// the result. The sums are taken in blocks of rows, which are then combined in order, in float64.
#include <cmath>
#include <vector>

#include "array/compute.h"
#include "array/families/normalize.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

template <class T>
class Normalizer {
 public:
  Normalizer(const Tensor& x, const NormTerms& norm)
      : kernels_(norm_kernels<T>()),
        x_(with_innermost(x, norm.axis)),
        norm_(norm),
        channels_(x.shape[norm.axis]),
        rows_(x.size() / channels_),
        block_(std::clamp<int64_t>(items_per_task(channels_), kLeastBlock, kLongestBlock)),
        blocks_(divide_up(rows_, block_)) {}

  // Each block sums the distances from a value near its mean, called the pivot, so that a large
  // mean causes no cancellation.
  void find_moments(Tensor& mean, Tensor& variance) const {
    const Scratch<T> sums = sum_blocks([&](T* out, int64_t at, int64_t rows) {
      kernels_.distance_sums(out, out + channels_, out + 2 * channels_, x_.data<T>() + at, rows,
                             channels_);
    });
    const std::vector<double> means =
        average(sums, [](const Block& block) { return block.rows * *block.pivot + block.sum; });
    const std::vector<double> variances = average(sums, [&](const Block& block) {
      const double gap = *block.pivot - means[block.channel];
      return block.products + gap * (2 * block.sum + block.rows * gap);
    });
    mean = vector_of([&](int64_t channel) { return means[channel]; });
    variance = vector_of([&](int64_t channel) { return std::max(variances[channel], 0.0); });
  }

  Tensor apply() const {
    const Tensor scale = vector_of([&](int64_t channel) { return scale_of(channel); });
    const Tensor shift = vector_of(
        [&](int64_t channel) { return norm_.beta.defined() ? at(norm_.beta, channel) : 0.0; });
    return affine(x_, row_major(norm_.mean), scale, shift);
  }

  void update(const RunningAverages& running) const {
    const auto move_toward = [&](const Tensor& vector, const Tensor& batch, double factor) {
      for (int64_t channel = 0; vector.defined() && channel < channels_; ++channel) {
        T& value = vector.data<T>()[channel * vector.strides[0]];
        value = static_cast<T>(running.momentum * value +
                               (1 - running.momentum) * factor * at(batch, channel));
      }
    };
    move_toward(running.mean, norm_.mean, 1);
    move_toward(running.variance, norm_.variance,
                static_cast<double>(rows_) / static_cast<double>(std::max<int64_t>(rows_ - 1, 1)));
  }

  NormalizationGradients backward(const Tensor& given_grad, bool from_batch, bool need_x) const {
    const Tensor grad = in_order(given_grad, stride_order(x_));
    const Tensor mean = row_major(norm_.mean);
    const Scratch<T> sums = sum_blocks([&](T* out, int64_t at, int64_t rows) {
      kernels_.gradient_sums(out, out + channels_, grad.data<T>() + at, x_.data<T>() + at,
                             mean.data<T>(), rows, channels_);
    });
    const std::vector<double> mean_grad =
        average(sums, [](const Block& block) { return block.sum; });
    const std::vector<double> mean_moment =
        average(sums, [](const Block& block) { return block.products; });

    const auto rows = static_cast<double>(rows_);
    NormalizationGradients result;
    result.beta = vector_of([&](int64_t channel) { return rows * mean_grad[channel]; });
    result.gamma = vector_of([&](int64_t channel) {
      return rows * mean_moment[channel] / std::sqrt(spread_of(channel));
    });
    if (!need_x) return result;

    const Tensor scale = vector_of([&](int64_t channel) { return scale_of(channel); });
    if (!from_batch) {
      const Tensor zeros = vector_of([](int64_t /*channel*/) { return 0.0; });
      result.x = affine(grad, zeros, scale, zeros);
      return result;
    }
    // The mean and the variance depend on each element, which adds two terms to its gradient.
    const Tensor shift = vector_of([&](int64_t channel) { return -mean_grad[channel]; });
    const Tensor slope =
        vector_of([&](int64_t channel) { return -mean_moment[channel] / spread_of(channel); });
    result.x = empty_like(x_);
    for_each_range([&](int64_t at, int64_t count) {
      kernels_.input_gradient(result.x.data<T>() + at, grad.data<T>() + at, x_.data<T>() + at,
                              {mean.data<T>(), scale.data<T>(), shift.data<T>(), slope.data<T>()},
                              count, channels_);
    });
    return result;
  }

 private:
  static constexpr int64_t kLeastBlock = 32;
  static constexpr int64_t kLongestBlock = 256;

  // What one block of rows knows of one channel.
  struct Block {
    int64_t channel;
    double rows;
    double sum;
    double products;
    const T* pivot;  // set only by find_moments()
  };

  static double at(const Tensor& vector, int64_t channel) {
    return vector.data<T>()[channel * vector.strides[0]];
  }
  double spread_of(int64_t channel) const { return at(norm_.variance, channel) + norm_.epsilon; }
  double scale_of(int64_t channel) const {
    return (norm_.gamma.defined() ? at(norm_.gamma, channel) : 1.0) / std::sqrt(spread_of(channel));
  }

  template <class ValueOf>
  Tensor vector_of(ValueOf&& value_of) const {
    Tensor vector = empty({channels_}, x_.dtype, backend());
    T* const values = vector.data<T>();
    for (int64_t channel = 0; channel < channels_; ++channel)
      values[channel] = static_cast<T>(value_of(channel));
    return vector;
  }

  // Calls `visit(offset, rows)` over all the rows, in parallel.
  template <class Visit>
  void for_each_range(Visit&& visit) const {
    parallel_ranges(rows_, items_per_task(channels_),
                    [&](int64_t begin, int64_t end) { visit(begin * channels_, end - begin); });
  }

  Tensor affine(const Tensor& rows, const Tensor& mean, const Tensor& scale,
                const Tensor& shift) const {
    Tensor out = empty_like(x_);
    for_each_range([&](int64_t at, int64_t count) {
      kernels_.affine(out.data<T>() + at, rows.data<T>() + at,
                      {mean.data<T>(), scale.data<T>(), shift.data<T>()}, count, channels_);
    });
    return out;
  }

  int64_t rows_in(int64_t block) const { return std::min(block_, rows_ - block * block_); }

  // Gives (blocks, 3, channels) from `sum(out, offset, rows)`: sums, products and pivots.
  template <class Sum>
  Scratch<T> sum_blocks(Sum&& sum) const {
    Scratch<T> sums({blocks_, 3, channels_});
    parallel_ranges(blocks_, items_per_task(block_ * channels_), [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) {
        sum(sums.data() + block * 3 * channels_, block * block_ * channels_, rows_in(block));
      }
    });
    return sums;
  }

  // The sum over blocks of `share(block)`, divided by the number of rows.
  template <class Share>
  std::vector<double> average(const Scratch<T>& sums, Share&& share) const {
    std::vector<double> totals(channels_);
    for (int64_t block = 0; block < blocks_; ++block) {
      const T* sum = sums.data() + block * 3 * channels_;
      const auto count = static_cast<double>(rows_in(block));
      for (int64_t channel = 0; channel < channels_; ++channel) {
        totals[channel] += share(Block{channel, count, sum[channel], sum[channels_ + channel],
                                       sum + 2 * channels_ + channel});
      }
    }
    for (double& total : totals) total /= static_cast<double>(rows_);
    return totals;
  }

  const NormKernels<T>& kernels_;
  Tensor x_;
  const NormTerms& norm_;
  int64_t channels_;
  int64_t rows_;
  int64_t block_;
  int64_t blocks_;
};

Normalized run_normalize(CpuBackend& /*device*/, const family::Normalize& call) {
  Normalized result;
  NormTerms terms = call.terms;
  with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    const Normalizer<T> normalizer(call.x, terms);
    if (call.from_batch()) {
      normalizer.find_moments(result.mean, result.variance);
      terms.mean = result.mean;
      terms.variance = result.variance;
    }
    result.y = normalizer.apply();
    if (call.from_batch()) normalizer.update(call.running);
  });
  return result;
}

NormalizationGradients run_normalize_grad(CpuBackend& /*device*/,
                                          const family::NormalizeGrad& call) {
  return with_floating_type(call.dtype, [&]<class T>(T /*type*/) {
    return Normalizer<T>(call.x, call.terms).backward(call.grad, call.from_batch, call.need_x);
  });
}

const Registration<run_normalize> kNormalizeKernel;
const Registration<run_normalize_grad> kNormalizeGradKernel;

}  // namespace
}  // namespace tn::cpu
