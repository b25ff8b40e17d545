// Bilinear sampling of images at given points. No tensor is empty, and `dtype` is floating.
#pragma once

#include "array/family.h"

namespace tn::family {

struct SampleGrid {
  static constexpr const char* kName = "sample_grid";
  static constexpr bool kOptional = true;
  using Result = Tensor;

  In x;     // (batch, channels, height, width)
  In grid;  // (batch, rows, columns, 2), as for the op grid_sample
  bool align_corners;
  // Otherwise what lies outside an image is zeros.
  bool repeats_border;
  DType dtype;

  void tensors(auto&& visit) {
    visit("x", x);
    visit("grid", grid);
  }
};

}  // namespace tn::family
