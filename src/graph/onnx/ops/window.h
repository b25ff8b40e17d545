// The attributes that ONNX's convolutions and pools share.
#pragma once

#include "graph/operator.h"

namespace tn::graph::onnx {

// Each list has an entry for each spatial axis.
struct Sliding {
  Dims kernel;
  Dims strides;
  Dims dilations;
  Dims before;  // padding
  Dims after;

  // The length that the dilated kernel covers.
  int64_t reach(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
  bool is_padded_evenly() const { return before == after; }
};

// A list attribute of `count` entries, each `least` if it is left out and none of them less.
Dims per_axis(const Call& call, std::string_view name, int count, int64_t least);

// From strides, dilations, pads and auto_pad, for x of (batch, channels, spatial...). Every entry
// is below 2^31, so that a product of two cannot overflow.
Sliding sliding_of(const Call& call, const Dims& x_shape, Ints kernel);

}  // namespace tn::graph::onnx
