#include "ops/reference/windows.h"

namespace tenon::test {
namespace {

struct Axis {
  int64_t size, window, stride, padding, dilation;

  int64_t count_windows(bool ceil_mode) const {
    const int64_t room = size + 2 * padding - dilation * (window - 1) - 1;
    if (!ceil_mode) return room / stride + 1;
    const int64_t count = (room + stride - 1) / stride + 1;
    const bool last_starts_past_input = (count - 1) * stride >= size + padding;
    return last_starts_past_input ? count - 1 : count;
  }

  /// Adds this axis to a window over the axes before it.
  Windows::Window extend(const Windows::Window& outer, int64_t position) const {
    const int64_t start = position * stride - padding;
    Windows::Window inner{{}, 0};
    for (int64_t k = 0; k < window; ++k) {
      if (start + k * dilation < size + padding) inner.padded_size += outer.padded_size;
    }
    for (const Windows::Tap& tap : outer.taps) {
      for (int64_t k = 0; k < window; ++k) {
        const int64_t at = start + k * dilation;
        if (at >= 0 && at < size)
          inner.taps.push_back({tap.input * size + at, tap.weight * window + k});
      }
    }
    return inner;
  }
};

}  // namespace

Windows::Windows(const Shape& input, const Sliding& sliding) : windows{{{{0, 0}}, 1}} {
  for (size_t i = 0; i + 2 < input.size(); ++i) {
    const auto of_axis = [i](const Ints& list) { return list.at(list.size() == 1 ? 0 : i); };
    const Axis axis{input[i + 2], of_axis(sliding.window), of_axis(sliding.stride),
                    of_axis(sliding.padding), of_axis(sliding.dilation)};
    output.push_back(axis.count_windows(sliding.ceil_mode));
    input_size *= axis.size;
    window_size *= axis.window;
    std::vector<Window> extended;
    for (const Window& outer : windows) {
      for (int64_t position = 0; position < output.back(); ++position) {
        extended.push_back(axis.extend(outer, position));
      }
    }
    windows.swap(extended);
  }
}

Shape Windows::result_shape(int64_t batch, int64_t channels) const {
  Shape shape{batch, channels};
  for (const int64_t extent : output) shape.push_back(extent);
  return shape;
}

}  // namespace tenon::test
