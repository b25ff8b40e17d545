#include "cpu/conv/window_walk.h"

namespace tn::cpu {

WindowWalk::WindowWalk(const Dims& x_shape, const Dims& y_shape, const Window& window) {
  int64_t step = x_shape[1];
  auto axis = axes_.rbegin();
  for (int own = window.size.size() - 1; own >= 0; --own) {
    const int64_t size = x_shape[2 + own];
    *axis++ = {size,
               y_shape[2 + own],
               window.size[own],
               window.stride[own],
               window.padding[own],
               window.dilation[own],
               step};
    step *= size;
    most_taps_ *= std::min(window.size[own], size);
  }
  image_size_ = step;
  lines_per_image_ = axes_[0].positions * axes_[1].positions;
  lines_ = x_shape[0] * lines_per_image_;
}

int64_t WindowWalk::lines_per_task() const {
  constexpr int64_t kTapsPerElement = 4;
  const Axis& width = axes_.back();
  return std::max<int64_t>(
      1, kTapsPerElement * items_per_task(width.positions * width.step) / most_taps_);
}

WindowWalk::Span WindowWalk::span(const Axis& axis, int64_t position) {
  const int64_t origin = position * axis.stride - axis.padding;
  const auto taps_before = [&](int64_t pixel) {
    const int64_t distance = std::max<int64_t>(pixel - origin, 0);
    return std::min(axis.window,
                    axis.dilation == 1 ? distance : divide_up(distance, axis.dilation));
  };
  const int64_t first = taps_before(0);
  const int64_t end = taps_before(axis.size);
  return {first, end, first < end ? origin + first * axis.dilation : 0,
          static_cast<double>(taps_before(axis.size + axis.padding))};
}

WindowRun WindowWalk::run_at(int64_t line, int64_t position, Tap* taps) const {
  const auto& [depth, height, width] = axes_;
  const Span deep = span(depth, line / height.positions);
  const Span high = span(height, line % height.positions);
  const Span wide = span(width, position);

  Tap* tap = taps;
  for (int64_t d = deep.first; d < deep.end; ++d) {
    const int64_t plane = (deep.start + (d - deep.first) * depth.dilation) * depth.step;
    for (int64_t h = high.first; h < high.end; ++h) {
      const int64_t row = plane + (high.start + (h - high.first) * height.dilation) * height.step;
      for (int64_t w = wide.first; w < wide.end; ++w) {
        *tap++ = {row + (wide.start + (w - wide.first) * width.dilation) * width.step,
                  (d * height.window + h) * width.window + w};
      }
    }
  }

  // Whole windows follow each other until one would reach past the end of the line.
  int64_t count = 1;
  if (wide.end - wide.first == width.window) {
    const int64_t room = width.size - 1 - (wide.start + (width.window - 1) * width.dilation);
    count = std::min(room / width.stride + 1, width.positions - position);
  }
  return {count,
          count > 1 ? width.stride * width.step : 0,
          {taps, tap},
          deep.padded_count * high.padded_count * wide.padded_count};
}

Window turned_around(Window window) {
  for (int axis = 0; axis < window.size.size(); ++axis) {
    window.padding[axis] = (window.size[axis] - 1) * window.dilation[axis] - window.padding[axis];
  }
  return window;
}

}  // namespace tn::cpu
