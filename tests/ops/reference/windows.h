// Which input positions each window of a convolution or pooling covers.
#pragma once

#include <vector>

#include "support/tensor.h"

namespace tenon::test {

/// A list of one serves every axis.
struct Sliding {
  Ints window;
  Ints stride;
  Ints padding;
  Ints dilation{1};
  bool ceil_mode = false;
};

/// Positions are row-major offsets among the spatial axes alone.
struct Windows {
  struct Tap {
    int64_t input;
    int64_t weight;
  };
  struct Window {
    std::vector<Tap> taps;  // those inside the input
    int64_t padded_size;    // how many are inside the input or its padding
  };

  /// `input` is (batch, channels, spatial...).
  Windows(const Shape& input, const Sliding& sliding);

  Shape result_shape(int64_t batch, int64_t channels) const;

  Shape output;
  int64_t input_size = 1;
  int64_t window_size = 1;
  std::vector<Window> windows;
};

}  // namespace tenon::test
