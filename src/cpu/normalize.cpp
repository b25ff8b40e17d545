// Batch normalisation, on rows of channels.
//
// Each direction takes two passes: the first finds two sums for each channel, and the second writes
// the result. The sums are taken in blocks of rows, which are then combined in order, in float64.
//
// Images with long planes are not copied into that order. Each plane is taken as rows of a few
// columns, all of which belong to one channel.
#include <cmath>
#include <vector>

#include "array/compute.h"
#include "array/families/normalize.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"

namespace tn::cpu {
namespace {

// The length of the rows into which x's planes are cut, or 0 if it is to be taken as rows of
// channels.
int64_t planar_width(const Tensor& x, int axis) {
  constexpr int64_t kLeastPlane = 512;
  constexpr int64_t kLeastWidth = 16;
  constexpr int64_t kMostWidth = 64;
  const int64_t plane = element_count(Ints(x.shape).subspan(axis + 1));
  if (plane < kLeastPlane || !x.is_row_major()) return 0;
  for (int64_t width = kMostWidth; width >= kLeastWidth; --width) {
    if (plane % width == 0) return width;
  }
  return 0;
}

template <class T>
class Normalizer {
 public:
  Normalizer(const Tensor& x, const NormTerms& norm)
      : kernels_(norm_kernels<T>()),
        planar_width_(planar_width(x, norm.axis)),
        x_(planar_width_ > 0 ? x : with_innermost(x, norm.axis)),
        norm_(norm),
        channels_(x.shape[norm.axis]),
        rows_(x.size() / channels_),
        width_(planar_width_ > 0 ? planar_width_ : channels_),
        sheet_rows_(planar_width_ > 0 ? element_count(Ints(x.shape).subspan(norm.axis + 1)) / width_
                                      : rows_),
        block_(std::clamp<int64_t>(items_per_task(width_), kLeastBlock, kLongestBlock)),
        sheet_blocks_(divide_up(sheet_rows_, block_)),
        blocks_(x.size() / (sheet_rows_ * width_) * sheet_blocks_) {}

  // Each block sums the distances from a value near its mean, called the pivot, so that a large
  // mean causes no cancellation.
  void find_moments(Tensor& mean, Tensor& variance) const {
    const Scratch<T> sums = sum_blocks([&](T* out, Piece piece) {
      kernels_.distance_sums(out, out + width_, out + 2 * width_, x_.data<T>() + piece.at,
                             piece.rows, width_);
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
    return affine(x_, norm_.mean, scale, shift);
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
    const Tensor mean = by_column(norm_.mean);
    const Scratch<T> sums = sum_blocks([&](T* out, Piece piece) {
      kernels_.gradient_sums(out, out + width_, grad.data<T>() + piece.at, x_.data<T>() + piece.at,
                             piece.of(mean), piece.rows, width_);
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
    const Tensor shift = by_column(vector_of([&](int64_t channel) { return -mean_grad[channel]; }));
    const Tensor slope = by_column(
        vector_of([&](int64_t channel) { return -mean_moment[channel] / spread_of(channel); }));
    const Tensor scales = by_column(scale);
    result.x = empty_like(x_);
    for_each_range([&](Piece piece) {
      kernels_.input_gradient(
          result.x.data<T>() + piece.at, grad.data<T>() + piece.at, x_.data<T>() + piece.at,
          {piece.of(mean), piece.of(scales), piece.of(shift), piece.of(slope)}, piece.rows, width_);
    });
    return result;
  }

 private:
  static constexpr int64_t kLeastBlock = 32;
  static constexpr int64_t kLongestBlock = 256;

  // Some rows of one sheet, which is a plane or else all of x.
  struct Piece {
    int64_t at;
    int64_t rows;
    int64_t first_column;

    // Its part of a vector from by_column().
    const T* of(const Tensor& vector) const { return vector.data<T>() + first_column; }
  };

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

  // A vector of channels, with an element for each column that the kernels see.
  Tensor by_column(const Tensor& vector) const {
    if (planar_width_ == 0) return row_major(vector);
    Tensor wide = empty({channels_, width_}, x_.dtype, backend());
    for (int64_t channel = 0; channel < channels_; ++channel)
      std::fill_n(wide.data<T>() + channel * width_, width_, static_cast<T>(at(vector, channel)));
    return wide;
  }

  Piece piece_for(int64_t block) const {
    const int64_t sheet = block / sheet_blocks_;
    const int64_t row = block % sheet_blocks_ * block_;
    return {(sheet * sheet_rows_ + row) * width_, std::min(block_, sheet_rows_ - row),
            sheet % channels_ * width_};
  }

  template <class Visit>
  void for_each_block(Visit&& visit) const {
    const int64_t grain = items_per_task(std::min(block_, sheet_rows_) * width_);
    parallel_ranges(blocks_, grain, [&](int64_t begin, int64_t end) {
      for (int64_t block = begin; block < end; ++block) visit(block);
    });
  }

  // Calls `visit(piece)` over all the rows, in parallel.
  template <class Visit>
  void for_each_range(Visit&& visit) const {
    if (planar_width_ > 0) return for_each_block([&](int64_t block) { visit(piece_for(block)); });
    parallel_ranges(rows_, items_per_task(channels_), [&](int64_t begin, int64_t end) {
      visit(Piece{begin * channels_, end - begin, 0});
    });
  }

  Tensor affine(const Tensor& rows, const Tensor& mean, const Tensor& scale,
                const Tensor& shift) const {
    Tensor out = empty_like(x_);
    const Tensor terms[] = {by_column(mean), by_column(scale), by_column(shift)};
    for_each_range([&](Piece piece) {
      kernels_.affine(out.data<T>() + piece.at, rows.data<T>() + piece.at,
                      {piece.of(terms[0]), piece.of(terms[1]), piece.of(terms[2])}, piece.rows,
                      width_);
    });
    return out;
  }

  // Gives (blocks, 3, columns) from `sum(out, piece)`: sums, products and pivots.
  template <class Sum>
  Scratch<T> sum_blocks(Sum&& sum) const {
    Scratch<T> sums({blocks_, 3, width_});
    for_each_block([&](int64_t block) { sum(sums.data() + block * 3 * width_, piece_for(block)); });
    return sums;
  }

  // The sum over blocks of `share(block)`, divided by the number of rows.
  template <class Share>
  std::vector<double> average(const Scratch<T>& sums, Share&& share) const {
    std::vector<double> totals(channels_);
    for (int64_t block = 0; block < blocks_; ++block) {
      const T* sum = sums.data() + block * 3 * width_;
      const Piece piece = piece_for(block);
      const auto share_of = [&](int64_t channel, int64_t column) {
        return share(Block{channel, static_cast<double>(piece.rows), sum[column],
                           sum[width_ + column], sum + 2 * width_ + column});
      };
      if (planar_width_ > 0) {
        const int64_t channel = piece.first_column / width_;
        double total = 0;
        for (int64_t column = 0; column < width_; ++column) total += share_of(channel, column);
        totals[channel] += total;
      } else {
        for (int64_t channel = 0; channel < channels_; ++channel)
          totals[channel] += share_of(channel, channel);
      }
    }
    for (double& total : totals) total /= static_cast<double>(rows_);
    return totals;
  }

  const NormKernels<T>& kernels_;
  int64_t planar_width_;
  Tensor x_;
  const NormTerms& norm_;
  int64_t channels_;
  int64_t rows_;  // the elements of a channel
  int64_t width_;
  int64_t sheet_rows_;
  int64_t block_;
  int64_t sheet_blocks_;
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
