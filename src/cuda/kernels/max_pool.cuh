// Max pooling with small windows, unrolled: see MaxPoolParams. Going backward, one kernel notes
// each window's winner, and then each pixel collects from the windows that it won.
#include "cuda/kernels/common.cuh"

namespace tn::cuda {

inline constexpr int kLanes = kVectorLanes;
using Items = Vector<Stored, kLanes>;
// A byte for each lane.
using Taps = Either<kLanes == 4, unsigned, unsigned long long>;

__forceinline__ bool is_within(int index, unsigned size) {
  return static_cast<unsigned>(index) < size;
}

__forceinline__ Items read_item(const MaxPoolParams& p, unsigned place) {
  if constexpr (kChoice == kPoolVectors) return static_cast<const Items*>(p.in)[place];
  Items item;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    item.at[lane] = (static_cast<const Stored*>(p.in) + lane * p.in_step)[place];
  }
  return item;
}

__forceinline__ void write_item(const MaxPoolParams& p, unsigned index, Items item) {
  if constexpr (kChoice == kPoolVectors) {
    static_cast<Items*>(p.out)[index] = item;
  } else {
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      (static_cast<Stored*>(p.out) + lane * p.count)[index] = item.at[lane];
    }
  }
}

// Gives the maxima of the window of one item of y, and their taps. NaN beats every number.
__forceinline__ Items scan_window(const MaxPoolParams& p, unsigned rest, Taps& winners) {
  const unsigned item = split_off(rest, p.depth);
  const int left = split_off(rest, p.width.positions) * p.width.stride.value - p.width.padding;
  const int top = split_off(rest, p.height.positions) * p.height.stride.value - p.height.padding;
  // It wraps where the corner is in the padding, and comes back for every pixel that is read.
  const unsigned corner =
      ((rest * p.height.size.value + top) * p.width.size.value + left) * p.depth.value + item;
  T peaks[kLanes];
  int taps[kLanes];
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    peaks[lane] = -math::float_from(math::kFloatInfinity);
    taps[lane] = greatest(-top, 0) * kMostSmallWindow + greatest(-left, 0);
  }
#pragma unroll
  for (int tap = 0; tap < kMostSmallWindow * kMostSmallWindow; ++tap) {
    const int down = tap / kMostSmallWindow;
    const int across = tap % kMostSmallWindow;
    const bool is_read = (down < p.height.window) & (across < p.width.window) &
                         is_within(top + down, p.height.size.value) &
                         is_within(left + across, p.width.size.value);
    if (!is_read) continue;
    const unsigned place = corner + (down * p.width.size.value + across) * p.depth.value;
    const Items x = read_item(p, place);
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const T value = converted<T>(x.at[lane]);
      const bool wins = !(value <= peaks[lane]) & (peaks[lane] == peaks[lane]);
      peaks[lane] = wins ? value : peaks[lane];
      taps[lane] = wins ? tap : taps[lane];
    }
  }
  Items maxima;
  winners = 0;
#pragma unroll
  for (int lane = 0; lane < kLanes; ++lane) {
    maxima.at[lane] = converted<Stored>(peaks[lane]);
    winners |= static_cast<Taps>(taps[lane]) << 8 * lane;
  }
  return maxima;
}

extern "C" __global__ void __launch_bounds__(256) max_pool_forward(const MaxPoolParams p) {
  for_each_short(p.count, [&](unsigned index) {
    Taps unused;
    write_item(p, index, scan_window(p, index, unused));
  });
}

extern "C" __global__ void __launch_bounds__(256) max_pool_winners(const MaxPoolParams p) {
  for_each_short(p.count, [&](unsigned index) {
    Taps winners;
    scan_window(p, index, winners);
    reinterpret_cast<Taps*>(p.winners)[index] = winners;
  });
}

extern "C" __global__ void __launch_bounds__(256) max_pool_backward(const MaxPoolParams p) {
  for_each_short(p.count, [&](unsigned index) {
    unsigned rest = index;
    const unsigned item = split_off(rest, p.depth);
    // These become the last window that could cover the pixel.
    unsigned column = split_off(rest, p.width.size) + p.width.padding;
    unsigned row = split_off(rest, p.height.size) + p.height.padding;
    const int first_across = split_off(column, p.width.stride);
    const int first_down = split_off(row, p.height.stride);
    const unsigned columns = p.width.positions.value;
    const unsigned last =
        ((rest * p.height.positions.value + row) * columns + column) * p.depth.value + item;
    T sums[kLanes] = {};
#pragma unroll
    for (int cover = kMostSmallCovers * kMostSmallCovers - 1; cover >= 0; --cover) {
      const int up = cover / kMostSmallCovers;
      const int back = cover % kMostSmallCovers;
      const int down = first_down + up * p.height.stride.value;
      const int across = first_across + back * p.width.stride.value;
      const bool covers = (down < p.height.window) & (across < p.width.window) &
                          (row - up < p.height.positions.value) & (column - back < columns);
      if (!covers) continue;
      const unsigned place = last - (up * columns + back) * p.depth.value;
      // The bytes of the lanes that this pixel won become zero.
      const Taps misses = reinterpret_cast<const Taps*>(p.winners)[place] ^
                          ~Taps{0} / 0xFF * (down * kMostSmallWindow + across);
      const Items grad = read_item(p, place);
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if ((misses & Taps{0xFF} << 8 * lane) == 0) sums[lane] += converted<T>(grad.at[lane]);
      }
    }
    Items out;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) out.at[lane] = converted<Stored>(sums[lane]);
    write_item(p, index, out);
  });
}

}  // namespace tn::cuda
