// What the passes of a Winograd convolution share: the grid of tiles, and buffers of points.
#pragma once

#include "cpu/gemm/blocking.h"
#include "cpu/scratch.h"
#include "cpu/simd/kernels.h"
#include "cpu/simd/winograd_kernels.h"

namespace tn::cpu {

inline int64_t tile_count(const Dims& y_shape, int64_t window) {
  const int64_t tile = winograd_tile(window);
  return y_shape[0] * divide_up(y_shape[2], tile) * divide_up(y_shape[3], tile);
}

// The shape of a buffer of 36 matrices, each of (items, channels).
class PointLayout {
 public:
  // Panel by panel, as the right operand of a product has to be and the left one may be.
  static PointLayout in_panels(int64_t items, int64_t channels, int64_t panel) {
    return {items * round_up(channels, panel), items * panel, panel};
  }
  // Row by row, as a product's result is.
  static PointLayout in_rows(int64_t items, int64_t channels, int64_t panel) {
    return {items * round_up(channels, panel), panel, round_up(channels, panel)};
  }

  int64_t size() const { return kWinogradPoints * point_stride_; }
  Points at(float* data) const { return {data, point_stride_, panel_stride_, item_stride_}; }

 private:
  // An odd number of cache lines apart, the points of an item fall in different cache sets.
  PointLayout(int64_t matrix_size, int64_t panel_stride, int64_t item_stride)
      : point_stride_((divide_up(matrix_size, kLine) | 1) * kLine),
        panel_stride_(panel_stride),
        item_stride_(item_stride) {}

  static constexpr int64_t kLine = 16;

  int64_t point_stride_;
  int64_t panel_stride_;
  int64_t item_stride_;
};

inline Points from_item(Points points, int64_t item) {
  points.data += item * points.item_stride;
  return points;
}

inline Points from_panel(Points points, int64_t panel) {
  points.data += panel * points.panel_stride;
  return points;
}

// The kernels for one window on one instruction set, and the 36 products.
struct WinogradTools {
  int64_t window;
  int64_t taps = window * window;
  const GemmKernels<float>& gemm = gemm_kernels<float>();
  const WinogradKernels& transforms = winograd_kernels(gemm.target, window);
  int64_t panel = gemm.panel_width;

  // The input or the output of a convolution whose output has `y_shape`, channels-last. The padding
  // follows from the two shapes.
  TiledImages tiled(const Tensor& images, const Dims& y_shape, bool is_input, float* outside) const;

  // The most rows of a product, and the most depth.
  static constexpr int64_t kMostSide = kMostBlockDepth;

  // c(item, column) = the sum over `channels` of a(item, channel) * b(channel, column). b's items
  // are those channels alone.
  void sum_over_channels(const Points& c, const Points& a, const Points& b, int64_t items,
                         Range channels, int64_t columns, bool adds) const;

  // c(channel, column) = the sum over items of a(item, channel) * b(item, column), where c's items
  // are `channels` alone. b's panels hold exactly `items` each.
  void sum_over_items(const Points& c, const Points& a, const Points& b, Range channels,
                      int64_t items, int64_t columns, bool adds) const;
};

}  // namespace tn::cpu
