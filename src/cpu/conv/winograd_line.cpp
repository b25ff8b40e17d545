// A window of up to five taps is one piece, and a longer one is cut into pieces of four. Four is
// also the length of a tile of outputs, so the next piece of a tile sees the same inputs as the
// first piece of the next tile, and each tile of inputs is transformed only once. With a dilation,
// the pixels that lie so far apart make up a line of their own.
#include "cpu/conv/winograd_line.h"

#include <atomic>

#include "array/compute.h"
#include "array/view.h"
#include "cpu/conv/winograd.h"
#include "cpu/gemm/blocking.h"
#include "cpu/gemm/gemm.h"
#include "cpu/gemm/row_finisher.h"
#include "cpu/scratch.h"
#include "cpu/simd/winograd_kernels.h"

namespace tn::cpu {
namespace {

constexpr int64_t kTile = 4;
constexpr int64_t kLongestPiece = 5;

struct LineTransforms {
  Mixture of_inputs;
  Mixture of_filters;
  Mixture to_outputs;  // its last input is the bias
};

// Toom and Cook's construction: the polynomials are evaluated at these points and at infinity.
constexpr LineTransforms transforms_for(int taps) {
  constexpr double kPoints[] = {0, 1, -1, 2, -0.5, 0.5, -2};
  const int count = kTile + taps - 1;
  LineTransforms made{{count, count}, {count, taps}, {kTile, count + 1}};
  for (int point = 0; point < count; ++point) {
    const bool is_infinite = point == count - 1;
    double vanishing[kMostMixed] = {1};
    double value = 1;
    for (int other = 0; other < count - 1; ++other) {
      if (other == point) continue;
      for (int i = count - 1; i >= 0; --i)
        vanishing[i] = (i > 0 ? vanishing[i - 1] : 0) - kPoints[other] * vanishing[i];
      if (!is_infinite) value *= kPoints[point] - kPoints[other];
    }
    for (int i = 0; i < count; ++i)
      made.of_inputs.factors[point][i] = static_cast<float>(vanishing[i]);
    double power = 1;
    for (int i = 0; i < kLongestPiece && !is_infinite; ++i, power *= kPoints[point]) {
      if (i < taps) made.of_filters.factors[point][i] = static_cast<float>(power / value);
      if (i < kTile) made.to_outputs.factors[i][point] = static_cast<float>(power);
    }
  }
  made.of_filters.factors[count - 1][taps - 1] = 1;
  made.to_outputs.factors[kTile - 1][count - 1] = 1;
  for (int i = 0; i < kTile; ++i) made.to_outputs.factors[i][count] = 1;
  return made;
}

constexpr LineTransforms kByTaps[] = {transforms_for(3), transforms_for(4), transforms_for(5)};

// The one spatial axis on which x or y has more than one pixel, or -1.
int line_axis(const family::Convolve& call) {
  int found = -1;
  for (int axis = 0; axis < call.window.size.size(); ++axis) {
    if (call.x->shape[2 + axis] == 1 && call.window.padding[axis] == 0) continue;
    if (found >= 0) return -1;
    found = axis;
  }
  return found;
}

int64_t tiles_in_line(const family::Convolve& call, int axis) {
  return divide_up(divide_up(call.y_shape[2 + axis], call.window.dilation[axis]), kTile);
}

class LineCorrelation {
 public:
  explicit LineCorrelation(const family::Convolve& call)
      : call_(call),
        axis_(line_axis(call)),
        taps_(call.window.size[axis_]),
        piece_taps_(taps_ <= kLongestPiece ? taps_ : kTile),
        pieces_(divide_up(taps_, piece_taps_)),
        points_(kTile + piece_taps_ - 1),
        transforms_(kByTaps[piece_taps_ - 3]),
        dilation_(call.window.dilation[axis_]),
        lines_(call.y_shape[0] * dilation_),
        tiles_(tiles_in_line(call, axis_)),
        channels_(call.x->shape[1]),
        filters_(call.y_shape[1]),
        zeros_(full({std::max(channels_, filters_)}, 0, DType::kFloat32, backend())) {}

  Tensor run() const {
    const Tensor inputs = transformed_inputs();
    const Tensor filters = transformed_filters();
    const Tensor sums = empty({points_, lines_ * tiles_, filters_}, DType::kFloat32, backend());
    gemm({sums, {sums, 0, 1}, {sums, 1, 2}, {sums, 2, 3}},
         {inputs,
          {inputs, 0, 1},
          Index(inputs, 1, 2).then(tiles_, channels_),
          {pieces_ * channels_, 1}},
         {filters, {filters, 0, 1}, {filters, 1, 2}, {filters, 2, 3}}, {}, {.b_may_return = true});
    return outputs_of(sums);
  }

 private:
  // The pixel at that place of a line, in channels-last images; null if it lies outside.
  float* pixel(const Tensor& images, int64_t line, int64_t place, int64_t padding) const {
    const int64_t length = images.shape[2 + axis_];
    const int64_t at = line % dilation_ + place * dilation_ - padding;
    if (at < 0 || at >= length) return nullptr;
    return images.data<float>() + (line / dilation_ * length + at) * images.shape[1];
  }

  // (point, line, tile, channel)
  Tensor transformed_inputs() const {
    const Tensor x = channels_last(call_.x);
    const int64_t tiles = tiles_ + pieces_ - 1;
    Tensor points = empty({points_, lines_, tiles, channels_}, x.dtype, backend());
    parallel_ranges(
        lines_ * tiles, items_per_task(points_ * channels_), [&](int64_t begin, int64_t end) {
          for (int64_t tile = begin; tile < end; ++tile) {
            const float* from[kMostMixed];
            float* to[kMostMixed];
            for (int64_t i = 0; i < points_; ++i) {
              from[i] =
                  pixel(x, tile / tiles, tile % tiles * kTile + i, call_.window.padding[axis_]);
              if (from[i] == nullptr) from[i] = zeros_.data<float>();
              to[i] = points.data<float>() + i * points.strides[0] + tile * channels_;
            }
            mix_(transforms_.of_inputs, to, from, channels_);
          }
        });
    return points;
  }

  // (point, piece and channel, filter)
  Tensor transformed_filters() const {
    Tensor points;
    points.shape = {points_, pieces_ * channels_, filters_};
    points.strides = {pieces_ * channels_ * filters_, filters_, 1};
    const auto fill = [&](std::byte* data) { transform_filters(reinterpret_cast<float*>(data)); };
    points.storage = derived_from(call_.weight->storage, derived_key(&transforms_, call_.weight),
                                  points.bytes(), fill);
    if (!points.defined()) {
      points.storage = Storage(backend(), points.bytes());
      fill(points.data());
    }
    return points;
  }

  void transform_filters(float* points) const {
    const Tensor by_tap =
        row_major(view::swap_axes(reshaped(call_.weight, {filters_, channels_, taps_}), 0, 2));
    const int64_t rows = pieces_ * channels_;
    parallel_ranges(rows, items_per_task(points_ * filters_), [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        const float* from[kMostMixed];
        float* to[kMostMixed];
        for (int64_t i = 0; i < points_; ++i) {
          const int64_t tap = row / channels_ * piece_taps_ + i;
          from[i] = tap < taps_
                        ? by_tap.data<float>() + (tap * channels_ + row % channels_) * filters_
                        : zeros_.data<float>();
          to[i] = points + (i * rows + row) * filters_;
        }
        mix_(transforms_.of_filters, to, from, filters_);
      }
    });
  }

  Tensor outputs_of(const Tensor& sums) const {
    const Tensor y = empty_channels_last(call_.y_shape, sums.dtype, backend());
    const Tensor bias = call_.epilogue.bias.defined() ? row_major(call_.epilogue.bias) : zeros_;
    const RowFinisher<float> finisher(y, call_.epilogue);
    const int64_t grain = items_per_task(points_ * filters_);
    std::atomic<bool> is_finite{true};
    parallel_for_with<float>(
        divide_up(lines_ * tiles_, grain), filters_, [&](int64_t task, float* outside) {
          const Range own(task * grain, grain, lines_ * tiles_);
          for (int64_t tile = own.begin; tile < own.end; ++tile) {
            const float* from[kMostMixed];
            float* to[kTile];
            for (int64_t i = 0; i < points_; ++i)
              from[i] = sums.data<float>() + i * sums.strides[0] + tile * filters_;
            from[points_] = bias.data<float>();
            for (int64_t i = 0; i < kTile; ++i) {
              to[i] = pixel(y, tile / tiles_, tile % tiles_ * kTile + i, 0);
              if (to[i] == nullptr) to[i] = outside;
            }
            if (!mix_(transforms_.to_outputs, to, from, filters_)) is_finite = false;
            for (float* row : to) {
              if (row != outside) finisher.finish(row, 1, 0, filters_);
            }
          }
        });
    return is_finite ? y : Tensor();
  }

  const family::Convolve& call_;
  Mixer mix_ = mixer();
  int axis_;
  int64_t taps_;
  int64_t piece_taps_;
  int64_t pieces_;
  int64_t points_;
  const LineTransforms& transforms_;
  int64_t dilation_;
  int64_t lines_;
  int64_t tiles_;
  int64_t channels_;
  int64_t filters_;
  Tensor zeros_;
};

}  // namespace

bool suits_winograd_line(const family::Convolve& call) {
  // With fewer channels or products, the transforms cost more than the products save.
  constexpr int64_t kLeastChannels = 32;
  constexpr int64_t kLeastDepth = 224;
  // With fewer tiles, fetching the larger filters takes back too much to be worth the rounding.
  constexpr int64_t kLeastTiles = 32;
  const int axis = line_axis(call);
  const int64_t channels = call.x->shape[1];
  if (axis < 0 || call.x->dtype != DType::kFloat32 || channels != call.weight->shape[1])
    return false;
  const Window& window = call.window;
  const int64_t taps = window.size[axis];
  const int64_t length = call.y_shape[2 + axis];
  if (taps < 3 || window.stride[axis] != 1 || window.dilation[axis] > length ||
      window.padding[axis] > (taps - 1) * window.dilation[axis]) {
    return false;
  }
  const int64_t tiles = tiles_in_line(call, axis) * window.dilation[axis];
  const int64_t narrower = std::min(channels, call.y_shape[1]);
  return narrower >= kLeastChannels && narrower * taps >= kLeastDepth &&
         call.y_shape[0] * tiles >= kLeastTiles && 4 * length >= 3 * tiles * kTile &&
         is_winograd_enabled();
}

Tensor winograd_convolve_line(const family::Convolve& call) { return LineCorrelation(call).run(); }

}  // namespace tn::cpu
