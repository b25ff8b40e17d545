// Sliding windows as tables of places, for the operators that no kernel serves directly.
#pragma once

#include "graph/onnx/ops/window.h"

namespace tn::graph::onnx {

// How many windows fit a spatial axis of that size. With `rounds_up`, the last may overhang.
int64_t window_count(const Sliding& sliding, int axis, int64_t size, bool rounds_up = false);

// The place of each tap of each window, as int64 (windows, taps). Those in the padding lie outside
// the axis.
Array tap_places(const Sliding& sliding, int axis, int64_t windows, Device device);

}  // namespace tn::graph::onnx
