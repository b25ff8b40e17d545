// The transforms of Winograd's F(4x4, 3x3) and F(2x2, 5x5) in float32.
//
// Either way a tile of outputs lies over 6x6 inputs, and has 36 points once transformed. Channels
// are the lanes throughout.
#pragma once

#include <cstdint>

#include "cpu/simd/target.h"

namespace tn::cpu {

inline constexpr int64_t kWinogradPoints = 36;
inline constexpr int64_t kMostWinogradTaps = 25;

// The side of a tile of outputs, for a window whose side is 3 or 5.
constexpr int64_t winograd_tile(int64_t window) { return 7 - window; }

// Channels-last images, and the grid of tiles that covers each.
struct TiledImages {
  float* data;
  int64_t height;
  int64_t width;
  int64_t channels;
  int64_t tile;
  int64_t tiles_down;
  int64_t tiles_across;
  // The zeros before the first row and column.
  int64_t top;
  int64_t left;
  // A pixel's worth of zeros to read, or of room to write, for what lies outside the image.
  float* outside;
};

// Transformed items, as (point, panel of channels, item, lane).
struct Points {
  float* data;
  int64_t point_stride;
  int64_t panel_stride;
  int64_t item_stride;
};

struct WinogradKernels {
  // Tiles [first, first + count) become items [0, count).
  void (*from_inputs)(const Points& to, const TiledImages& images, int64_t first, int64_t count);
  // The same for the gradients of outputs.
  void (*from_outputs)(const Points& to, const TiledImages& images, int64_t first, int64_t count);
  // Sets channels [channel, channel + channels) of those tiles, plus `bias` unless that is null.
  // False if a result is not finite.
  bool (*to_outputs)(const TiledImages& images, const Points& from, int64_t first, int64_t count,
                     int64_t channel, int64_t channels, const float* bias);
  // The transpose of from_inputs, which adds to the images. False if a result is not finite.
  bool (*add_to_inputs)(const TiledImages& images, const Points& from, int64_t first,
                        int64_t count);
  // Between one panel of `count` items and their filters, as (item, tap, lane). `turned` reverses
  // the taps, and to_filters is false if a result is not finite.
  void (*from_filters)(const Points& to, const float* filters, int64_t count, bool turned);
  bool (*to_filters)(float* filters, const Points& from, int64_t count, int64_t lanes);
};

// Their panels are as wide as that target's matrix product's.
const WinogradKernels& winograd_kernels(Target target, int64_t window);

inline constexpr int kMostMixed = 9;

// A small matrix that turns some rows into others, for the transforms along one axis.
struct Mixture {
  int outputs;
  int inputs;
  float factors[kMostMixed][kMostMixed] = {};
};

// False if a result is not finite.
using Mixer = bool (*)(const Mixture& mixture, float* const* to, const float* const* from,
                       int64_t length);
Mixer mixer();

}  // namespace tn::cpu
