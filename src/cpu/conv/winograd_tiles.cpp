#include "cpu/conv/winograd_tiles.h"

namespace tn::cpu {
namespace {

using Offsets = std::array<int64_t, WinogradTools::kMostSide>;

Offsets item_offsets(const Points& points, int64_t count) {
  Offsets offsets;
  for (int64_t item = 0; item < count; ++item) offsets[item] = item * points.item_stride;
  return offsets;
}

Offsets channel_offsets(const Points& points, Range channels, int64_t panel) {
  Offsets offsets;
  int64_t start = channels.begin / panel * points.panel_stride;
  for (int64_t i = 0, lane = channels.begin % panel; i < channels.size(); ++i) {
    offsets[i] = start + lane;
    if (++lane < panel) continue;
    lane = 0;
    start += points.panel_stride;
  }
  return offsets;
}

void multiply_points(const GemmKernels<float>& gemm, const Points& c, const Points& a,
                     const Points& b, GemmBlock<float> block) {
  const Offsets c_rows = item_offsets(c, block.rows);
  block.c_rows = c_rows.data();
  const auto b_size = static_cast<size_t>(block.depth * block.columns);
  for (int64_t point = 0; point < kWinogradPoints; ++point) {
    block.a = a.data + point * a.point_stride;
    block.b = b.data + point * b.point_stride;
    block.c = c.data + point * c.point_stride;
    const bool is_last = point + 1 == kWinogradPoints;
    block.next_b = {block.b + (is_last ? 0 : b.point_stride), is_last ? 0 : b_size};
    gemm.multiply(block);
  }
}

}  // namespace

TiledImages WinogradTools::tiled(const Tensor& images, const Dims& y_shape, bool is_input,
                                 float* outside) const {
  const int64_t tile = winograd_tile(window);
  const auto padding = [&](int axis) {
    return is_input ? (y_shape[axis] + window - 1 - images.shape[axis]) / 2 : 0;
  };
  return {images.data<float>(),
          images.shape[2],
          images.shape[3],
          images.shape[1],
          tile,
          divide_up(y_shape[2], tile),
          divide_up(y_shape[3], tile),
          padding(2),
          padding(3),
          outside};
}

void WinogradTools::sum_over_channels(const Points& c, const Points& a, const Points& b,
                                      int64_t items, Range channels, int64_t columns,
                                      bool adds) const {
  const Offsets rows = item_offsets(a, items);
  const Offsets depth = channel_offsets(a, channels, panel);
  multiply_points(gemm, c, a, b,
                  {.rows = items,
                   .columns = round_up(columns, panel / 2),
                   .depth = channels.size(),
                   .a_rows = rows.data(),
                   .a_depth = depth.data(),
                   .adds = adds});
}

void WinogradTools::sum_over_items(const Points& c, const Points& a, const Points& b,
                                   Range channels, int64_t items, int64_t columns,
                                   bool adds) const {
  const Offsets rows = channel_offsets(a, channels, panel);
  const Offsets depth = item_offsets(a, items);
  multiply_points(gemm, c, a, b,
                  {.rows = channels.size(),
                   .columns = columns,
                   .depth = items,
                   .a_rows = rows.data(),
                   .a_depth = depth.data(),
                   .adds = adds});
}

}  // namespace tn::cpu
