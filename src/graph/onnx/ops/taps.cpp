#include "graph/onnx/ops/taps.h"

namespace tn::graph::onnx {

int64_t window_count(const Sliding& sliding, int axis, int64_t size, bool rounds_up) {
  const int64_t stride = sliding.strides[axis];
  const int64_t room = size + sliding.before[axis] + sliding.after[axis] - sliding.reach(axis) +
                       (rounds_up ? stride - 1 : 0);
  require(room >= 0, "a kernel of ", sliding.kernel, " with dilations ", sliding.dilations,
          " does not fit the ", size, " elements of spatial axis ", axis);
  const int64_t count = room / stride + 1;
  // The last window has to start inside the input or its leading padding.
  return rounds_up && (count - 1) * stride >= size + sliding.before[axis] ? count - 1 : count;
}

Array tap_places(const Sliding& sliding, int axis, int64_t windows, Device device) {
  constexpr int64_t kMostTaps = 1 << 28;
  require(windows <= kMostTaps / sliding.kernel[axis], "spatial axis ", axis, " has ", windows,
          " windows of ", sliding.kernel[axis], " taps, but the limit is 2^28 taps in all");
  const Array starts = positions(windows, device) * sliding.strides[axis] - sliding.before[axis];
  return unsqueeze(starts, 1) + positions(sliding.kernel[axis], device) * sliding.dilations[axis];
}

}  // namespace tn::graph::onnx
